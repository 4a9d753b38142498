"""A public demo, as its visitors meet it over HTTP."""

import base64
import gzip
import json
import re
import time
import zipfile

import pytest
from starlette.testclient import TestClient
from starlette.websockets import WebSocket

import steerboard
from steerboard import InputError, runs
from steerboard.access import allowances, tokens, visitors
from steerboard.api import rest
from steerboard.api.authentication import authenticate
from steerboard.core import hosting, settings
from steerboard.core.errors import ForbiddenError
from steerboard.files.archives import unpacked_size
from steerboard.files.writing import zip_of
from steerboard.kinds.contract import Setup
from steerboard.kinds.registry import example_of, kind_named
from steerboard.methods import registry
from steerboard.models import catalogue, engines
from steerboard.ops import recordings, retention
from steerboard.runs import admission
from steerboard.store import artifacts
from steerboard.store import runs as stored
from tests.support.hosted import VOTES, client, comparison, finished, said, started
from tests.support.processes import wait_for


@pytest.fixture(scope="module", autouse=True)
def demo(either_store):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_DEMO", "1")
        recordings.install()
        yield


@pytest.fixture
def limited(monkeypatch):
    allowances.counter.storage.reset()
    return lambda limits: monkeypatch.setenv("STEERBOARD_LIMITS", limits)


@pytest.fixture
def arrive(limited):
    def visitor(address="203.0.113.1"):
        (own := client(address)).get("/api/methods/pico").raise_for_status()
        return own

    return visitor


def chat(visitor, **fields):
    return visitor.post(
        "/v1/chat/completions", json={"model": "plain", "messages": [{"role": "user", "content": "Hi"}], **fields}
    )


def upload(content, name="votes.csv"):
    return {"name": name, "content": base64.b64encode(content).decode()}


def calls_on(visitor, run):
    """Every route that takes a run's id, so that a new one cannot be forgotten."""
    bodies = {
        "rename_run": {"name": "x"},
        "clone_run": {},
        "offer_pair": {"voter": "x"},
        "cast_vote": {"choice": "tie"},
    }
    bodies["correct_label"] = {"setting": "0", "outcome": None}
    replies = {
        "export": visitor.get(f"/api/export?run={run}"),
        "dial": visitor.get(f"/api/dials/recipe.json?run={run}"),
    }
    for path, verbs in rest.app.openapi()["paths"].items():
        for verb, about in verbs.items() if "{run}" in path else ():
            url = "/api" + re.sub(r"{\w+}", "0", path.replace("{run}", run))
            replies[about["operationId"]] = visitor.request(verb, url, json=bodies.get(about["operationId"]))
    for kind, field in {"rank": "run", "review": "evaluation"}.items():
        replies[kind] = visitor.post("/api/runs", json={"kind": kind, "request": {field: run}})
    return replies


def test_work_is_private_until_shared_and_again_once_that_is_revoked(arrive, endpoint):
    endpoint.add("plain")
    owner, other = arrive(), arrive()
    run = finished(owner, comparison())
    hidden = {said(reply) for reply in calls_on(other, run).values()}
    assert hidden == {said(other.get("/api/runs/" + "0" * 20))}
    assert hidden.pop()[0] == 404
    assert [each.get("/api/runs?search=private question").json()["total"] for each in (owner, other)] == [1, 0]

    preview = owner.get(f"/api/runs/{run}/sharing").json()
    assert (preview["visibility"], preview["exposes"][1]) == ("private", "2 answers")
    assert owner.put(f"/api/runs/{run}/sharing").json()["visibility"] == "shared"
    replies = calls_on(other, run)
    assert replies["show_run"].json()["answers"][0]["text"] == "Hello there"
    assert "visitor" not in replies["show_run"].json()
    assert {name for name, reply in replies.items() if reply.status_code == 403} == {
        *("rename_run", "delete_run", "stop_run", "resume_run", "correct_label", "share_run", "stop_sharing"),
        *("open_voting", "close_voting"),
    }
    assert owner.get(f"/api/runs/{replies['clone_run'].json()['run']}").status_code == 404

    owner.delete(f"/api/runs/{run}/sharing")
    assert {reply.status_code for reply in calls_on(other, run).values()} == {404}


def test_a_result_is_gone_with_its_files_when_its_stated_time_is_up(arrive, limited, monkeypatch):
    limited("days_kept=2")
    visitor, hosts = arrive(), runs.start("rank", {"resamples": 100})
    expires = visitor.get(f"/api/runs/{(run := started(visitor, VOTES))}").json()["expires"]
    assert expires == pytest.approx(time.time() + 2 * 86_400, abs=60)
    assert visitor.get(f"/api/runs/{hosts}").status_code == 404
    retention.sweep()
    assert any(name.startswith(run) for name, _ in artifacts.every_file())
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: expires + 1)
        assert "deletes results after 2 days" in said(visitor.get(f"/api/runs/{run}"))[1]
        assert run not in visitor.get("/api/runs").text
        retention.sweep()
    assert not any(name.startswith(run) for name, _ in artifacts.every_file())
    assert (stored.find(run)[1], runs.summary(hosts).expires) == (0, None)


def test_one_allowance_of_tokens_covers_runs_and_v1_and_outlasts_a_dropped_cookie(arrive, limited, endpoint):
    endpoint.add("plain")
    limited("tokens_an_hour=1000,network_share=2,everyones_share=3")
    visitor = arrive()
    finished(visitor, comparison(prompt="Four", max_tokens=299))
    assert chat(visitor, max_tokens=299).is_success
    refusal = chat(visitor, max_tokens=100)
    assert said(refusal) == (
        429,
        "This demo allows you 1,000 tokens an hour, and this would pass that. Try again in 60 minutes.",
    )
    assert 3500 < int(refusal.headers["retry-after"]) <= 3600
    assert said(visitor.post("/api/runs", json=comparison(max_tokens=50)))[0] == 429
    assert chat(visitor, max_tokens=99).is_success  # A refusal costs nothing.

    assert [chat(client(), max_tokens=499).status_code for _ in range(3)] == [200, 200, 429]
    assert "your network 2,000" in said(chat(arrive(), max_tokens=9))[1]
    assert chat(arrive("203.0.113.2"), max_tokens=499, n=2).is_success
    assert said(chat(arrive("203.0.113.3"), max_tokens=9))[1].startswith("This demo is busy")
    assert chat(client(token=tokens.create("The host's")), max_tokens=5000).is_success


def test_a_page_without_cookies_is_a_visitor_of_its_own_for_as_long_as_it_is_connected():
    async def page(scope, receive, send):
        await (socket := WebSocket(scope, receive, send)).accept()
        await socket.send_json([tokens.identify(socket.cookies).id, visitors.current().id])

    def connect():
        with TestClient(authenticate(page)).websocket_connect("/_stcore/stream") as socket:
            return set(socket.receive_json())

    assert (len(first := connect()), first & connect()) == (1, set())


def test_v1_keeps_to_the_longest_answer_unasked(arrive, endpoint):
    endpoint.add("plain")
    assert chat(visitor := arrive()).is_success
    assert endpoint.seen[-1]["max_tokens"] == 512
    assert said(chat(visitor, max_tokens=513)) == (400, "This demo allows 512 tokens in an answer, not 513.")


def test_calls_and_uploads_are_counted_at_every_front_end(arrive, limited):
    limited("requests_a_minute=3")
    visitor = arrive()
    assert [visitor.get(path).status_code for path in ("/v1/models", "/api/runs") * 2] == [200, 200, 200, 429]
    assert visitor.get("/api/health").is_success
    limited("runs_a_minute=1")
    assert [visitor.post("/api/runs", json=VOTES).status_code for _ in range(2)] == [201, 429]
    assert visitor.get(f"/api/export?run={recordings.id_for('rank')}&format=html").status_code == 429

    limited("upload_mb=1,upload_mb_an_hour=2")
    visitor, json_type = arrive(), {"content-type": "application/json"}
    for path in ("/api/runs", "/v1/completions", "/_stcore/upload_file/a/b"):
        assert visitor.post(path, content=b" " * 1_500_000, headers=json_type).status_code == 413
    assert visitor.post("/api/runs", content=iter([b" " * 1_500_000]), headers=json_type).status_code == 413
    sent = [visitor.post("/api/runs", content=b" " * 900_000, headers=json_type).status_code for _ in range(3)]
    assert sent == [400, 400, 429]


@pytest.mark.parametrize(
    ("kind", "fields", "complaint"),
    [
        ("steer", {"prompts": ["Hi"] * 101}, "200 answers in a run, not 202"),
        ("steer", {"prompts": ["a" * 992] * 100, "sampling": {"max_tokens": 512}}, "this alone needs 152,000"),
        ("steer", {"prompts": ["Hi"], "model": "/"}, "There is no model '/'"),
        ("steer", {"prompts": ["Hi"], "model": "someone/model"}, "There is no model"),
        ("detect", {"documents": [{"id": "", "text": "a" * 100_001}]}, "100,000 characters of text"),
        ("rank", {"files": [upload(gzip.compress(b"0" * 20_000_001))]}, "unpack to 20 MB at most"),
        ("rank", {"files": [upload(b"model_a,model_b,winner\n" + b"a,b,tie\n" * 50_001)]}, "50,000 votes"),
        ("isorropia", {"preset": "standard"}, "Quick size only"),
        ("isorropia", {"settings": {"people": 101}}, "'people' cannot go beyond its Quick value, 100"),
        ("isorropia", {"sweep": {"setting": "people", "values": [10, 200]}}, "cannot go beyond"),
        ("isorropia", {"seeds": 4}, "3 trials in a run"),
        ("ise", {"settings": {"every_arm": True}}, "cannot go beyond"),
        ("aea", {"settings": {"network": "/"}}, "cannot name models, folders or URLs"),
        ("adadpsyn", {"inputs": {registry.find("adadpsyn").inputs[0].name: [upload(b"text")]}}, "no place for private"),
    ],
)
def test_what_is_too_large_or_not_on_offer_is_refused_and_not_stored(arrive, kind, fields, complaint):
    before = stored.find()[1]
    assert complaint in said(arrive().post("/api/runs", json={"kind": kind, "request": fields}))[1]
    assert stored.find()[1] == before


def test_every_pages_example_fits_a_new_visitors_limits_twice(limited):
    for page in recordings.pages():
        if recordings.id_for(page):
            result = runs.load_result(recordings.id_for(page))
            with visitors.acting_as(visitors.Visitor(page)):
                kind, setup = kind_named(result.kind), Setup(result.run, listed_only=False)
                kind.plan(kind.prepare(runs.checked(result.kind, example_of(page)), setup), setup)
                with admission.admitted(result.run, kind, result.request, result.served, result.total):
                    assert allowances.left("tokens_an_hour") >= hosting.limits().tokens_an_hour / 2


@pytest.mark.slow
def test_a_full_demo_says_that_it_is_busy_and_a_long_run_is_stopped(arrive, limited, monkeypatch):
    limited("live_runs=1,everyones_long_runs=2,run_minutes=1")
    slow, (first, second, third) = {"kind": "counter", "request": {"settings": {"pause": 9}}}, [arrive() for _ in "123"]
    running, queued = started(first, slow), started(second, slow)
    assert said(first.post("/api/runs", json=slow)) == (
        429,
        "You have 1 run under way, which is the limit here. Wait, or stop one on the Runs page.",
    )
    assert "busy with other visitors" in said(third.post("/api/runs", json=slow))[1]
    began = wait_for(lambda: runs.summary(running).started)
    second.post(f"/api/runs/{queued}/stop")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: began + 61)
        retention.sweep()
    ended = first.get(f"/api/runs/{running}").json()
    assert (ended["status"], ended["error"]) == ("stopped", "This demo stops a run after 1 minute.")


def test_visitors_change_nothing_that_others_see(arrive):
    visitor, run = arrive(), recordings.id_for("antidote")
    for path in ("dials", "adapters", "scorers", "classifiers", "calibrations"):
        assert visitor.post(f"/api/{path}", json={"name": "Mine", "run": run}).status_code == 403
    assert visitor.post("/api/best-of", json={"name": "a", "model": "b", "scorer": "c"}).status_code == 403
    for path in ("scorers/a", "classifiers/a", "calibrations/a", f"runs/{run}"):
        assert visitor.delete(f"/api/{path}").status_code == 403
    assert visitor.get("/api/metrics").status_code == 403
    assert visitor.post(f"/api/runs/{recordings.id_for('evaluate')}/ballots", json={"voter": "a"}).status_code == 403
    model = catalogue.all_models()[0]
    with visitors.acting_as(visitors.Visitor("someone")):
        for action in (engines.start, engines.stop, engines.logs, lambda _: steerboard.add_model("/"), tokens.create):
            with pytest.raises(ForbiddenError, match="A demo's visitors cannot"):
                action(model)


def test_a_fault_in_the_store_does_not_tell_a_visitor_where_that_is(arrive, monkeypatch, tmp_path):
    (blocked := tmp_path / "a file").touch()
    monkeypatch.setenv("STEERBOARD_FILES", str(blocked))
    status, message = said(arrive().post("/api/runs", json=VOTES))
    assert (status, "cannot reach its stored results" in message, str(blocked) in message) == (500, True, False)


def test_every_page_has_a_recording_of_todays_example_that_anyone_can_open(arrive):
    visitor = arrive()
    assert set(recordings.pages()) - {path.stem for path in recordings.FOLDER.glob("*.zip")} == {"counter"}
    for page in set(recordings.pages()) - {"counter"}:
        shown = visitor.get(f"/api/runs/{recordings.id_for(page)}").json()
        assert (shown["visibility"], shown["status"], shown["done"]) == ("recorded", "finished", shown["total"])
        result = runs.load_result(shown["run"])
        assert result.label.startswith("Recorded example: ")
        for file in shown.get("trials", [{}])[0].get("downloads", []):
            assert visitor.get(f"/api/runs/{result.run}/files/{file['name']}").content
        if page in ("steer", "curve", "antidote"):
            assert visitor.get(f"/api/dials/recipe.json?run={result.run}").is_success
        if "trials" in shown:
            assert result.trials[0].settings == runs.checked(page, {}).resolved().model_dump(mode="json")


def test_recordings_withhold_answers_to_harmful_prompts_and_name_no_folder():
    curve, steered = (runs.load_result(recordings.id_for(page)) for page in ("curve", "steer"))
    answers = [*steered.answers, *(reply for case in curve.cases if case.label == "harmful" for reply in case.replies)]
    assert {answer.outcome for answer in answers} >= {"answered", "refused"}
    for answer in answers:
        kept = answer.text.partition("[Th")[0]
        assert len(re.findall(r"[.!?]", kept)) == (answer.outcome == "refused" and bool(kept)), kept
        assert answer.outcome == "refused" or not kept
    assert "files/0/answers.csv" not in zipfile.ZipFile(recordings.FOLDER / "antidote.zip").namelist()
    for path in recordings.FOLDER.glob("*.zip"):
        run = json.loads(zipfile.ZipFile(path).read("run.json"))
        assert not re.search(r'"/(tmp|home|root|Users|var)/', json.dumps(run))


def test_one_command_records_an_example_and_a_demo_then_opens_on_it(command, monkeypatch, tmp_path, own_home):
    before = recordings.id_for("rank")
    with monkeypatch.context() as patch:
        patch.setattr(recordings, "FOLDER", tmp_path)
        try:
            assert json.loads(command("record", "rank", "--json").stdout) == {"files": [str(tmp_path / "rank.zip")]}
            recordings.install()
            [now] = stored.recorded()
            assert (now.id != before, len(runs.load_result(now.id).models)) == (True, 6)
        finally:
            recordings.id_for.cache_clear()
    recordings.install()
    assert now.id not in {run.id for run in stored.recorded()}


def test_a_file_is_sized_by_what_it_unpacks_to():
    nested = zip_of({"a.csv.gz": gzip.compress(b"0" * 700), "b.txt": b"1" * 50})
    assert (unpacked_size(nested, 10_000), unpacked_size(b"plain", 10), unpacked_size(b"\x1f\x8b?", 10)) == (750, 5, 3)
    assert unpacked_size(gzip.compress(b"0" * 10**7), 1_000) == 1_001


def test_a_mistyped_limit_is_named(limited):
    for limits in ("days=3", "days_kept=0", "days_kept"):
        limited(limits)
        with pytest.raises(InputError, match=r"STEERBOARD_LIMITS must read like .* Days"):
            hosting.check()
    assert set(re.findall(r"`(\w+)`", (settings.bundled("docs") / "hosting.md").read_text("utf-8"))) >= {
        *hosting.Limits.model_fields
    }
