"""A kind and a check that no shared file mentions."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from steerboard.access import allowances
from steerboard.kinds.contract import Kind
from tests.support.hosted import client, finished, said

EXTENSIONS = Path(__file__).parents[1] / "support" / "extensions"
RECIPE = {"kind": "echo", "request": {"words": ["left", "right"], "model": "plain"}}


@pytest.fixture
def extended(own_home, monkeypatch, endpoint):
    monkeypatch.setenv("STEERBOARD_EXTENSIONS", str(EXTENSIONS))
    endpoint.add("plain")


@pytest.mark.slow
def test_a_new_kind_runs_and_is_shown_shared_cloned_and_exported_by_the_command_line(extended, command, tmp_path):
    (file := tmp_path / "echo.json").write_text(json.dumps(RECIPE))
    result = json.loads(command("run", "--replay", file, "--json").stdout)
    assert [(echo["word"], echo["reply"]) for echo in result["echoes"]] == [
        (w, "Hello there") for w in ("left", "right")
    ]
    run = result["run"]
    assert "2 words came back." in (shown := command("runs", "show", run).stdout) and "right  Hello there" in shown
    assert "All 2 words, and the replies" in command("runs", "share", run).stdout
    clone = json.loads(command("runs", "clone", run, "--set", "max_tokens=7", "--json").stdout)
    assert json.loads(command("runs", "export", clone["run"]).stdout)["parameters"] == {
        "model": "plain",
        "max_tokens": 7,
    }
    assert command("runs", "export", run, "--format", "words").stdout.split()[1:] == ['"left"', '"right"']
    assert "<td>Hello there</td>" in command("runs", "export", run, "--format", "html").stdout


@pytest.mark.slow
def test_a_new_kind_is_charged_shared_and_exported_over_rest(extended, monkeypatch):
    monkeypatch.setenv("STEERBOARD_DEMO", "1")
    monkeypatch.setenv("STEERBOARD_LIMITS", "tokens_an_hour=300")
    allowances.counter.storage.reset()
    owner, stranger = client("203.0.113.1"), client("203.0.113.2")
    owner.get("/api/methods/pico").raise_for_status()
    run = finished(owner, RECIPE)
    assert owner.get(f"/api/runs/{run}").json()["done"] == 2
    status, message = said(owner.post("/api/runs", json=RECIPE))  # Each run is charged 203 tokens.
    assert status == 429 and "300 tokens an hour" in message

    assert stranger.get("/api/export", params={"run": run}).status_code == 404
    assert owner.put(f"/api/runs/{run}/sharing").json()["exposes"][0] == "All 2 words, and the replies"
    records = stranger.get("/api/export", params={"run": run, "format": "csv"}).content.decode("utf-8-sig")
    assert [row["word"] for row in csv.DictReader(io.StringIO(records))] == ["left", "right"]
    words = stranger.get("/api/export", params={"run": run, "format": "words"})
    assert words.headers["content-disposition"].endswith('-words.csv"') and "right" in words.text


@pytest.mark.slow
def test_the_openapi_description_has_the_new_kind_and_check(extended):
    script = "import json; from steerboard.api.rest import app; print(json.dumps(app.openapi()))"
    schemas = json.loads(subprocess.check_output([sys.executable, "-c", script]))["components"]["schemas"]
    assert {"EchoRequest", "Echoes"} <= schemas.keys() and "shorter" in schemas["Check"]["properties"]["kind"]["enum"]


@pytest.mark.slow
def test_a_new_check_is_typed_or_read_from_a_file(extended, command, tmp_path):
    (file := tmp_path / "tests.csv").write_text("prompt,__expected\nHi,fewer-words: 2\n")
    result = json.loads(command("evaluate", file, "-m", "plain", "--check", "shorter: 3", "--json").stdout)
    assert [(grade["check"], grade["passed"], grade["evidence"]) for grade in result["answers"][0]["grades"]] == [
        ("Has fewer words than “2”", False, "It has 2 words."),
        ("Has fewer words than “3”", True, "It has 2 words."),
    ]


@pytest.mark.parametrize("forgotten", ["cost", "disclosure"])
def test_a_kind_cannot_leave_out_its_cost_or_its_disclosure(forgotten):
    others = dict.fromkeys({"plan", "cost", "disclosure", "view"} - {forgotten})
    with pytest.raises(TypeError, match=forgotten):
        type("Forgetful", (Kind,), others)()
