"""The Methods and Runs pages, as an analyst uses them."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from steerboard import runs
from tests.files.test_files import workbook
from tests.methods.test_multiview import tables
from tests.support.browser import button, choose, finished_link, go_to, unfolded
from tests.support.counting import assert_whole, count, under_way, workers

pytestmark = pytest.mark.slow


def result(page):
    return page.locator(".st-key-result")


def upload(page, name, files):
    given = [
        {"name": file, "mimeType": "application/octet-stream", "buffer": content} for file, content in files.items()
    ]
    page.locator(f".st-key-upload-{name} input[type=file]").set_input_files(given)


def downloaded(page, control):
    """Streamlit discards a file two refreshes after making it, so on a busy machine a click may need repeating."""
    for _ in range(3):
        with page.expect_download() as download:
            control.click()
        if not download.value.failure():
            break
    return download.value.path()


def fill(page, label, text):
    unfolded(page.get_by_label(label, exact=True)).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def test_from_the_catalogue_through_the_example_to_a_sweep(site, visit):
    page = visit(f"{site}/methods")
    fill(page, "Search", "stable")
    expect(page.get_by_text("Classify from several views")).to_have_count(0)
    button(page, "Open").click()
    expect(page.get_by_text("A reconstruction", exact=True)).to_be_visible()
    button(page, "Run").click()
    first = finished_link(page)
    expect(result(page)).to_contain_text(
        re.compile("The fairest stable pairing gives .*How each side fares", re.DOTALL)
    )

    page.get_by_role("region", name="Pairs").hover()
    expect(page.get_by_role("button", name="Search: Pairs")).to_be_visible()
    expect(page.get_by_role("button", name="Download as CSV")).to_have_count(0)  # It would not guard formulas.

    choose(page, "Setting to sweep", "People on each side")
    fill(page, "Values to try", "10, 40")
    fill(page, "Seeds to try", "3")
    button(page, "Run").click()
    page = visit(finished_link(page, first))
    expect(result(page)).to_contain_text(re.compile(r"balance cost ranged from \d+ \(95% interval .* at people 10"))
    page.get_by_text("Sweep a setting").click()
    expect(page.get_by_label("Values to try")).to_have_value("10, 40")


def test_a_large_element_is_never_left_to_a_reference_which_could_blank_a_live_page(site, visit):
    page, sent = visit("about:blank"), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sent.append(frame)))
    page.goto(f"{site}/isorropia")
    button(page, "Run").click()
    finished_link(page)
    large = [ForwardMsg.FromString(frame) for frame in sent if len(frame) > 11_000]  # Its default caches from 10 kB.
    assert {message.metadata.cacheable for message in large if message.HasField("delta")} == {False}


def test_a_workbook_is_previewed_mapped_paired_and_kept_while_the_analyst_is_away(site, visit):
    rows = [["Team", "Pupil", "Wants", "Or"], ["x", "**Ann**", "Cy", "Di"], ["x", "Bo", "Di", "Cy"]]
    rows += [["y", "Cy", "Bo", "**Ann**"], ["y", "Di", "**Ann**", "Bo"]]
    page = visit(f"{site}/isorropia")
    page.get_by_role("radio", name="My files").click()
    upload(page, "preferences", {"class.xlsx": workbook(Notes=[["Spring"]], Wishes=[["Wishes"], [], *rows])})
    expect(page.get_by_text("Sheet Wishes: 4 rows and 4 columns")).to_be_visible()
    button(page, "Run").click()
    expect(page.get_by_text("needs a column that says each person's side")).to_be_visible()
    choose(page, "Side (if one file holds both)", "Team")

    go_to(page, "Runs")
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
    page.go_back()
    expect(page.get_by_text("class.xlsx", exact=True)).to_be_visible()
    button(page, "Run").click()
    link = finished_link(page)
    pairs = downloaded(page, page.locator(".st-key-downloads").get_by_role("button", name="Pairs")).read_text()
    assert [row[:2] for row in csv.reader(io.StringIO(pairs))] == [["x", "y"], ["**Ann**", "Cy"], ["Bo", "Di"]]

    page = visit(link)  # A colleague gets the file and its mapping too.
    finished_link(page)
    button(page, "Run").click()
    assert runs.load_result(finished_link(page, link).rpartition("=")[2]).metrics["pairs"] == 2


def test_views_are_fused_and_the_classifier_goes_back_in(site, visit):
    page = visit(f"{site}/multiview")
    page.get_by_role("radio", name="My files").click()
    upload(page, "views", {name: text.encode() for name, text in tables().items()})
    expect(page.get_by_text("60 rows and 2 columns")).to_be_visible()
    fill(page, "Epochs", "3")
    fill(page, "Learning rate", "0.01")
    button(page, "Run").click()
    expect(result(page)).to_contain_text("Accuracy while it learns")
    finished_link(page)
    expect(result(page)).to_contain_text("It beats the best single view")

    saved = downloaded(page, page.locator(".st-key-downloads").get_by_role("button", name="Fused classifier"))
    upload(page, "classifier", {"classifier.safetensors": saved.read_bytes()})
    expect(page.get_by_text("classifier.safetensors", exact=True)).to_be_visible()
    button(page, "Run").click()
    expect(result(page)).to_contain_text("The uploaded classifier has labelled 60 rows")


def test_uploaded_reviews_are_ranked_and_the_ranking_taken_away(site, visit):
    rows = [f"{n},{a},{b},{'a' if a < b else 'b'},j" for n in range(9) for a, b in ("xy", "yx", "yz", "zy")]
    page = visit(f"{site}/pico")
    page.get_by_role("radio", name="My files").click()
    upload(page, "reviews", {"r.csv": "\n".join(["question,left,right,winner,reviewer", *rows]).encode()})
    expect(page.get_by_text("36 rows and 5 columns")).to_be_visible()
    button(page, "Run").click()
    finished_link(page)
    expect(page.locator(".st-key-figure-ranking")).to_contain_text(re.compile(r"1\. x.*2\. y.*3\. z"))
    ranking = downloaded(page, page.locator(".st-key-downloads").get_by_role("button", name="Ranking")).read_text()
    assert [row["Model"] for row in csv.DictReader(io.StringIO(ranking))] == ["x", "y", "z"]


def test_a_live_chart_keeps_its_zoom_and_selection_and_a_lost_run_resumes(site, visit):
    run = under_way(count(steps=80, points=10, pause=0.04))
    page = visit(f"{site}/run?run={run}")
    chart = page.locator(".st-key-figure-noise")
    expect(page.locator(".st-key-status")).to_contain_text(re.compile(r"of 80 steps done · about .* left"))
    expect(chart.locator(".mark-text.role-mark")).to_contain_text("gap")

    chart.locator(".role-legend-symbol").first.click()
    chart.locator("svg.marks").hover(position={"x": 300, "y": 100})
    page.keyboard.down("Shift")
    page.mouse.wheel(0, -300)
    page.keyboard.up("Shift")
    page.wait_for_timeout(500)

    def view():
        axis = chart.locator(".role-axis-label").first.text_content()
        return axis, chart.locator(".mark-line path").evaluate_all(
            "lines => lines.map(each => each.getAttribute('opacity')).sort()"
        )

    zoomed = view()
    assert zoomed[1] == ["0.15", "1"]
    later = runs.load_result(run).trials[0].steps_done + 12
    expect(page.locator(".st-key-status")).to_contain_text(
        re.compile(f"({'|'.join(map(str, range(later, 80)))}) of 80")
    )
    assert view() == zoomed

    workers(run)[0].kill()
    expect(page.get_by_text("This run's process was killed")).to_be_visible()
    button(page, "Resume").click()
    button(page, "Stop").wait_for()
    page.close()
    runs.follow(run)
    assert_whole(run)


def test_runs_are_found_named_cloned_overlaid_exported_replayed_and_deleted(site, visit):
    run = runs.follow(count("Needle")).run
    runs.follow(count("Hay"))
    page = visit(f"{site}/runs")
    fill(page, "Search", "needle")
    listed = page.locator(".st-key-listed").get_by_role("link")
    expect(listed).to_have_count(1)
    listed.click()
    button(page, "Name").click()
    fill(page, "Name of this run", "Needle *one*")
    expect(page.get_by_role("heading", name="Needle *one*")).to_be_visible()

    button(page, "Export").click()
    recipe = downloaded(page, page.get_by_role("button", name="Settings to replay"))
    page.keyboard.press("Escape")
    button(page, "Clone with a change").click()
    choose(page, "Setting", "Steps")
    expect(page.get_by_role("textbox", name="New value")).to_have_value("3")
    expect(page.get_by_label("New value")).to_have_count(1)
    fill(page, "New value", "5")
    page.get_by_role("button", name="Run the clone").click()
    expect(page.get_by_role("heading", name="2 runs overlaid")).to_be_visible()
    expect(page.locator(".st-key-figure-noise .mark-line path")).to_have_count(2)
    expect(page.get_by_text(re.compile("The numbers sum to"))).to_have_count(2)
    for each in runs.find("Needle")[0]:  # The second of those texts can be left over from the page before.
        runs.follow(each.id)

    go_to(page, "Runs")
    expect(listed).to_have_count(2)
    for box in page.locator(".st-key-listed [data-testid=stCheckbox]").all():
        box.click()
    expect(button(page, "Untick 2")).to_be_visible()
    button(page, "Export").click()
    exported = json.loads(downloaded(page, page.get_by_role("button", name="Everything (JSON)")).read_text())
    assert [each["parameters"]["steps"] for each in exported["runs"]] == [5, 3]
    report = downloaded(page, page.get_by_role("button", name="Offline report")).read_text()
    page.keyboard.press("Escape")
    button(page, "Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("No run matches.")).to_be_visible()
    assert (runs.find(run)[1], runs.find("Hay")[1]) == (0, 1)

    page.get_by_text("Replay a settings file").click()
    page.locator("input[type=file]").set_input_files(
        {"name": "r.json", "mimeType": "application/json", "buffer": recipe.read_bytes()}
    )
    button(page, "Run it").click()
    expect(result(page)).to_contain_text(exported["runs"][1]["verdict"])

    offline, fetched = visit("about:blank"), []
    offline.on("request", lambda request: fetched.append(request.url))
    offline.set_content(report)
    scores = "Sum, beside the baselines"
    assert offline.locator("figure h3").all_text_contents() == [scores, scores, "Noise", scores, "Noise"]
    expect(offline.locator("figure svg")).to_have_count(5)
    assert fetched == []
