"""Each robustness, vision and forecasting method, from its page and on an upload."""

import csv
import re
import zipfile

import pytest
from playwright.sync_api import expect

from steerboard.kinds.method.cards import example_file
from steerboard.methods.maskembed.data import Settings, example
from tests.browser.test_alignment import save
from tests.browser.test_defence import filled
from tests.browser.test_methods import downloaded, result
from tests.support import vision
from tests.support.browser import button, choose, finished_link
from tests.support.defence import pictures, zipped

pytestmark = pytest.mark.slow
SHADES = {"shades.zip": zipped(pictures() | {"test/dark/torn.png": b"\x89PNG"})}


def run(page):
    button(page, "Run").click()
    finished_link(page)
    return result(page)


def test_a_robust_classifier_is_trained_then_audited_and_adapted(site, visit):
    page = filled(site, visit, "sr_wdro", SHADES, {"training_epochs": 6, "side": 8, "batch": 16})
    expect(run(page)).to_contain_text(re.compile(r"SR-WDRO is right 100%.*test/dark/torn\.png", re.DOTALL))
    save(page, "Save a classifier", "Sturdy")

    page = filled(site, visit, "prior_opt", SHADES, {"audited": 6, "queries": 200, "surrogates": 1})
    choose(page, "Saved classifier", "Sturdy")
    expect(run(page)).to_contain_text("In 200 queries, Prior-OPT flips the median example")
    expect(page.locator(".st-key-pictures img")).to_have_count(18)
    expect(button(page, "Audited classifier")).to_have_count(0)  # Only one that was trained here is offered.

    page = filled(site, visit, "aea", SHADES, {})
    choose(page, "Saved classifier", "Sturdy")
    expect(run(page)).to_contain_text(re.compile("On 80 images with Gaussian noise.*The energy gap", re.DOTALL))
    assert downloaded(page, button(page, "Predictions")).read_text().count("test/") == 80


def test_patches_are_aligned_and_drawn(site, visit, tmp_path):
    [scenes] = example(Settings(**vision.ALIGNING), 0).tables["images"]
    settings = vision.ALIGNING | {"network": vision.build_vit(tmp_path)}
    page = filled(site, visit, "maskembed", {"scenes.zip": example_file(scenes)}, settings)
    expect(run(page)).to_contain_text("A probe finds what is in each aligned patch")
    expect(page.locator(".st-key-pictures img")).to_have_count(24)
    assert "config.json" in zipfile.ZipFile(downloaded(page, button(page, "Encoder for transformers"))).namelist()


def test_a_messy_history_gets_a_forecast(site, visit, tmp_path):
    rows = vision.daily(400, "%d/%m/%Y")
    file, settings = (
        vision.csv(rows[:100:-1] + rows[:100]),
        vision.FORECASTING | {"network": vision.build_gpt2(tmp_path)},
    )
    page = filled(site, visit, "fsca", {"sales.csv": file}, settings)
    expect(run(page)).to_contain_text(re.compile("next 14 days, use the simple.*first 2024-04-10", re.DOTALL))
    expect(page.locator(".st-key-forecast").get_by_test_id("stVegaLiteChart")).to_be_visible()
    forecast = downloaded(page, page.locator(".st-key-downloads").get_by_role("button", name="Forecast"))
    first = next(csv.DictReader(forecast.read_text("utf-8-sig").splitlines()))
    assert first["Date"] == "2025-02-04" and float(first["95% from"]) < 55 < float(first["95% to"])
