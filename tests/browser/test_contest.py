"""Job 1 as an analyst does it: from prompts, through votes and peer review, to a leaderboard."""

import pytest
from playwright.sync_api import expect

import steerboard
from steerboard.serving.models import SMALL
from tests.browser.test_methods import downloaded, result, upload
from tests.support.browser import button, choose, finished_link, go_to
from tests.support.fakes import TRICKY

pytestmark = pytest.mark.slow

PROMPTS = "prompt;expected\n" + "".join(f"Say hello to guest {n}.;{'there' if n % 3 == 0 else ''}\n" for n in range(9))


def test_from_prompts_through_blind_votes_and_peer_review_to_a_leaderboard(site, visit, endpoint):
    endpoint.speak = lambda model, said: f"{TRICKY} there"
    endpoint.add("tricky")
    page = visit(f"{site}/evaluate")
    page.get_by_role("radio", name="My prompts").click()
    upload(page, "prompts", {"mine.csv": PROMPTS.encode()})
    expect(page.get_by_text("9 rows and 2 columns")).to_be_visible()
    choose(page, "Model B", "tricky")
    button(page, "Try 8 rows").click()
    tried = finished_link(page)
    expect(result(page)).to_contain_text("The other 1 row should take")
    button(page, "Run all 9 rows").click()
    run = finished_link(page, tried).rpartition("=")[2]
    expect(page.locator(".bout").first).to_contain_text(TRICKY)
    expect(page.locator(".bout").first).to_contain_text("Reused")
    differing = sum(cell.passed is False for cell in steerboard.load_result(run).answers)
    choose(page, "Show", "Where the checks differ")
    expect(page.locator(".bout")).to_have_count(differing)

    button(page, "Vote blind").click()
    expect(page.locator(".st-key-pair .bout")).to_be_visible()
    assert SMALL.name not in page.content()
    for count, voter in enumerate([page, visit(page.url)], start=1):
        left = voter.locator(".st-key-pair .sides > div").first.inner_text(timeout=120_000)
        voter.keyboard.press("ArrowLeft" if TRICKY in left else "ArrowRight")
        expect(voter.locator(".st-key-revealed")).to_contain_text(f"you chose tricky over {SMALL.name}")
        expect(voter.locator(".st-key-turnout")).to_contain_text(f"from {count} voter")
    button(page, "See the leaderboard").click()
    expect(result(page)).to_contain_text("tricky never lost")
    page.get_by_role("tab", name="Win matrix").click()
    page.locator(".st-key-figure-matrix svg.marks").get_by_text("100%").click(force=True)
    expect(page.get_by_role("dialog")).to_contain_text("1 to 2 of 2 battles")
    page.keyboard.press("Escape")
    button(page, "Export").click()
    votes = downloaded(page, page.get_by_role("button", name="Every vote")).read_bytes()

    page = visit(f"{site}/rank")
    page.get_by_role("radio", name="My files").click()
    upload(page, "votes", {"votes.csv": votes})
    expect(page.get_by_text("2 rows and")).to_be_visible()
    button(page, "Rank").click()
    plain = finished_link(page)
    page.get_by_text("Style control", exact=True).click()
    finished_link(page, plain)
    expect(result(page)).to_contain_text("that are taken off: length")

    go_to(page, "Peer review")
    page.get_by_role("radio", name="An evaluation").click()
    page.get_by_label("Questions").fill("2")
    page.get_by_label("Questions").press("Enter")
    button(page, "Review").click()
    expect(result(page)).to_contain_text("No ranking: each verdict is a judge's on its own answer")
    page.get_by_role("tab", name="Verdicts").click()
    page.get_by_text("Only those that could not be read").click()
    expect(result(page)).to_contain_text("1 to 4 of 4 verdicts")
