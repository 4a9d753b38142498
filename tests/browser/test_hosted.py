"""A public demo, and a team's server behind nginx with a real sign-in provider."""

import os
import re

import httpx
import pytest
from playwright.sync_api import expect

import steerboard
from steerboard.ops import recordings
from tests.browser.test_methods import downloaded, fill, result, upload
from tests.support import provider, servers
from tests.support.browser import button, dashboard, finished_link, go_to
from tests.support.processes import BIN, ROOT, free_port, server

pytestmark = pytest.mark.slow
SECRET = "Quokkas owe me seventeen marbles"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("demo")
    environment = os.environ | {"STEERBOARD_HOME": str(home), "STEERBOARD_LIMITS": "tokens_an_hour=500"}
    with dashboard(home / "dashboard.log", (BIN / "steerboard", "serve", "--demo", "--port"), env=environment) as url:
        yield url
    logged = "".join(log.read_text() for log in home.rglob("*.log"))
    # Streamlit logs a download that is refused, once sharing has stopped, as an error.
    records = re.split(r"(?m)^(?=\d{4}-\d\d-\d\d )", logged)
    faults = [each for each in records if "Traceback" in each and not re.search(r"(?s)deferred.*in readable", each)]
    assert (faults, SECRET in logged) == ([], False)


def share(page):
    page.locator(".st-key-sharing").get_by_role("button", name="Share").click()
    exposed = page.get_by_test_id("stPopoverBody").filter(has_text="can read and download").inner_text()
    page.get_by_role("button", name="Create the link").click()
    return finished_link(page), exposed


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(150):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError(f"the keyboard does not reach {control}")


def test_a_result_is_made_and_shared_with_the_keyboard_alone(demo, visit):
    page = visit(f"{demo}/rank")
    for control in (button(page, "Rank"), button(page, "Share"), page.get_by_role("button", name="Create the link")):
        tab_to(page, control)
        page.keyboard.press("Enter")
    expect(visit(finished_link(page)).locator(".st-key-status")).to_contain_text("shared with you")


def test_a_leaderboards_cell_opens_its_battles_beneath_it(demo, visit):
    page = visit(f"{demo}/rank")
    page.get_by_role("region", name="The leaderboard").click(position={"x": 200, "y": 52})
    expect(page.locator(".st-key-behind")).to_contain_text(re.compile(r"1 to 5 of \d+ battles"))
    assert page.get_by_role("dialog").count() == 0


def test_every_page_opens_on_its_recording_fits_a_phone_and_takes_the_keyboard(demo, visit):
    page = visit(demo)
    page.set_viewport_size({"width": 390, "height": 844})
    for name in filter(recordings.id_for, recordings.pages()):
        page.goto(f"{demo}/{name}")
        assert finished_link(page) == f"{demo}/{name}?run={recordings.id_for(name)}"
        expect(page.locator(".st-key-status")).to_contain_text("Recorded example")
        assert page.locator("[data-testid=stException], [data-testid=stAlertContentError]").count() == 0, name
        assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth"), name
        tab_to(page, page.get_by_test_id("stMain").get_by_test_id("stBaseButton-primary").first)
    page.goto(f"{demo}/detect?run={recordings.id_for('detect')}")
    expect(page.get_by_text("Share of the text")).to_be_in_viewport()


def test_a_visitors_run_is_live_private_shared_and_revoked_and_a_new_tab_has_the_same_limits(demo, visit):
    page = visit(f"{demo}/compare")
    page.get_by_label("Prompt", exact=True).fill(f"{SECRET}. Say yes.")
    button(page, "Compare").click()
    expect(page.locator(".st-key-status")).to_contain_text("Live run")
    expect(page.get_by_text(re.compile("Only this browser can open it. It is deleted on"))).to_be_visible()
    other = visit(page.url)
    expect(other.get_by_text("no result that you can open")).to_be_visible()
    go_to(other, "Runs")
    expect(other.get_by_role("link", name="Recorded example: ").first).to_be_visible()
    assert SECRET not in other.content()

    button(page, "Export").click()
    assert SECRET in downloaded(page, page.get_by_role("button", name="Everything (JSON)")).read_text()
    page.keyboard.press("Escape")
    link, exposed = share(page)
    assert "The whole conversation" in exposed
    other.goto(link)
    expect(other.get_by_label("Prompt", exact=True)).to_have_value(f"{SECRET}. Say yes.")
    expect(other.locator(".st-key-status")).to_contain_text("shared with you")
    button(page, "Stop sharing").click()
    expect(page.get_by_text("Only this browser")).to_be_visible()
    other.reload()
    expect(other.get_by_text("no result that you can open")).to_be_visible()

    (tab := page.context.new_page()).goto(f"{demo}/compare")
    button(tab, "Compare").click()
    expect(tab.get_by_text("This demo allows you 500 tokens an hour")).to_be_visible()
    chat = {"model": "SmolLM2-135M-Instruct", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 300}
    assert page.request.post(f"{demo}/v1/chat/completions", data=chat).status == 429
    go_to(tab, "About this demo")
    button(tab, "Delete my 1 run").click()
    tab.get_by_role("button", name="Delete for good").click()
    expect(button(tab, "Delete my 0 runs")).to_be_disabled()


def test_a_visitor_votes_on_a_copy_uploads_a_file_and_cannot_add_a_model(demo, visit):
    page = visit(f"{demo}/vote")
    button(page, "Left is better").click()
    expect(page.get_by_text("1 vote from 1 voter")).to_be_visible()
    expect(visit(f"{demo}/vote").get_by_text("0 votes from 0 voters")).to_be_visible()
    go_to(page, "Leaderboard")
    page.get_by_role("radio", name="My files").click()
    upload(page, "votes", {"votes.csv": b"model_a,model_b,winner\n" + b"alpha,beta,model_a\nalpha,beta,tie\n" * 9})
    expect(page.get_by_text("18 rows")).to_be_visible()
    button(page, "Rank").click()
    expect(result(page)).to_contain_text("alpha")
    go_to(page, "Models")
    expect(page.get_by_text("Whoever runs this server chooses its models")).to_be_visible()
    assert page.get_by_role("button", name=re.compile("Add|Start|Stop|Log")).count() == 0


def test_an_open_tab_gets_nothing_more_once_sharing_has_stopped(demo, visit):
    page = visit(f"{demo}/isorropia")
    page.get_by_role("radio", name="My files").click()
    upload(page, "preferences", {"people.csv": b"who,side,first\nAnn,A,Bo\nBo,B,Ann\n"})
    expect(page.get_by_text("2 rows and")).to_be_visible()
    button(page, "Run").click()
    expect(page.get_by_text("Only this browser")).to_be_visible()
    other, fetched = visit(share(page)[0]), []
    download = other.locator(".st-key-downloads button").first
    assert "Ann" in downloaded(other, download).read_text()
    button(page, "Stop sharing").click()
    expect(page.get_by_text("Only this browser")).to_be_visible()

    other.on("download", fetched.append)
    download.click()
    expect(other.get_by_text("Failed to generate")).to_be_visible()
    button(other, "Run").click()
    expect(other.get_by_text("no result that you can open")).to_be_visible()
    expect(other.get_by_text("people.csv")).to_have_count(0)
    assert (fetched, other.request.get(f"{demo}/api/runs?search=people").json()["total"]) == ([], 0)


def test_borrowed_files_go_when_sharing_stops_even_after_a_run_of_ones_own(demo, visit):
    page = visit(f"{demo}/isorropia")
    page.get_by_role("radio", name="My files").click()
    upload(page, "preferences", {"people.csv": b"who,side,first\nAnn,A,Bo\nBo,B,Ann\n"})
    expect(page.get_by_text("2 rows and")).to_be_visible()
    button(page, "Run").click()
    expect(page.get_by_text("Only this browser")).to_be_visible()
    other = visit(share(page)[0])
    other.get_by_role("radio", name="Example").click()
    button(other, "Run").click()
    expect(other.get_by_text("Only this browser")).to_be_visible()
    button(page, "Stop sharing").click()
    expect(page.get_by_text("Only this browser")).to_be_visible()
    other.get_by_role("radio", name="My files").click()
    expect(other.get_by_role("radio", name="Example")).to_be_checked()
    other.get_by_role("radio", name="My files").click()
    expect(other.locator(".st-key-upload-preferences")).to_be_visible()
    expect(other.get_by_text("people.csv")).to_have_count(0)


def test_a_voting_link_shows_the_ballots_and_not_the_evaluation(demo, visit):
    page = visit(f"{demo}/vote")
    button(page, "Share").click()
    page.get_by_role("button", name="Create the link").click()
    other = visit(link := finished_link(page))
    button(other, "Tie").click()
    expect(other.get_by_text("1 vote from 1 voter")).to_be_visible()
    expect(other.get_by_role("button", name="See the leaderboard")).to_have_count(0)
    other.goto(link.replace("/vote?", "/evaluate?"))
    expect(other.get_by_text("no result that you can open")).to_be_visible()


@pytest.fixture
def team(own_home, tmp_path):
    [block] = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "hosting.md").read_text("utf-8"), re.DOTALL)
    inner = f"http://127.0.0.1:{(port := free_port())}"
    with (
        servers.nginx(block.replace("http://127.0.0.1:8501", inner), tmp_path) as proxy,
        provider.provider(tmp_path, site := f"{proxy}/steerboard") as variables,
    ):
        variables |= {"URL": site, "ADMINS": "admin1@team.example", "MEMBERS": "@team.example"}
        environment = os.environ | {
            f"STEERBOARD_{name.removeprefix('STEERBOARD_')}": own for name, own in variables.items()
        }
        with server(
            [BIN / "steerboard", "--port", str(port)], f"{inner}/api/health", tmp_path / "log", env=environment
        ):
            yield site


def signed_in(page, name):
    page.locator("#username").fill(name)
    page.locator("#password").fill(provider.PASSWORD)
    page.locator("#password").press("Enter")
    page.get_by_role("button", name="Continue").first.click()
    return page


def test_a_team_signs_in_under_a_sub_path_and_keeps_to_its_own(team, visit):
    page = signed_in(visit(f"{team}/rank"), "member1")
    expect(page.get_by_text("Signed in as member1")).to_be_visible()
    button(page, "Rank").click()
    expect(page.get_by_text("Only its owner and the admins")).to_be_visible()
    other = signed_in(visit(page.url), "member2")
    expect(other.get_by_text("no result that you can open")).to_be_visible()
    link, _ = share(page)
    assert link.startswith(f"{team}/rank?run=")
    other.reload()
    expect(other.get_by_text("by member1")).to_be_visible()
    go_to(other, "Models")
    expect(other.get_by_text("Whoever runs this server")).to_be_visible()
    expect(signed_in(visit(f"{team}/models"), "admin1").get_by_role("heading", name="Add a model")).to_be_visible()
    expect(signed_in(visit(team), "unverified").get_by_text("not on this server's list of members")).to_be_visible()

    go_to(page, "Account")
    fill(page, "What it is for", "A script")
    headers = {"Authorization": f"Bearer {page.locator('.st-key-new-token code').inner_text()}"}
    [run] = httpx.get(f"{team}/api/runs", headers=headers, trust_env=False).json()["runs"]
    assert (run["link"], steerboard.load_result(run["run"]).author) == (link, "member1")
    button(page, "Sign out").click()
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    assert page.request.get(f"{team}/api/runs").status == 401
    assert httpx.get(f"{team}/signed-in?code=a&state=b", trust_env=False).status_code == 400
