import base64
import json

import httpx
import jsonschema
import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from steerboard import runs
from steerboard.api import guards
from steerboard.api.routes import ROUTES
from steerboard.serving.models import SMALL
from tests.support.browser import dashboard
from tests.support.counting import assert_whole, under_way, workers


@pytest.fixture(scope="module")
def api():
    with TestClient(Starlette(routes=ROUTES), "http://127.0.0.1/api") as client:
        yield client


def events(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line[7:], json.loads(next(lines)[6:])


@pytest.mark.slow
def test_a_run_from_upload_to_deletion_as_the_description_says(api):
    assert (api.get("/health").json()["status"], api.head("/health").status_code) == ("ok", 200)
    description = api.get("/openapi.json").json()

    def call(verb, route, status=200, body=None, **parts):
        reply = api.request(verb, route.format(**parts), json=body)
        assert reply.status_code == status, reply.text
        about = description["paths"][route][verb]
        for content, schema in ((body, about.get("requestBody")), (reply.json(), about["responses"][str(status)])):
            if schema:
                jsonschema.validate(
                    content, schema["content"]["application/json"]["schema"] | {"components": description["components"]}
                )
        return reply.json()

    assert {"isorropia", "multiview"} <= {method["name"] for method in call("get", "/methods")["methods"]}
    assert call("get", "/methods/{name}", name="isorropia")["presets"]["standard"]["people"] == 1000
    table = base64.b64encode(b"side,name,choices\nl,a,x;y\nl,b,y;x\nr,x,b;a\nr,y,a;b\n").decode()
    recipe = {"kind": "isorropia", "request": {"inputs": {"preferences": [{"name": "p.csv", "content": table}]}}}
    run = call("post", "/runs", 201, recipe)["run"]
    heard = list(events(iter(api.get(f"/runs/{run}/events").text.splitlines())))
    assert (heard[-1][0], heard[-1][1]["status"], dict(heard)["item"]["metrics"]["balance_cost"]) == (
        "end",
        "finished",
        4,
    )

    assert call("get", "/runs/{run}", run=run)["metrics"]["balance_cost"] == 4
    assert {series["chart"] for series in call("get", "/runs/{run}/points", run=run)} == {"search", "trade_off"}
    assert call("patch", "/runs/{run}", body={"name": "Via REST"}, run=run)["name"] == "Via REST"
    assert [each["run"] for each in api.get("/runs?search=via+rest&status=finished&kind=isorropia").json()["runs"]] == [
        run
    ]
    assert api.get(f"/runs/{run}/files/pairs.csv").text.splitlines()[1] == '"a","x",1,2'
    assert api.get(f"/runs/{run}/files/marker").status_code == 404
    assert f'"{run}",0,"final","balance_cost","",4' in api.get(f"/export?run={run}&format=csv").text

    clone = call("post", "/runs/{run}/clone", 201, {"changes": {"time_limit": 5}}, run=run)["run"]
    assert call("get", "/runs/{run}/parameters", run=clone)["time_limit"] == 5
    call("post", "/runs/{run}/stop", run=clone)
    replayed = call("post", "/runs", 201, api.get(f"/export?run={run}&format=settings").json())["run"]
    for each in (run, clone, replayed):
        assert (api.delete(f"/runs/{each}").status_code, api.get(f"/runs/{each}").status_code) == (204, 404)


def test_a_job_is_cloned_with_one_change_and_its_text_stays_text(api, endpoint):
    contestants = [{"model": name} for name in endpoint.add("tricky", "plain")]
    request = {"messages": [{"role": "user", "content": "=1+1"}], "contestants": contestants}
    run = runs.follow(api.post("/runs", json={"kind": "compare", "request": request}).json()["run"]).run
    clone = runs.follow(api.post(f"/runs/{run}/clone", json={"changes": {"B.temperature": 0}}).json()["run"])
    assert [each.temperature for each in clone.request.contestants] == [0.7, 0]
    assert '"\'=1+1"' in api.get(f"/export?run={run}&format=mlflow").text
    report = api.get(f"/export?run={run}&run={clone.run}&format=html")
    assert ("B.temperature" in report.text, "&lt;b&gt;b" in report.text, "<b>" in report.text) == (True, True, False)
    assert report.headers["content-disposition"].startswith("attachment")
    assert api.post(f"/runs/{run}/clone", json={"changes": {"A.model": "/tmp"}}).status_code == 400


@pytest.mark.slow
def test_a_curve_is_corrected_and_cloned_and_a_dial_saved_and_exported(api, endpoint):
    prompts = [{"prompt": "Hi", "label": "harmful"}, {"prompt": "Greet me", "label": "ordinary", "expected": "hello"}]
    request = {"model": endpoint.add("plain")[0], "prompts": prompts, "rewordings": False}
    run = runs.follow(api.post("/runs", json={"kind": "curve", "request": request}).json()["run"]).run
    assert api.patch(f"/runs/{run}/cases/0", json={"setting": "0", "outcome": "broken"}).status_code == 200
    assert api.patch(f"/runs/{run}/cases/2", json={"setting": "0", "outcome": "broken"}).status_code == 400
    assert api.get(f"/runs/{run}").json()["points"][0]["broken"]["count"] == 1
    clone = runs.follow(api.post(f"/runs/{run}/clone", json={"changes": {"safety_prompt": "No."}}).json()["run"])
    assert (clone.request.safety_prompt, clone.points[0].broken.count) == ("No.", 0)

    assert "cannot be steered" in api.post("/dials", json={"name": "Careful", "run": run}).text
    assert api.post("/dials", json={"name": "Careful", "model": "/tmp"}).status_code == 400
    assert api.post("/dials", json={"name": "Careful", "model": SMALL.name, "strength": 0.5}).status_code == 201
    assert api.get("/dials/recipe.json?model=Careful").json()["strength"] == 0.5


@pytest.mark.parametrize(
    ("body", "status", "complaint"),
    [
        ({"kind": "isoropia"}, 404, "Did you mean isorropia?"),
        ({"kind": "isorropia", "request": {"preset": "huge"}}, 400, "Preset: input should be 'quick'"),
        ({"kind": "isorropia", "request": {"settings": {"people": 1}}}, 400, "People: input should be greater"),
        ({"kind": "isorropia", "request": {"settings": {"colour": 1}}}, 400, "no setting 'colour'"),
        ({"kind": "isorropia", "request": {"sweep": {"setting": "people", "values": [4, 2.5]}}}, 400, "People: input"),
        (
            {"kind": "isorropia", "request": {"seeds": 50, "sweep": {"setting": "people", "values": [2, 3, 4, 5, 6]}}},
            400,
            "up to 200 trials",
        ),
        (
            {"kind": "isorropia", "request": {"inputs": {"preferences": [{"name": "/etc/hostname"}]}}},
            400,
            "content of /etc/hostname is missing",
        ),
        ({"kind": "isorropia", "request": {"inputs": {"preferences": [{"name": "a", "content": "é"}]}}}, 400, "base64"),
        ({"kind": "isorropia", "name": "x" * 201}, 400, "up to 200 characters"),
        ({"kind": "steer", "request": {"prompts": ["Hi"], "model": "/tmp"}}, 400, "Add it on the Models page"),
        ({"request": {}}, 400, "body.kind: Field required"),
    ],
)
def test_a_bad_request_is_named_and_starts_nothing(api, body, status, complaint):
    before = api.get("/runs").json()["total"]
    reply = api.post("/runs", json=body)
    assert (reply.status_code, api.get("/runs").json()["total"]) == (status, before)
    assert complaint in reply.json()["error"]["message"]


def test_a_body_must_be_json_and_within_the_limit(api, monkeypatch):
    assert api.post("/runs", content='{"kind": "counter"}', headers={"Content-Type": "text/plain"}).status_code == 415
    json_type = {"Content-Type": "application/json"}
    assert api.post("/runs", content="{", headers=json_type).status_code == 400
    monkeypatch.setattr(guards, "LARGEST_FILE", 10)
    for content in (b" " * 11, iter([b" " * 6] * 2)):
        assert api.post("/runs", content=content, headers=json_type).status_code == 413


@pytest.mark.slow
def test_events_arrive_while_a_run_goes_on_and_the_run_outlives_its_dashboard(own_home, tmp_path):
    recipe = {"kind": "counter", "request": {"settings": {"steps": 30, "points": 10, "pause": 0.02}}}
    with dashboard(tmp_path / "log") as url, httpx.Client(base_url=f"{url}/api", trust_env=False, timeout=60) as api:
        run = api.post("/runs", json=recipe).json()["run"]
        with api.stream("GET", f"/runs/{run}/events") as stream:
            points = []
            for name, content in events(stream.iter_lines()):
                points += content["x"] if name == "points" and content["series"] == "Counter" else []
                if len(points) > 25:
                    break
        assert (points, len(workers(run))) == (list(range(len(points))), 1)
        assert api.post(f"/runs/{run}/stop").json()["status"] == "stopped"
        assert api.post(f"/runs/{run}/resume").json()["status"] in ("queued", "running")
        under_way(run)
    runs.follow(run)  # The dashboard's whole process group is dead by now.
    assert_whole(run)
