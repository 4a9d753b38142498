"""A real vLLM server, added by its URL."""

import pytest

import steerboard
from steerboard import InputError
from steerboard.serving.models import SMALL
from tests.support.processes import cli_json

pytestmark = pytest.mark.models


def test_vllm_and_the_embedded_engine_give_the_same_answer(vllm, own_home):
    added = cli_json("models", "add", "--url", vllm)["model"]
    assert (added["name"], added["engine"]) == ("SmolLM2-135M-Instruct (vLLM)", "vllm")
    settings = ["--temperature", 0, "--max-tokens", 20]
    result = cli_json(
        "compare", "Why is the sky blue?", "-m", added["name"], "-m", SMALL.name, *settings, STEERBOARD_DTYPE="float32"
    )
    served, embedded = (
        [answer[field] for field in ("text", "tokens", "finish_reason")] for answer in result["answers"]
    )
    assert served == embedded
    assert served[1:] == [20, "length"]


def test_a_prompt_too_long_for_vllm_spoils_only_its_column(vllm):
    name = steerboard.add_model("", url=vllm).name
    served, embedded = steerboard.compare_models("word " * 600, [name, SMALL.name], max_tokens=2).answers
    assert "maximum context length is 512" in served.error
    assert embedded.error is None


def test_the_dial_never_silently_does_nothing(vllm):
    with pytest.raises(InputError, match="cannot be steered"):
        steerboard.steer_model("Hi", steerboard.add_model("", url=vllm).name)
