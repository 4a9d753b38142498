"""A team's server: owners, admins and tokens; and what any dashboard refuses. The browser tests do the signing in."""

import json
import logging
import os
import signal
import time

import httpx
import pytest

import steerboard
from steerboard import runs
from steerboard.access import tokens, visitors
from steerboard.core import hosting, logs
from steerboard.core.errors import ForbiddenError, InputError, NotFoundError
from steerboard.store import tokens as stored
from tests.support.counting import count, under_way
from tests.support.hosted import VOTES, client, comparison, finished, said, started
from tests.support.processes import BIN, alive, free_port, server, supervisor


@pytest.fixture
def team(either_store, monkeypatch):
    """Gives what signs someone in, as the provider's word would."""
    issuer = f"http://127.0.0.1:{free_port()}"
    for name, value in {"ISSUER": issuer, "CLIENT_ID": "a", "CLIENT_SECRET": "b"}.items():
        monkeypatch.setenv(f"STEERBOARD_OIDC_{name}", value)
    monkeypatch.setenv("STEERBOARD_ADMINS", "Admin@team.example, subject-7")
    monkeypatch.setenv("STEERBOARD_MEMBERS", "*")

    def sign_in(name, **claims):
        claims = {"sub": name, "email": f"{name}@team.example", "email_verified": True, "name": name} | claims
        (browser := client()).cookies[tokens.SIGN_IN_COOKIE] = tokens.sign_in(issuer, claims)
        browser.visitor = tokens.identify(dict(browser.cookies))
        return browser

    return sign_in


def test_nothing_but_the_health_checks_answers_a_stranger(team):
    stranger = client()
    assert [stranger.get(f"/api/{path}").status_code for path in ("health", "ready")] == [200, 200]
    for path in ("/api/runs", "/api/metrics", "/api/openapi.json", "/v1/models", "/media/a.png", "/api/health/../runs"):
        assert (reply := stranger.get(path)).status_code == 401
        assert reply.headers["www-authenticate"] == "Bearer"
    assert client(token="steerboard_guess").get("/v1/models").status_code == 401
    sent = stranger.get("/steer?run=abc", headers={"accept": "text/html"})
    assert sent.headers["location"] == "http://127.0.0.1/sign-in?next=%2Fsteer%3Frun%3Dabc"


def test_a_run_is_its_owners_and_the_admins_until_it_is_shared(team):
    owner, other, admin = team("member1"), team("member2"), team("admin")
    run = started(owner, VOTES)
    assert [each.get(f"/api/runs/{run}").status_code for each in (owner, other, admin)] == [200, 404, 200]
    assert [each.get(f"/api/runs?search={run}").json()["total"] for each in (owner, other, admin)] == [1, 0, 1]
    assert owner.put(f"/api/runs/{run}/sharing").json()["exposes"][-1] == "Your name, member1"
    shown = other.get(f"/api/runs/{run}").json()
    assert (shown["author"], shown["expires"]) == ("member1", None)
    assert [each.delete(f"/api/runs/{run}").status_code for each in (client(), other, admin)] == [401, 403, 204]


def test_only_admins_manage_models_and_members_vote_as_themselves(team, endpoint):
    member, dial = team("member1"), {"name": "Careful", "model": "SmolLM2-135M-Instruct"}
    assert said(member.post("/api/dials", json=dial)) == (403, "Only an admin can add models.")
    assert team("admin").post("/api/dials", json=dial).status_code == 201
    with visitors.acting_as(member.visitor), pytest.raises(ForbiddenError):
        steerboard.remove_model("Careful")

    request = {"prompts": ["Hi"], "contestants": endpoint.add("plain", "long")}
    run = finished(member, {"kind": "evaluate", "request": request})
    ballot = member.post(f"/api/runs/{run}/ballots", json={"voter": "member2"}).json()["ballot"]
    assert member.put(f"/api/runs/{run}/ballots/{ballot}", json={"choice": "tie"}).json()["voter"] == "member1"
    member.put(f"/api/runs/{run}/sharing")
    assert team("member2").put(f"/api/runs/{run}/ballots/{ballot}", json={"choice": "skip"}).status_code == 403


def test_an_address_counts_only_if_it_is_verified(team, monkeypatch):
    people = [
        team("admin"),
        team("admin", email_verified=False),
        team("subject-7"),
        team("x", sub="Admin@team.example", email=None),
    ]
    assert [each.visitor.admin for each in people] == [True, False, True, False]
    member = team("member1")
    monkeypatch.setenv("STEERBOARD_MEMBERS", "@other.example")
    assert member.get("/api/runs").status_code == 401
    assert team("guest", email="guest@other.example").get("/api/runs").is_success
    with pytest.raises(ForbiddenError, match="Give an admin your id: guest"):
        team("guest", email="guest@not.other.example")


def test_only_those_listed_are_admitted_and_a_token_ends_with_its_owners_place(team, monkeypatch):
    with visitors.acting_as(team("leaver").visitor):
        script = client(token=tokens.create("Nightly"))
    assert script.get("/api/runs").is_success
    monkeypatch.delenv("STEERBOARD_MEMBERS")
    assert (script.get("/api/runs").status_code, team("admin").get("/api/runs").status_code) == (401, 200)
    with pytest.raises(ForbiddenError, match="not on this server's list"):
        team("stranger")
    monkeypatch.delenv("STEERBOARD_ADMINS")
    with pytest.raises(InputError, match="Nobody could sign in"):
        hosting.check()


def test_a_member_has_allowances_and_an_admin_none(team, monkeypatch):
    monkeypatch.setenv("STEERBOARD_LIMITS", "runs_a_minute=1")
    statuses = [each.post("/api/runs", json=VOTES).status_code for each in [team("busy")] * 2 + [team("admin")] * 2]
    assert statuses == [201, 429, 201, 201]


def test_a_token_acts_as_its_maker_until_it_is_revoked_or_expires(team, endpoint, monkeypatch):
    endpoint.add("plain")
    maker, other = team("maker"), team("other")
    with visitors.acting_as(maker.visitor):
        kept, revoked = tokens.create("Kept", days=1), tokens.create("Revoked")
        first, second = tokens.listed()
    assert kept not in json.dumps(stored.valid())
    assert maker.get(f"/api/runs/{finished(client(token=revoked), comparison())}").json()["author"] == "maker"
    with visitors.acting_as(other.visitor), pytest.raises(NotFoundError):
        tokens.revoke(second.id)
    with visitors.acting_as(maker.visitor):
        tokens.revoke(second.id)
        tokens.sign_out()
    asking = (client(token=kept), client(token=revoked), maker)
    assert [each.get("/v1/models").status_code for each in asking] == [200, 401, 401]
    monkeypatch.setattr(time, "time", lambda: first.expires + 1)
    assert client(token=kept).get("/v1/models").status_code == 401


def test_the_host_makes_a_token_for_monitoring(team, command):
    secret = command("tokens", "add", "Prometheus").stdout.strip()
    assert "steerboard_store_up 1" in client(token=secret).get("/api/metrics").text
    [token] = [each for each in json.loads(command("tokens", "list", "--json").stdout)["tokens"] if not each["owner"]]
    assert command("tokens", "remove", token["id"]).returncode == 0
    assert client(token=secret).get("/api/metrics").status_code == 401


def test_listening_beyond_loopback_takes_a_choice(command, monkeypatch):
    done = command("serve", "--host", "0.0.0.0")
    assert (done.returncode, "--demo" in done.stderr, "--no-sign-in" in done.stderr) == (2, True, True)
    for variable in (hosting.DEMO, hosting.NO_SIGN_IN):
        with monkeypatch.context() as patch:
            patch.setenv(variable, "1")
            hosting.check("0.0.0.0")
    monkeypatch.setenv("STEERBOARD_OIDC_ISSUER", "http://provider.example")
    with pytest.raises(InputError, match="needs STEERBOARD_OIDC_CLIENT_ID"):
        hosting.check()


def test_a_personal_dashboard_answers_only_to_its_own_names(monkeypatch):
    def answers(host):
        return client().get("/v1/models", headers={"host": host}).is_success

    assert all(map(answers, ["localhost:8501", "127.0.0.1:8501", "[::1]:8501", "[::1]"]))
    assert not any(map(answers, ["other.example", "other.example:8501", "127.0.0.1.other.example"]))
    monkeypatch.setenv("STEERBOARD_URL", "https://other.example/steerboard")
    assert answers("other.example")


@pytest.mark.parametrize("host", ["intranet", "intranet:8501", "localhost.example"])
def test_a_personal_dashboard_refuses_a_name_without_a_dot_too(host):
    assert client().get("/v1/models", headers={"host": host}).status_code == 403


def test_no_dashboard_takes_a_change_from_another_sites_page():
    def status(origin):
        return client().post("/api/runs/none/stop", headers={"origin": origin}).status_code

    foreign = ["https://other.example", "null", "http://127.0.0.1:9999", "http://127.0.0.1.other.example"]
    assert [*map(status, foreign), status("http://127.0.0.1")] == [403, 403, 403, 403, 404]


def test_a_logged_fault_keeps_its_place_and_kind_but_not_its_text():
    text = "what a user wrote".upper()
    try:
        try:
            int(text)
        except ValueError as error:
            raise ExceptionGroup(text, [KeyError(text)]) from error
    except ExceptionGroup as group:
        record = logs.Record("a", logging.ERROR, "", 0, "Run failed", (), (type(group), group, None))
    logged = logging.Formatter().format(record)
    assert [part in logged for part in ("int(text)", "ValueError", "KeyError", text)] == [True, True, True, False]


@pytest.mark.slow
def test_a_server_that_is_told_to_end_stops_its_runs_first_although_one_is_being_followed(own_home, tmp_path):
    url = f"http://127.0.0.1:{(port := free_port())}"
    serve = [BIN / "steerboard", "serve", "--no-sign-in", "--port", str(port)]
    with server(serve, f"{url}/api/health", tmp_path / "log", env=os.environ) as process:
        run, background = under_way(count(steps=500, pause=0.05)), supervisor()
        with httpx.stream("GET", f"{url}/api/runs/{run}/events", trust_env=False, timeout=60) as events:
            process.send_signal(signal.SIGTERM)
            assert "shutting down" in events.read().decode()
        assert process.wait(60) in (0, -signal.SIGTERM)
    assert (alive(background), runs.summary(run).status, runs.load_result(run).resumable) == (False, "stopped", True)
    assert "Traceback" not in (tmp_path / "log").read_text()
