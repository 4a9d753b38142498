"""Compare through a real supervisor, with a fake endpoint for the faults."""

import pytest

import steerboard
from steerboard import EngineError, InputError, runs
from steerboard.serving.reasoning import split_reasoning
from tests.support import fakes
from tests.support.processes import wait_for


def test_answers_come_in_order_with_their_endings_and_speeds(endpoint):
    result = steerboard.compare_models("Hi", endpoint.add("long", "plain", "uncounted", "separators"))
    assert [(answer.model, answer.text, answer.finish_reason, answer.tokens) for answer in result.answers] == [
        ("long", "One two", "length", 2),
        ("plain", "Hello there", "stop", 2),
        ("uncounted", "Hi", "stop", None),
        ("separators", "a\u2028b\x85c \x1b[2J", "stop", 1),
    ]
    assert all(answer.first_token_seconds > 0 for answer in result.answers)
    assert result.answers[2].tokens_per_second is None
    assert steerboard.load_result(result.run) == result


def test_each_model_gets_the_conversation_and_its_own_settings(endpoint):
    endpoint.add("plain", "long")
    turns = [{"role": role, "content": "{x}"} for role in ("user", "assistant", "user")]
    steerboard.compare_models(turns, [{"model": "plain", "system": "Be brief", "temperature": 0}, "long"], max_tokens=9)
    plain, long = sorted(endpoint.seen, key=lambda body: body["temperature"])
    assert plain["messages"] == [{"role": "system", "content": "Be brief"}, *turns]
    assert (long["messages"], long["temperature"], long["max_tokens"], plain["max_tokens"]) == (turns, 0.7, 9, 9)


def test_reasoning_is_never_the_answer(endpoint):
    finished, unfinished = steerboard.compare_models("Hi", endpoint.add("thinker", "ponderer")).answers
    assert (finished.text, finished.reasoning) == ("Four.", "Hmm.")
    assert (unfinished.text, unfinished.reasoning, unfinished.finish_reason) == ("", "It may be five", "length")


@pytest.mark.parametrize(
    ("content", "parts"),
    [("Hmm.\n</think>\n\nFour.", ("Hmm.", "Four.")), ("Use <think> and </think>.", ("", "Use <think> and </think>."))],
)
def test_only_real_reasoning_is_set_apart(content, parts):
    assert split_reasoning(content) == parts


def test_a_failure_spoils_only_its_own_column(endpoint):
    result = steerboard.compare_models("Hi", endpoint.add("broken", "busy", "cut", "plain"))
    assert [(answer.finish_reason, answer.text) for answer in result.answers] == [
        ("error", ""),
        ("error", ""),
        ("error", "Half an ans"),
        ("stop", "Hello there"),
    ]
    for answer, complaint in zip(result.answers, ["HTTP 500", "busy or out of quota", "broke off"], strict=False):
        assert complaint in answer.error
    assert result.status == "finished"


@pytest.mark.slow
def test_a_dead_endpoint_is_named(endpoint):
    with fakes.serving(fakes.Endpoint) as doomed:
        steerboard.add_model("plain", name="gone", url=doomed.url)
    gone, fine = steerboard.compare_models("Hi", ["gone", *endpoint.add("plain")]).answers
    assert (gone.error, fine.error) == (
        f"The endpoint {doomed.url}/v1 cannot be reached. Check that it is running.",
        None,
    )
    with pytest.raises(EngineError, match="cannot be reached"):
        steerboard.compare_models("Hi", ["gone", "gone"])


def test_stop_keeps_the_text_and_hangs_up(endpoint):
    contestants = [{"model": name} for name in endpoint.add("endless", "plain")]
    run = runs.start("compare", {"messages": [{"role": "user", "content": "Hi"}], "contestants": contestants})
    wait_for(lambda: (answers := runs.load_result(run).answers)[0].text and not answers[1].pending)
    runs.stop(run)
    result = runs.load_result(run)
    assert (result.status, [answer.finish_reason for answer in result.answers]) == ("stopped", ["stopped", "stop"])
    assert result.answers[0].text.startswith("more")
    assert endpoint.hung_up.wait(30)


@pytest.mark.parametrize(
    ("prompt", "models", "settings", "complaint"),
    [
        ("Hi", ["plain", "plian"], {}, "Unknown model 'plian'.* Did you mean plain"),
        ("Hi", ["plain"], {}, "2 to 4 models, not 1"),
        ("Hi", ["plain"] * 5, {}, "2 to 4 models, not 5"),
        (" \n", ["plain"] * 2, {}, "The prompt is empty"),
        pytest.param("x" * 200_001, ["plain"] * 2, {}, "too long: it has 200,001 characters", id="long"),
        ([{"role": "assistant", "content": "Hi"}], ["plain"] * 2, {}, "end with the user's turn"),
        ("Hi", ["plain"] * 2, {"max_tokens": 0}, "Max tokens: input should be greater"),
        ("Hi", ["plain"] * 2, {"temperature": float("nan")}, "Temperature: input should be a finite"),
        ("Hi", ["plain"] * 2, {"temprature": 1}, "Temprature: extra inputs"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(endpoint, prompt, models, settings, complaint):
    endpoint.add("plain")
    before = runs.latest(1)
    with pytest.raises(InputError, match=complaint):
        steerboard.compare_models(prompt, models, **settings)
    assert (endpoint.seen, runs.latest(1)) == ([], before)


def test_undecodable_bytes_in_a_prompt_do_no_harm(endpoint):
    steerboard.compare_models("caf\udce9", endpoint.add("plain", "long"))
    assert endpoint.seen[0]["messages"][0]["content"] == "caf\ufffd"
