"""Closing the loop: votes train a scorer or an adapter, which goes back into Compare."""

import csv
import io
import itertools

import pytest
from playwright.sync_api import expect

import steerboard
from steerboard import runs
from steerboard.training.settings import ENCODER
from tests.browser.test_methods import downloaded, result, upload
from tests.methods.test_align_gap import LANES, played, table
from tests.methods.test_learning_dynamics import SMALL_RUN
from tests.methods.test_longpo import SIZE, reports
from tests.support.browser import button, choose, finished_link
from tests.support.preferences import BAD, GOOD, planted_pairs

pytestmark = pytest.mark.slow


def save(page, what, name):
    button(page, what).click()
    form = page.get_by_test_id("stPopoverBody")
    form.get_by_label("Name").fill(name)
    form.get_by_role("button", name="Save").click()
    expect(result(page)).to_contain_text(f"Saved {name}.")


def opened(site, visit, method, inputs, **settings):
    """Open a finished run whose settings are smaller than any preset of the form."""
    uploads = {
        key: [{"name": name, "content": text.encode()} for name, text in own.items()] for key, own in inputs.items()
    }
    finished = runs.follow(runs.start(method, {"inputs": uploads, "settings": settings}))
    page = visit(f"{site}/{method}?run={finished.run}")
    finished_link(page)
    return page


def test_votes_train_a_scorer_whose_best_of_n_model_enters_a_new_comparison(site, visit, endpoint):
    moods = itertools.cycle([BAD, BAD, GOOD, BAD])
    words = {"plain": lambda: GOOD, "long": lambda: BAD, "tricky": lambda: next(moods)}
    endpoint.speak = lambda model, said: f"{said} I say it {words[model]()}"
    endpoint.add(*words)
    page = visit(f"{site}/evaluate")
    page.get_by_role("radio", name="My prompts").click()
    upload(page, "prompts", {"mine.txt": "\n".join(f"Greet guest {n}." for n in range(6)).encode()})
    expect(page.get_by_text("6 rows")).to_be_visible()
    choose(page, "Model A", "plain")
    choose(page, "Model B", "long")
    button(page, "Run all").click()
    finished_link(page)
    button(page, "Vote blind").click()
    for count in range(1, 7):
        left = page.locator(".st-key-pair .sides > div").first.inner_text()
        page.keyboard.press("ArrowLeft" if GOOD in left else "ArrowRight")
        expect(page.locator(".st-key-turnout")).to_contain_text(f"{count} vote")
    button(page, "See the leaderboard").click()

    button(page, "Train a scorer on the votes").click()
    expect(result(page)).to_contain_text("scorer agrees with 100.0%")
    finished_link(page)
    save(page, "Save the scorer", "Cheer")
    button(page, "Make a best-of-N model").click()
    form = page.get_by_test_id("stPopoverBody")
    choose(page, "Model", "tricky", within=form)
    form.get_by_role("button", name="Save").click()
    expect(result(page)).to_contain_text("Saved tricky (best of 4).")

    result(page).get_by_role("link", name="Compare").click()
    choose(page, "Model A", "tricky (best of 4)")
    choose(page, "Model B", "long")
    button(page, "Compare").click()
    picked, _ = steerboard.load_result(finished_link(page).rpartition("=")[2]).answers
    assert (picked.model, picked.tokens) == ("tricky (best of 4)", 4)
    expect(result(page)).to_contain_text(f"I say it {GOOD}")


def test_the_review_queue_decides_what_is_exported(site, visit):
    pairs = {"pairs": {"p.csv": planted_pairs(80, wrong=0.1)}}
    page = opened(site, visit, "weak_teacher", pairs, asked_pairs=0, student_encoder=ENCODER)
    page.get_by_text("on which the teacher differs").click()
    for number, choice in enumerate(["The teacher is right", "Keep the original"], start=1):
        expect(result(page)).to_contain_text(f"Pair {number} of")
        button(page, choice).click()
    expect(result(page)).to_contain_text("Pair 3 of")
    page.reload()
    page.get_by_text("on which the teacher differs").click()
    expect(result(page)).to_contain_text("Pair 3 of")
    rows = list(
        csv.DictReader(io.StringIO(downloaded(page, button(page, "Labels after review")).read_text("utf-8-sig")))
    )
    assert [row["chosen"].split()[-1] for row in rows if row["decided by"] == "review"] == [GOOD, BAD]


def test_the_training_methods_show_their_charts_and_save_their_adapters(site, visit, tiny_folder):
    tiny = steerboard.add_model(str(tiny_folder)).name
    page = opened(site, visit, "learning_dynamics", {"pairs": {"p.csv": planted_pairs(6)}}, model=tiny, **SMALL_RUN)
    expect(result(page)).to_contain_text("Preferred answer watched")
    expect(result(page)).to_contain_text("The token that was likeliest")
    save(page, "Save the adapter as a model", "Tuned")

    page = opened(site, visit, "longpo", {"documents": reports()}, model=tiny, own_questions=False, **SIZE)
    expect(page.locator(".st-key-figure-trade_off svg.marks")).to_contain_text("Gain on long documents")
    save(page, "Save the adapter as a model", "Reader")
    assert [model.engine.endswith("LoRA") for model in steerboard.list_models()[-2:]] == [True, True]


def test_episodes_play_back_and_stop_at_a_step(site, visit):
    shown = {"demonstrations": {"d.csv": table(LANES, played(LANES, 0.75))}}
    page = opened(site, visit, "align_gap", shown, base_steps=100, align_steps=100, reward_steps=10, trials=2)
    expect(page.get_by_text("A reconstruction", exact=True)).to_be_visible()
    drawing = page.locator(".st-key-playback img").last
    assert drawing.screenshot() != (page.wait_for_timeout(500), drawing.screenshot())[1]
    page.get_by_text("Play", exact=True).click()
    expect(page.get_by_role("slider", name="Step")).to_be_visible()
    page.wait_for_timeout(500)
    assert drawing.screenshot() == (page.wait_for_timeout(500), drawing.screenshot())[1]
