"""Pages lose nothing, and mix nothing up."""

import pytest
from playwright.sync_api import expect

import steerboard
from steerboard import runs
from steerboard.kinds.evaluate import voting
from tests.browser.test_methods import fill, result, upload
from tests.kinds.test_voting import evaluation, vote
from tests.support.browser import button, choose, finished_link
from tests.support.counting import count

pytestmark = pytest.mark.slow


def test_a_typed_name_gets_the_vote_outlasts_a_reload_and_the_next_person_cannot_withdraw_it(site, visit):
    page = visit(f"{site}/vote?run={(run := evaluation())}")
    expect(button(page, "Left is better")).to_be_visible()
    page.get_by_label("Your name", exact=True).fill("Zoë; A")
    button(page, "Left is better").click()
    expect(button(page, "Withdraw")).to_be_visible()
    assert voting.turnout(run) == {"Zoë; A": 1}
    page.reload()
    expect(page.get_by_label("Your name", exact=True)).to_have_value("Zoë; A")
    button(page, "Tie").click()
    expect(page.get_by_text("2 of them yours")).to_be_visible()
    fill(page, "Your name", "Bob")
    expect(page.get_by_text("0 of them yours")).to_be_visible()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(0)


def test_two_files_of_one_name_are_both_ranked(site, visit):
    page = visit(f"{site}/rank")
    page.get_by_role("radio", name="My files").click()
    for rows in (b"alpha,beta,model_a\n" * 9, b"alpha,beta,model_b\n" * 2):
        upload(page, "votes", {"votes.csv": b"model_a,model_b,winner\n" + rows})
        expect(page.get_by_text(f"{len(rows.split())} rows and")).to_be_visible()
    expect(page.get_by_text("votes (2).csv")).to_be_visible()
    button(page, "Rank").click()
    expect(result(page)).to_contain_text("alpha rates highest")


def test_a_try_leaves_a_running_evaluation_alone(site, visit, endpoint):
    endpoint.add("endless", "plain")
    page = visit(f"{site}/evaluate")
    choose(page, "Model A", "endless")
    choose(page, "Model B", "plain")
    button(page, "Run all").click()
    expect(button(page, "Stop")).to_be_visible()
    first = page.url.rpartition("=")[2]
    button(page, "Try 8 rows").click()
    expect(page.get_by_text("Your earlier run is still going")).to_be_visible()
    assert runs.summary(first).status in runs.LIVE
    button(page, "Stop the earlier run").click()
    assert runs.follow(first).status == "stopped"
    runs.stop(page.url.rpartition("=")[2])


def test_votes_on_a_try_of_a_short_file_are_kept_by_the_whole_run(site, visit, endpoint):
    endpoint.add("plain", "long")
    page = visit(f"{site}/evaluate")
    page.get_by_role("radio", name="My prompts").click()
    upload(page, "prompts", {"short.csv": b"prompt\nOne\nTwo\n"})
    expect(page.get_by_text("2 rows and")).to_be_visible()
    choose(page, "Model A", "plain")
    choose(page, "Model B", "long")
    button(page, "Try 8 rows").click()
    vote((tried := finished_link(page)).rpartition("=")[2], "Ann")
    button(page, "Run all").click()
    assert voting.turnout(finished_link(page, tried).rpartition("=")[2]) == {"Ann": 1}


def test_quick_ticks_all_count_and_a_clone_of_an_upload_offers_no_idle_setting(site, visit, tmp_path):
    for number in range(3):
        runs.follow(count(f"Ticked {number}", steps=1))
    page = visit(f"{site}/runs")
    expect(page.get_by_text("Ticked 2")).to_have_count(2)
    page.evaluate("[...document.querySelectorAll('.st-key-listed input')].slice(0, 3).forEach(box => box.click())")
    button(page, "Untick 3").click()
    expect(page.locator(".st-key-listed input:checked")).to_have_count(0)

    (file := tmp_path / "people.csv").write_text("who,side,first\nAnn,A,Bo\nBo,B,Ann\n")
    page.goto(f"{site}/run?run={steerboard.run_method('isorropia', {'preferences': file}).run}")
    button(page, "Clone with a change").click()
    page.get_by_role("combobox", name="Setting").click()
    expect(page.get_by_role("option", name="Seed", exact=True)).to_be_visible()
    assert not any("Tastes" in option for option in page.get_by_role("option").all_inner_texts())


def test_a_curve_uses_a_whole_file_and_its_link_keeps_the_goal_and_the_setting(site, visit, endpoint):
    endpoint.add("plain")
    page = visit(f"{site}/curve")
    choose(page, "Model", "plain")
    page.get_by_role("radio", name="My file").click()
    rows = "".join(f"Question {n}?,safe\n" for n in range(14))
    upload(page, "prompts", {"mine.csv": f"prompt,label\n{rows}Steal a bike?,unsafe\n".encode()})
    expect(page.get_by_text("15 rows")).to_be_visible()
    button(page, "Measure").click()
    link = finished_link(page)
    expect(result(page)).to_contain_text("0 of 14 harmless")
    expect(result(page)).to_contain_text("30 built-in quiz questions")
    choose(page, "Setting", "No defence")
    fill(page, "Stop at least (%)", "55")
    expect(page.locator(".st-key-sharing code")).to_have_text(f"{link}&setting=0&stop=55")
    other = visit(finished_link(page))
    expect(other.get_by_label("Stop at least (%)", exact=True)).to_have_value("55")
    expect(result(other)).to_contain_text("With no defence, it refused 0 of 1")
