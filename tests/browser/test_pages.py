"""How the pages behave, with a fake endpoint standing in for faults and for text that no model writes on demand."""

import json
import re

import pytest
from playwright.sync_api import expect

import steerboard
from steerboard import runs
from tests.support.browser import button, choose, finished_link, go_to
from tests.support.fakes import TRICKY, Endpoint
from tests.support.processes import alive, engines

pytestmark = pytest.mark.slow


def compare_page(visit, site, first, second):
    page = visit(f"{site}/compare")
    choose(page, "Model A", first)
    choose(page, "Model B", second)
    return page


def test_answers_stream_side_by_side_until_stopped(visit, site, endpoint):
    page = compare_page(visit, site, *endpoint.add("endless", "long"))
    button(page, "Compare").click()
    expect(page.locator(".st-key-answer-A")).to_contain_text("more more")
    expect(page.locator(".st-key-answer-B")).to_contain_text("Cut off at the token limit")
    button(page, "Stop").click()
    expect(page.locator(".st-key-answer-A")).to_contain_text(re.compile("more more.*Stopped early"))
    assert endpoint.hung_up.wait(30)


def test_a_run_goes_on_when_its_tab_closes(visit, site, endpoint):
    page = compare_page(visit, site, *endpoint.add("endless", "plain"))
    button(page, "Compare").click()
    expect(page.locator(".st-key-answer-A")).to_contain_text("more")
    link = page.url
    page.close()
    page = visit(link)
    button(page, "Stop").click()
    assert finished_link(page) == link


def test_text_from_models_and_users_stays_text(visit, site, endpoint):
    result = steerboard.compare_models(TRICKY[:80], endpoint.add("tricky", "broken"), system=TRICKY[:80])
    page = visit(f"{site}/compare?run={result.run}")
    column = page.locator(".st-key-answer-A")
    expect(column.get_by_test_id("stText")).to_have_text(TRICKY)
    expect(column).to_contain_text(f"system prompt “{TRICKY[:80]}”")
    expect(page.locator(".st-key-answer-B").get_by_role("alert")).to_contain_text("HTTP 500")
    finished_link(page)
    markup = page.locator(".st-key-result").locator("img, a, .katex")
    expect(markup).to_have_text([re.compile("Compare them on many prompts$")])  # The page's own link, and nothing else.

    go_to(page, "Home")
    expect(page.get_by_role("link", name=TRICKY[:80])).to_be_visible()


def test_leaving_downloading_and_a_cut_connection_lose_nothing_and_rerun_nothing(visit, site, endpoint):
    page = compare_page(visit, site, *endpoint.add("plain", "long"))
    button(page, "Compare").click()
    link = finished_link(page)
    page.get_by_label("Prompt", exact=True).fill("A draft")

    button(page, "Export").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Everything (JSON)").click()
    assert json.loads(download.value.path().read_text())["answers"][0]["text"] == "Hello there"
    go_to(page, "Models")
    expect(page.get_by_role("heading", name="Add a model")).to_be_visible()
    go_to(page, "Compare")
    expect(page).to_have_url(link)
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("A draft")
    assert finished_link(page) == link

    with page.expect_websocket():
        page.evaluate("window.lastSocket.close()")
    page.get_by_role("radio", name="3 models").click()
    expect(page.get_by_role("combobox", name="Model C")).to_be_visible()
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("A draft")
    page.reload()
    assert finished_link(page) == link
    assert len(endpoint.seen) == 2


def test_a_conversation_continues_with_each_models_own_settings(visit, site, endpoint):
    contestants = [{"model": "plain", "system": "Be brief", "seed": 3}, {"model": "long", "temperature": 0.15}, "long"]
    endpoint.add("plain", "long")
    page = visit(f"{site}/compare?run={steerboard.compare_models('Hi', contestants).run}")
    first = finished_link(page)
    button(page, "Continue from this answer").click()
    expect(page.get_by_label("The model said")).to_have_value("Hello there")
    page.get_by_label("Prompt", exact=True).fill("And then?")
    button(page, "Compare").click()

    request = runs.load_result(finished_link(page, first).rpartition("=")[2]).request
    assert [message.content for message in request.messages] == ["Hi", "Hello there", "And then?"]
    assert request.contestants == runs.load_result(first.rpartition("=")[2]).request.contestants


def test_bad_input_and_bad_links_get_a_message(visit, site):
    page = visit(f"{site}/compare?run=nonesuch")
    expect(page.get_by_text("No stored result has this id")).to_be_visible()
    page.get_by_label("Prompt", exact=True).fill(" ")
    button(page, "Compare").click()
    expect(page.get_by_text("The prompt is empty")).to_be_visible()

    page = visit(f"{site}/compare?run={steerboard.detect_text('Too short.').run}")
    expect(page.locator(".st-key-result")).to_contain_text(re.compile("Not scored.*Not enough evidence"))
    assert "/detect?run=" in page.url


def test_an_endpoint_is_added_with_a_pasted_key_and_removed(visit, site, endpoint):
    page = visit(f"{site}/models")
    page.get_by_role("tab", name="From a server or provider").click()
    page.get_by_label("URL", exact=True).fill(f"{endpoint.url}/locked/v1")
    button(page, "List its models").click()
    expect(page.get_by_text("did not accept the key")).to_be_visible()

    page.get_by_text("Paste it").click()
    page.get_by_label("API key").fill(Endpoint.KEY)
    button(page, "List its models").click()
    choose(page, "Model", "plain")
    button(page, "Add this model").click()
    expect(page.get_by_text("Added plain.")).to_be_visible()
    expect(page.get_by_label("API key", exact=True)).to_have_count(0)
    assert Endpoint.KEY not in page.content()

    other = compare_page(visit, site, "plain", "plain")
    button(other, "Compare").click()
    expect(other.locator(".st-key-answer-B")).to_contain_text("Hello there")
    button(page, "Remove").click()
    expect(page.get_by_text("cannot be brought back")).to_be_visible()
    assert "plain" in [model.name for model in steerboard.list_models()]
    page.get_by_role("button", name="Remove for good").click()
    expect(page.get_by_text("Removed plain.")).to_be_visible()


def test_an_engine_is_started_watched_restarted_and_stopped(visit, site, tiny_folder):
    page = visit(f"{site}/models")
    page.get_by_label("Hugging Face id or folder").fill(str(tiny_folder))
    page.get_by_label("Name (optional)").fill("mine")
    page.get_by_text("Adapter, replicas and quantisation").click()
    page.get_by_text("Quantise to int8").click()
    button(page, "Add model").click()
    row = page.locator(f".st-key-model-{b'mine'.hex()}")
    row.get_by_role("button", name="Start").click()
    expect(row).to_contain_text(re.compile("Embedded, int8.*Ready.*Cost of int8"))

    [first] = engines(tiny_folder)
    row.get_by_role("button", name="Restart").click()
    expect(row).to_contain_text("Loading")
    expect(row).to_contain_text("Ready")
    row.get_by_role("button", name="Stop").click()
    expect(row).to_contain_text("Not loaded")
    assert (alive(first), engines(tiny_folder)) == (False, [])
    row.get_by_role("button", name="Log").click()
    expect(page.get_by_role("dialog")).to_contain_text("Ready. CPU, int8")
