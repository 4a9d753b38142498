"""The commands, where they need no model."""

import json
import socket
import subprocess
import sys

import pytest

from steerboard.serving.models import SMALL


def as_json(command, *arguments):
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_models_and_compare(command, endpoint, tmp_path):
    added = as_json(command, "models", "add", "plain", "--url", endpoint.url, "--name", "mine")
    assert added["model"]["name"] == "mine"
    assert as_json(command, "models", "list")["models"][-1]["state"] == "ready"

    (turns := tmp_path / "turns.csv").write_text("role,content\nUser,Hi\nassistant,Hello\n")
    settings = ["--temperature", 0, "--temperature", 1, "--max-tokens", 5, "--conversation", turns]
    result = as_json(command, "compare", "And?", "-m", "mine", "-m", "mine", *settings)
    assert result["answers"][1].items() >= {"model": "mine", "text": "Hello there", "tokens": 2}.items()
    assert result["link"].endswith(f"/compare?run={result['run']}")
    asked = {(body["temperature"], body["max_tokens"], len(body["messages"])) for body in endpoint.seen}
    assert asked == {(0, 5, 3), (1, 5, 3)}
    assert as_json(command, "models", "remove", "mine") == {"removed": "mine"}


def test_plain_output_marks_cut_off_answers_and_holds_no_control_codes(command, endpoint):
    endpoint.add("long", "separators")
    done = command("compare", "Hi", "-m", "long", "-m", "separators")
    assert "One two\nCut off at the token limit" in done.stdout
    assert ("[2J" in done.stdout, "\x1b" in done.stdout) == (True, False)


def test_a_run_with_no_answer_exits_2_and_still_prints_its_json(command, endpoint):
    endpoint.add("broken")
    done = command("compare", "Hi", "-m", "broken", "-m", "broken", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (2, "failed")
    assert "HTTP 500" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["compare", "Hi", "-m", "nonesuch", "-m", SMALL.name], "Unknown model 'nonesuch'"),
        (["steer", "Hi", "--strength", "-1"], "only makes a model more cautious"),
        (["steer"], "either a prompt or --prompts"),
        (["detect", "absent.txt"], "no file absent.txt"),
        (["detect", __file__, "--false-alarm-rate", "5"], "False alarm rate: input should be less than"),
        (["detect", __file__, "--calibration", "absent"], "There is no calibration 'absent'"),
        (["calibrations", "add", "built-in", __file__], "already a calibration"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, arguments, complaint):
    done = command(*arguments, "--json")
    [line] = done.stderr.splitlines()
    assert (done.returncode, complaint in line, complaint in json.loads(done.stdout)["error"]) == (2, True, True)


def test_a_port_in_use_is_named(
    command,
):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("serve", "--port", taken.getsockname()[1])
    assert (done.returncode, "is in use" in done.stderr) == (2, True)


@pytest.mark.slow
def test_documents_that_cannot_be_scored_say_why_and_never_read_as_zero(command, tmp_path):
    contents = {
        "empty": b" \n",
        "too_short": b"Only a few words.",
        "not_english": "这是一个很长的句子。".encode() * 20,
        "unreadable": b"%PDF-1.7",
        "too_long": b"word " * 100_001,
    }
    for status, content in contents.items():
        (tmp_path / status).write_bytes(content)
    documents = as_json(command, "detect", *(tmp_path / status for status in contents))["documents"]
    assert [(found["status"], found["share"]) for found in documents] == [(status, None) for status in contents]


@pytest.mark.slow
def test_the_front_ends_and_the_supervisor_load_no_torch():
    code = (
        "import sys, steerboard.cli.main, steerboard.runtime.supervisor; from steerboard import *; list_models();"
        "steerboard.methods.registry.all_methods(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
