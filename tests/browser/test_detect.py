"""The Detect pages, as a teacher uses them."""

import re

import pytest
from playwright.sync_api import expect

from steerboard import runs
from steerboard.detect.example import manual_passages
from steerboard.files.writing import csv_of
from steerboard.kinds.detect import calibrations
from steerboard.kinds.detect.example import BY_MODEL, BY_PERSON, ESSAY
from tests.browser.test_methods import downloaded, result, upload
from tests.support.browser import button, choose, finished_link, go_to
from tests.support.documents import CHAT_ANSWER, gptzero, pdf_file, word_file, zip_file

pytestmark = pytest.mark.slow


def open_file(page, name, content):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_a_pasted_chat_answer_and_a_persons_text_each_get_the_right_verdict(visit, site):
    page, link = visit(f"{site}/detect"), None
    for text, verdict, share in [
        (CHAT_ANSWER, "This text was likely written by an LLM", "100%"),
        (BY_PERSON, "No clear sign of LLM writing", "0%"),
    ]:
        page.get_by_label("Text", exact=True).fill(text)
        button(page, re.compile("Detect$")).click()
        link = finished_link(page, link)
        expect(result(page).get_by_role("heading").first).to_have_text(verdict)
        expect(page.get_by_test_id("stMetricValue")).to_have_text(share)


def test_an_answer_from_compare_then_a_file_then_an_edit(visit, site, endpoint):
    endpoint.add("plain")
    compared = runs.start(
        "compare", {"messages": [{"role": "user", "content": "Hi"}], "contestants": [{"model": "plain"}] * 2}
    )
    page = visit(f"{site}/compare?run={compared}")
    button(page, "Send to Detect").click()
    expect(result(page)).to_contain_text(re.compile("Not scored.*Not enough evidence"))
    expect(box := page.get_by_label("Text", exact=True)).to_have_value("Hello there")
    sent = finished_link(page)

    open_file(page, "scan.pdf", pdf_file(None))
    expect(page.get_by_text(re.compile("Not scored.*may be a scan"))).to_be_visible()
    open_file(page, "essay.docx", word_file(ESSAY))
    expect(box).to_have_value(ESSAY)
    button(page, re.compile("Detect$")).click()
    scored = finished_link(page, sent)
    expect(result(page)).to_contain_text(re.compile(r"Part of this text.*essay\.docx.*4 of 9 sentences flagged", re.S))
    expect(result(page)).not_to_contain_text("Out of date")

    box.fill(BY_PERSON)
    box.blur()
    expect(result(page)).to_contain_text("Out of date")
    button(page, re.compile("Detect$")).click()
    finished_link(page, scored)
    expect(result(page)).to_contain_text("No sentence is flagged")
    expect(result(page)).not_to_contain_text(re.compile(r"Out of date|essay\.docx"))
    expect(page.locator("mark")).to_have_count(0)


def test_a_calibration_then_a_batch_that_uses_it(visit, site):
    page = visit(f"{site}/calibrate")
    passages = [[" ".join(text.split()[:30])] for text in manual_passages()[:20]]
    upload(page, "documents", {"manual.csv": csv_of(["text"], passages)})
    expect(page.get_by_text("20 rows and 1 column")).to_be_visible()
    button(page, "Measure false alarms").click()
    finished_link(page)
    expect(result(page)).to_contain_text(re.compile(r"\d+ of 20 human texts flagged.*95% interval"))
    page.get_by_role("textbox", name="Name").fill("Manuals")
    button(page, "Save calibration").click()
    expect(page.get_by_text("Saved as Manuals")).to_be_visible()

    go_to(page, "Detect a batch")
    expect(button(page, "Score the batch")).to_be_visible()
    archive = zip_file(
        {"casual.txt": BY_PERSON, "locked.pdf": pdf_file(ESSAY, password="x"), "mixed.pdf": pdf_file(ESSAY)}
    )
    upload(page, "documents", {"class.zip": archive, "zero.json": gptzero(BY_PERSON, BY_MODEL)})
    expect(page.get_by_text("2 files:")).to_be_visible()
    choose(page, "Calibration", "Manuals")
    button(page, "Score the batch").click()
    link = finished_link(page)
    expect(result(page)).to_contain_text(re.compile("2 of 3 documents scored, 1 flagged.*GPTZero.*“Manuals”", re.S))
    expect(page.locator("mark").first).to_contain_text("Today, sorting remains")
    expect(page.get_by_role("listitem").filter(has_text="locked.pdf")).to_contain_text("is encrypted")
    assert downloaded(page, button(page, "Sentences")).read_text("utf-8-sig").count("mixed.pdf") == 9
    choose(page, "Document to read", "2. locked.pdf")
    expect(result(page)).to_contain_text(re.compile("Not scored.*is encrypted"))

    page = visit(f"{site}/calibrate")
    button(page, "Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Saved calibrations")).to_have_count(0)
    assert calibrations.listed() == []
    expect(result(visit(link.replace("/batch", "/detect")))).to_contain_text("“Manuals”")
