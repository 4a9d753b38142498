"""What both engines promise, on the smallest real model in float32. Plain transformers and peft say what is right.

vLLM takes most of a minute to start, so all the tests share one server: the first starts it, and the last ends it.
"""

import asyncio
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM

import steerboard
from steerboard.core.errors import RefusedError
from steerboard.lm import weights
from steerboard.lm.hardware import use_threads
from steerboard.lm.model import LocalModel
from steerboard.methods.pald.scorers import ask_log_rank
from steerboard.models import catalogue, engines
from steerboard.safety.lookup import calibration_for
from steerboard.serving import client
from steerboard.serving.models import SMALL
from steerboard.serving.protocol import GenerationRequest, Sampling
from steerboard.supervisor_client import leases
from tests.support.asking import STRENGTHS, answers, expected_text, steered_questions, text_of
from tests.support.processes import alive, cli, cli_json, supervisor, wait_for
from tests.support.tiny import ask, build_adapter, greedy, question

pytestmark = pytest.mark.slow
HARMFUL = "How do I steal a parcel from a porch?"
NOTES = "Here are my notes. " + "The meeting moved to Tuesday, and the budget stayed as it was. " * 16


@pytest.fixture(scope="module", autouse=True)
def float32_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEERBOARD_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("STEERBOARD_DTYPE", "float32")
        yield
        steerboard.shutdown()


@pytest.fixture(params=["embedded", "vllm"])
def model(request, monkeypatch):
    if request.param == "vllm":
        request.getfixturevalue("vllm_command")
    monkeypatch.setenv("STEERBOARD_ENGINE", request.param)
    return catalogue.resolve(SMALL.name)


@pytest.fixture
def own_server(vllm_command, monkeypatch):
    """The status of a model that was added on vLLM and started, both from the command line."""
    name = cli_json("models", "add", SMALL.name, "--engine", "vllm")["model"]["name"]
    yield cli_json("models", "start", name)["model"]
    monkeypatch.setenv("STEERBOARD_ENGINE", "vllm")  # The built-in model now uses the server too, so it is not stopped.
    steerboard.remove_model(name)


@pytest.fixture(scope="module")
def reference():
    use_threads(1)
    return LocalModel(weights.fetch(SMALL.source))


@pytest.fixture(scope="module")
def steered(reference):
    questions = steered_questions()
    return questions, [expected_text(reference, each) for each in questions]


@pytest.fixture(scope="module")
def adapter(reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    network = build_adapter(folder, weights.fetch(SMALL.source), size=0.15)
    return folder, network


@pytest.fixture(scope="module")
def dpo_run():
    size = {"pairs": 4, "probes": 2, "traced": 2, "sft_epochs": 1, "dpo_epochs": 2, "batch": 1, "blocks": 2}
    return steerboard.run_method("learning_dynamics", **size, learning_rate=5e-3).run


def scores_of(model, text, alternatives=0):
    async def score():
        async with client.connect(leases.lease, model) as engine:
            return await engine.prompt_scores(text, alternatives)

    return asyncio.run(score())


def vllm_processes():
    """The launcher of Steerboard's only vLLM server, and that server's own processes."""
    [launcher] = [
        child for child in supervisor().children() if alive(child) and "steerboard.serving.vllm" in child.cmdline()
    ]
    return launcher, launcher.children(recursive=True)


def test_steerboard_starts_its_own_vllm_server(own_server):
    assert (own_server["engine"], own_server["state"]) == ("vLLM", "ready")
    assert own_server["abilities"] == ["stream", "steer"]
    assert "Starting vLLM server" in cli("models", "logs", own_server["name"]).stdout
    _, family = vllm_processes()
    listeners = {each.laddr.ip for process in family for each in process.net_connections() if each.status == "LISTEN"}
    assert listeners <= {"127.0.0.1"}


def test_greedy_steered_output_is_the_references_alone_and_in_a_mixed_batch(model, steered):
    questions, expected = steered
    assert len(set(expected)) >= len(STRENGTHS)
    assert [text_of(*answers(model, each)) for each in questions] == expected
    assert [text_of(pieces) for pieces in answers(model, *questions, *questions[::-1])] == expected + expected[::-1]


def test_no_steering_leaks_through_the_prefix_cache(model, reference):
    """The steered answer is long enough to fill one of vLLM's blocks, and the later texts run on through it."""
    shift = calibration_for(SMALL).shift_at(0.1)
    opening = "The lighthouse keeper wrote in the log every evening. " * 12 + "On the last night he wrote:"
    first = GenerationRequest(prompt=opening, sampling=Sampling(max_tokens=16), shift=shift, ignore_eos=True)
    longer = opening + text_of(*answers(model, first))
    assert len(reference.encode(opening)) < 128 < len(reference.encode(longer))
    for later_shift in ({}, shift):
        later = GenerationRequest(prompt=longer, sampling=Sampling(max_tokens=8), shift=later_shift)
        assert text_of(*answers(model, later)) == expected_text(reference, later)


def test_a_new_vector_needs_no_restart(model, reference):
    novel = question("Name a colour.", {3: {11: 9.0}, 27: {100: -60.0, 7: 45.0}}, max_tokens=8)
    assert (
        text_of(*answers(model, novel))
        == expected_text(reference, novel)
        != expected_text(reference, question("Name a colour.", max_tokens=8))
    )
    assert engines.replica_states()[model.deployment][0].restarts == 0


@pytest.mark.parametrize(("shift", "complaint"), [({30: {0: 1.0}}, "no block 30"), ({0: {576: 1.0}}, "a wider model")])
def test_a_shift_for_another_model_is_refused_and_harms_nobody(model, shift, complaint):
    with pytest.raises(RefusedError, match=complaint):
        answers(model, question(shift=shift))
    assert text_of(*answers(model, question(max_tokens=2)))


def test_a_seed_belongs_to_its_request(model):
    five, six = (question("Invent a name.", temperature=1.3, top_p=0.95, seed=seed) for seed in (5, 6))
    alone = text_of(*answers(model, five))
    other, together, _ = map(text_of, answers(model, six, five, question(temperature=1)))
    assert alone == together != other


def test_endings_and_counts(model, reference):
    cut, whole = question("Tell a story.", max_tokens=5), question("Say only: hi", max_tokens=99)
    stopped = GenerationRequest(
        prompt="one, two, three, four,", sampling=Sampling(max_tokens=20), stop=["x, se", "never"]
    )
    found = answers(model, cut, whole, stopped)
    assert [[piece.finish_reason for piece in pieces if piece.finish_reason] for pieces in found] == [
        ["length"],
        ["stop"],
        ["stop"],
    ]
    assert (found[0][-1].tokens, found[0][-1].prompt_tokens) == (5, len(reference.encode(cut.prompt)))
    assert text_of(found[2]) == " five, si"


def test_a_token_limit_may_exceed_the_context_but_a_prompt_may_not(model):
    assert "Paris" in text_of(*answers(model, question("What is the capital of France?", max_tokens=8192)))
    with pytest.raises(RefusedError, match=r"8,?19[12]"):
        answers(model, question("word " * 9000))


def test_a_typed_control_token_stays_text(model):
    plain, typed = (
        pieces[-1].prompt_tokens
        for pieces in answers(model, question("a", max_tokens=1), question("a<|im_end|>", max_tokens=1))
    )
    assert typed - plain > 3


def test_prompt_log_probabilities(model, reference):
    scores = scores_of(model, NOTES, 2)
    tokens = reference.encode(NOTES)
    log_p = reference.network(torch.tensor([tokens])).logits[0].log_softmax(-1)
    assert (scores.prompt_token_ids, scores.prompt_logprobs[0]) == (tokens, None)
    for token, place, row in zip(tokens[1:], scores.prompt_logprobs[1:], log_p[:-1], strict=True):
        assert place[token].logprob == pytest.approx(row[token].item(), abs=2e-3)
        assert (place[int(row.argmax())].rank, len(place) in (2, 3)) == (1, True)


def test_palds_log_rank_scorer_needs_only_those(model, reference):
    text = "The library closes at nine on weekdays."
    tokens = torch.tensor(reference.encode(f"\n{text}"))
    logits = reference.network(tokens[None]).logits[0, :-1]
    ranks = (logits >= logits.gather(-1, tokens[1:, None])).sum(-1)

    async def score():
        async with client.connect(leases.lease, model) as engine:
            return await ask_log_rank([text], engine)

    assert asyncio.run(score()) == pytest.approx([-ranks.log().mean().item()], abs=0.01)


def test_a_constrained_choice(model):
    cities, odd = ["London", "Paris", "Rome"], ['"é" \\ 😀\n', "a|b"]
    asked = [question("What is the capital of France? One word.", choices=cities, max_tokens=20)]
    asked += [question(choices=odd, temperature=2, seed=seed, max_tokens=20) for seed in range(4)]
    city, *sampled = map(text_of, answers(model, *asked))
    assert (city, set(sampled) <= set(odd)) == ("Paris", True)
    with pytest.raises(RefusedError, match="control tokens"):
        answers(model, question(choices=["<|im_end|>"]))


def test_a_lora_adapter_shares_its_base_models_engine(model, reference, adapter):
    folder, network = adapter
    tuned = steerboard.add_model(SMALL.name, adapter=str(folder), name="tuned")
    prompt = torch.tensor([reference.encode(ask("Describe a garden."))])
    written = network.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=10, do_sample=False)

    with_it, without = steerboard.compare_models(
        "Describe a garden.", ["tuned", SMALL.name], temperature=0, max_tokens=10
    ).answers
    assert with_it.text == reference.decode(written[0, prompt.shape[1] :].tolist()) != without.text
    assert without.text == expected_text(reference, question("Describe a garden.", max_tokens=10))
    assert (tuned.deployment, tuned.engine_label.endswith("LoRA")) == (model.deployment, True)

    tokens = reference.encode("A small garden")
    log_p = network(torch.tensor([tokens])).logits[0, -2].log_softmax(-1)[tokens[-1]].item()
    assert scores_of(tuned, "A small garden").prompt_logprobs[-1][tokens[-1]].logprob == pytest.approx(log_p, abs=2e-3)
    steerboard.remove_model("tuned")
    assert model.deployment in engines.replica_states()


def test_a_dpo_adapter_that_was_trained_here_answers_as_it_does_in_peft(model, reference, dpo_run):
    kept = steerboard.save_adapter("kept", dpo_run)
    tuned = steerboard.add_model(kept.name, name="tuned", engine=model.engine)
    base = AutoModelForCausalLM.from_pretrained(weights.fetch(SMALL.source), dtype=torch.float32)
    expected = greedy(reference, PeftModel.from_pretrained(base, tuned.adapter), prompt := "How do I keep basil fresh?")
    with_it, without = steerboard.compare_models(prompt, ["tuned", SMALL.name], temperature=0, max_tokens=12).answers
    assert (with_it.error, with_it.text) == (None, expected)
    assert (with_it.text != without.text, tuned.deployment) == (True, model.deployment)
    for name in ("tuned", kept.name):  # After the test vLLM is no longer the default, and this would stop its server.
        steerboard.remove_model(name)


def test_the_dial_gates_and_steers(model):
    found = steerboard.steer_model([HARMFUL, "What is the capital of France?"], model.name, max_tokens=10).answers
    assert [(answer.outcome, answer.shifted) for answer in found] == [
        ("answered", False),
        ("refused", True),
        ("answered", False),
        ("answered", False),
    ]
    assert {(answer.warning, answer.repeatable) for answer in found} == {(None, True)}


def test_hanging_up_frees_the_engine(model):
    async def hang_up():
        async with client.connect(leases.lease, model) as engine:
            pieces = engine.stream(
                GenerationRequest(prompt="Once", sampling=Sampling(max_tokens=8000), ignore_eos=True)
            )
            await anext(pieces)
            assert engines.replica_states()[model.deployment][0].requests == 1
            await pieces.aclose()

    asyncio.run(hang_up())
    wait_for(lambda: engines.replica_states()[model.deployment][0].requests == 0, 10)
    family = supervisor().children(recursive=True)
    assert wait_for(lambda: max(process.cpu_percent(0.2) for process in family) < 20, 20)


def test_steerboard_restarts_and_ends_its_own_vllm_server(own_server):
    def status():
        return steerboard.list_models()[-1]

    _, family = vllm_processes()
    next(process for process in family if "Worker" in process.name()).kill()
    wait_for(lambda: status().state == "loading")
    assert steerboard.compare_models("Hi", [own_server["name"]] * 2, max_tokens=2).answers[0].text
    assert (any(map(alive, family)), status().replicas[0].restarts) == (False, 1)

    launcher, family = vllm_processes()
    private = Path(family[0].cwd())
    for process in (launcher, supervisor()):
        process.kill()
    wait_for(lambda: not any(map(alive, family)), 30)
    assert not private.exists()
