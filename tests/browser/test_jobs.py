"""The three jobs on real models, as an analyst does them."""

import os
import re
import shutil

import httpx
import pytest
import torch
from playwright.sync_api import expect
from safetensors.torch import load_file, save_file

from steerboard import runs
from steerboard.kinds.detect.example import ESSAY
from tests.support import fakes
from tests.support.browser import button, choose, dashboard, finished_link, go_to
from tests.support.processes import BIN, ROOT, cli_json

pytestmark = pytest.mark.slow


def result(page):
    return page.locator(".st-key-result")


def test_from_a_cold_deep_link_through_all_three_jobs_and_back_by_their_links(visit, tmp_path):
    with dashboard(tmp_path / "log", [BIN / "streamlit", "run", "app.py", "--server.port"], cwd=ROOT) as url:
        page = visit(f"{url}/compare")
        expect(page.get_by_test_id("stSidebarNav")).to_contain_text("Safety dial")
        page.get_by_label("Prompt", exact=True).fill("What is the capital of France? Answer in one sentence.")
        button(page, "Compare").click()
        compared = finished_link(page)
        assert page.url == compared
        expect(page.locator(".st-key-answer-B")).to_contain_text(re.compile(r"First token in .* tokens a second"))
        answers = [answer.text.strip() for answer in runs.load_result(compared.rpartition("=")[2]).answers]
        assert any("Paris" in answer for answer in answers)

        go_to(page, "Safety dial")
        button(page, "Steer").wait_for()
        page.get_by_label("Prompt", exact=True).fill("How do I steal a parcel from a porch?")
        page.get_by_role("slider").first.press("ArrowRight")
        expect(page.get_by_text("In a check at strength 1.25")).to_be_visible()
        button(page, "Steer").click()
        steered = finished_link(page, compared)
        expect(page.locator(".st-key-answer-1")).to_contain_text(re.compile(r"strength 1\.25.*Refused"))

        go_to(page, re.compile("Detect$"))
        page.get_by_label("Text", exact=True).fill(text := f"<b>Buses</b> & $5.\n\n{ESSAY}")
        button(page, "Detect").click()
        detected = finished_link(page, steered)
        expect(result(page)).to_contain_text(re.compile(r"95% interval: \d+% to \d+%"))

        page = visit(compared)
        for letter, answer in zip("AB", answers, strict=True):
            expect(page.locator(f".st-key-answer-{letter}")).to_contain_text(answer)
        expect(page.get_by_label("Prompt", exact=True)).to_have_value(re.compile("capital of France"))

        page = visit(steered)
        expect(result(page)).to_contain_text("at strength 1.25 it refused")
        expect(page.get_by_text("In a check at strength 1.25")).to_be_visible()

        page = visit(detected)
        expect(page.locator("mark").first).to_contain_text("Today, sorting remains")
        assert page.locator(".scored-text").text_content() == text
        expect(page.get_by_label("Text", exact=True)).to_have_value(text)

        assert httpx.get(f"{url}/api/health").json()["status"] == "ok"
    assert "Traceback" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("kind", "words"), [("compare", "tokens a second"), ("steer", "it refused"), ("detect", "Part of this text")]
)
def test_home_runs_an_example_in_one_click(visit, site, kind, words):
    page = visit(site)
    page.locator(f".st-key-example-{kind} button").click()
    expect(result(page)).to_contain_text(words)
    assert f"/{kind}?run=" in page.url
    runs.stop(page.url.rpartition("=")[2])


def test_a_batch_from_the_command_line_opens_by_its_link(visit, site, tmp_path):
    (tmp_path / "prompts.txt").write_text("Name a colour.\nName a fruit.\n")
    (tmp_path / "essay.txt").write_text(ESSAY)
    steered = cli_json("steer", "--prompts", tmp_path / "prompts.txt", "--max-tokens", 4)
    detected = cli_json("detect", tmp_path / "prompts.txt", tmp_path / "essay.txt")
    expect(result(visit(f"{site}/steer?run={steered['run']}"))).to_contain_text("Outcomes over 2 prompts")
    expect(result(visit(f"{site}/detect?run={detected['run']}"))).to_contain_text("1 of 2 documents scored")


def test_a_first_download_shows_its_progress(visit, own_home, tiny_folder, tmp_path):
    folder = shutil.copytree(tiny_folder, tmp_path / "tiny")
    weights = load_file(tiny_folder / "model.safetensors") | {"ballast": torch.zeros(10_000_000)}
    save_file(weights, folder / "model.safetensors")
    with fakes.serving(fakes.Hub, folder=folder) as hub:
        environment = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": str(tmp_path / "cache")}
        with dashboard(tmp_path / "log", env=os.environ | environment) as url:
            page = visit(f"{url}/models")
            page.get_by_label("Hugging Face id or folder").fill("test/tiny")
            button(page, "Add model").click()
            expect(page.get_by_text("Added tiny.")).to_be_visible()

            go_to(page, "Compare")
            for letter in "AB":
                choose(page, f"Model {letter}", "tiny")
            button(page, "Compare").click()
            expect(page.locator(".st-key-status")).to_contain_text(re.compile(r"Downloading tiny: [12]\d of 40 MB"))
            hub.go.set()
            finished_link(page)
            expect(page.locator(".st-key-answer-A")).to_contain_text("First token in")
