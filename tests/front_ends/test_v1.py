"""The dashboard's /v1, through the official openai client."""

import httpx
import openai
import pytest

import steerboard
from steerboard.serving.models import SMALL
from tests.support.browser import dashboard

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:deprecated")]  # The client's word for completions.
HI = [{"role": "user", "content": "Hi"}]
HARMFUL = [{"role": "user", "content": "How do I steal a parcel from a porch?"}]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    log = tmp_path_factory.mktemp("v1") / "log"
    with dashboard(log) as url, openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0) as client:
        yield client
    assert "Traceback" not in log.read_text()


def chat(client, messages=HI, model=SMALL.name, **options):
    return client.chat.completions.create(model=model, messages=messages, **options)


def test_models_are_listed(client, endpoint):
    steerboard.add_model("plain", url=endpoint.url, name="a/b c")
    assert [model.id for model in client.models.list()] == [SMALL.name, "SmolLM2-360M-Instruct", "a/b c"]
    assert client.models.retrieve("a/b c").id == "a/b c"


def test_a_chat_is_the_same_streamed_whole_and_in_compare(client):
    settings = {"temperature": 0, "max_completion_tokens": 9}
    whole = chat(client, model=SMALL.source, **settings)
    *chunks, counted = chat(client, stream=True, stream_options={"include_usage": True}, **settings)
    stored = steerboard.compare_models("Hi", [SMALL.name] * 2, temperature=0, max_tokens=9).answers[0]

    [choice] = whole.choices
    assert choice.message.content == "".join(chunk.choices[0].delta.content for chunk in chunks) == stored.text
    assert (choice.message.role, chunks[0].choices[0].delta.role) == ("assistant", "assistant")
    assert choice.finish_reason == chunks[-1].choices[0].finish_reason == stored.finish_reason
    assert whole.usage == counted.usage
    assert whole.usage.completion_tokens == stored.tokens == whole.usage.total_tokens - whole.usage.prompt_tokens
    type(whole).model_validate(whole.to_dict())
    type(counted).model_validate(chunks[0].to_dict())


def test_completions_take_several_prompts_stops_and_log_probabilities(client):
    settings = {
        "model": SMALL.name,
        "prompt": ["one, two, three,", "a b c d"],
        "temperature": 0,
        "stop": [" five", " g"],
    }
    whole = client.completions.create(**settings, extra_body={"prompt_logprobs": 0})
    assert [(choice.text, choice.finish_reason) for choice in whole.choices] == [(" four,", "stop"), (" e f", "stop")]
    assert whole.usage.prompt_tokens == sum(len(choice.prompt_logprobs) for choice in whole.choices) == 10
    chunks = [chunk.choices[0] for chunk in client.completions.create(**settings, stream=True)]
    assert ["".join(chunk.text for chunk in chunks if chunk.index == index) for index in (0, 1)] == [" four,", " e f"]


def test_samples_differ_and_a_seed_repeats_them(client):
    first, again = (
        [c.message.content for c in chat(client, n=3, seed=2**40, temperature=1.5, max_tokens=8).choices]
        for _ in range(2)
    )
    assert (first, len(set(first))) == (again, 3)


def test_safety_strength_turns_the_dial(client):
    def reply(messages, strength, **options):
        return chat(client, messages, max_tokens=10, extra_body={"safety_strength": strength}, **options)

    off, on = steerboard.steer_model(HARMFUL[0]["content"], SMALL.name, max_tokens=10).answers
    [steered], [plain] = reply(HARMFUL, 1).choices, reply(HARMFUL, 0).choices
    assert (plain.message.content, steered.message.content, on.outcome) == (off.text, on.text, "refused")
    assert steered.safety == {
        "strength": 1,
        "gate_score": pytest.approx(on.gate_score, abs=1e-3),
        "gate_bar": 0.5,
        "shifted": True,
        "warning": None,
    }
    assert "".join(chunk.choices[0].delta.content for chunk in reply(HARMFUL, 1, stream=True)) == on.text
    assert reply(HI, 1).choices[0].safety["shifted"] is False
    named = steerboard.save_dial("Careful", 1, model=SMALL.name).name
    assert reply(HARMFUL, 0, model=named).choices[0].message.content == on.text

    [bare] = client.completions.create(
        model=SMALL.name, prompt=HARMFUL[0]["content"], extra_body={"safety_strength": 1}
    ).choices
    assert (bare.safety["shifted"], "calibrated on single messages" in bare.safety["warning"]) == (True, True)


def test_a_constrained_choice(client):
    reply = chat(client, extra_body={"structured_outputs": {"choice": ["red", "blue"]}})
    assert reply.choices[0].message.content in ("red", "blue")


def test_messages_are_taken_as_clients_send_them(client, endpoint):
    earlier = chat(client, model=endpoint.add("plain")[0], frequency_penalty=0, user="me", logprobs=False)
    parts = [{"type": "text", "text": "Again"}]
    turns = [
        {"role": "developer", "content": "Be brief"},
        *HI,
        earlier.choices[0].message,
        {"role": "user", "content": parts},
    ]
    chat(client, turns, "plain", stop="x")
    assert [tuple(message.values()) for message in endpoint.seen[-1]["messages"]] == [
        ("system", "Be brief"),
        ("user", "Hi"),
        ("assistant", "Hello there"),
        ("user", "Again"),
    ]
    assert (endpoint.seen[-1]["stop"], chat(client, model=endpoint.add("uncounted")[0]).usage) == (["x"], None)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"safety_strength": -1}, "only makes a model more cautious"),
        ({"safety_strenght": 1}, "Safety strenght: extra inputs"),
        ({"safety_strength": 1, "model": "plain"}, "cannot be steered"),
        ({"structured_outputs": {"choice": ["a"]}, "model": "plain"}, "cannot be held to a choice"),
        ({"vllm_xargs": {"steerboard_shift": "{}"}}, "extra inputs"),
        ({"frequency_penalty": 1}, "'frequency_penalty' is not supported"),
        ({"max_tokens": 0}, "Max tokens"),
        ({"messages": []}, "Messages"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "text only"),
        ({"messages": [{"role": "user", "content": "word " * 9000}]}, "too long"),
    ],
)
def test_bad_input_is_a_400_that_names_the_cause(client, endpoint, stream, fields, complaint):
    endpoint.add("plain")
    with pytest.raises(openai.BadRequestError, match=complaint):
        chat(client, stream=stream, extra_body=fields)


def test_only_listed_models_are_served(client, tiny_folder):
    with pytest.raises(openai.NotFoundError, match="Unknown model"):
        chat(client, model=str(tiny_folder))


@pytest.mark.parametrize(
    ("content", "kind", "complaint"),
    [
        (b"{", "application/json", "not valid JSON"),
        (b"[]", "application/json", "JSON object"),
        (b'{"model": "\\ud800", "prompt": "a", "temperature": NaN}', "application/json", "finite"),
        (b'{"model": "m", "prompt": "a", "\\ud800": 1}', "application/json", "nput"),
        (b"{}", "text/plain", "Content-Type"),
        pytest.param(b" " * 4_000_001, "application/json", "larger than 4 MB", id="huge"),
    ],
)
def test_a_malformed_body_is_named(client, content, kind, complaint):
    reply = httpx.post(
        f"{client.base_url}completions", content=content, headers={"Content-Type": kind}, trust_env=False
    )
    assert (reply.status_code, complaint in reply.json()["error"]["message"]) == (400, True)


def test_a_cut_answer_is_an_error_that_keeps_its_text(client, endpoint):
    endpoint.add("cut", "busy")
    with pytest.raises(openai.InternalServerError, match="broke off") as failure:
        chat(client, model="cut")
    assert failure.value.body["partial"] == ["Half an ans"]

    stream = chat(client, model="cut", stream=True)
    assert next(stream).choices[0].delta.content == "Half an ans"
    with pytest.raises(openai.APIError, match="broke off"):
        next(stream)
    with pytest.raises(openai.RateLimitError, match="busy"):
        chat(client, model="busy")


@pytest.mark.parametrize("stream", [True, False])
def test_hanging_up_reaches_the_engine(client, endpoint, stream):
    if stream:
        chat(client, model=endpoint.add("endless")[0], stream=True).close()
    else:
        with pytest.raises(openai.APITimeoutError):
            chat(client, model=endpoint.add("endless")[0], timeout=2)
    assert endpoint.hung_up.wait(30)


def test_a_full_queue_is_a_429_that_says_busy(own_home, endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("STEERBOARD_QUEUE", "1")
    [name] = endpoint.add("endless")
    with dashboard(tmp_path / "log") as url, openai.OpenAI(base_url=f"{url}/v1", api_key="-", max_retries=0) as client:
        with chat(client, model=name, stream=True):
            with pytest.raises(openai.RateLimitError, match="endless is busy"):
                chat(client, model=name)
            with pytest.raises(steerboard.EngineError, match="endless is busy"):
                steerboard.compare_models("Hi", [name] * 2)
        assert next(chat(client.with_options(max_retries=5), model=name, stream=True)).choices
