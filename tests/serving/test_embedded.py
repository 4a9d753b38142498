"""The embedded engine's arithmetic, against transformers' own, on a tiny real model."""

import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from steerboard import EngineError, InputError
from steerboard.lm import hardware, memory
from steerboard.lm.hooks import dense, shifted
from steerboard.lm.model import LocalModel
from steerboard.serving.embedded.features import (
    read_prompt,
    score_sentences,
    score_tokens,
    token_statistics,
)
from steerboard.serving.embedded.generation import Detokenizer, pick_token
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.protocol import Sampling
from steerboard.serving.reasoning import split_reasoning
from tests.support.tiny import SHIFT, TEMPLATE, answer, ask, build_tiny_model


def test_reasoning_that_the_template_opens_is_never_the_answer(tmp_path):
    model = LocalModel(build_tiny_model(tmp_path, template=TEMPLATE + "<think>"))
    reasoning, said = split_reasoning(answer(ModelRunner(model)))
    assert (bool(reasoning), said) == (True, "")


def test_a_shift_starts_at_the_prompts_last_token(tiny, tuned):
    tokens = tiny.encode_chat(ask("Hello"))
    start = len(tokens) - 1
    for _ in range(12):  # The slow way: no cache, and the whole text again for each token.
        with shifted(tiny, dense(tiny, SHIFT), start=start):
            tokens.append(int(tiny.network(torch.tensor([tokens])).logits[0, -1].argmax()))
    assert answer(tuned, shift=SHIFT) == tiny.decode(tokens[start + 1 :])
    assert answer(tuned, shift=SHIFT) != answer(tuned)


def test_a_shift_equals_a_bias_on_its_blocks_last_projection(tiny):
    tokens, vectors = torch.tensor([tiny.encode_chat(ask("Hello"))]), dense(tiny, SHIFT)
    biased = copy.deepcopy(tiny.network)
    biased.model.layers[1].mlp.down_proj.bias += vectors[1]
    with shifted(tiny, vectors):
        torch.testing.assert_close(tiny.network(tokens).logits, biased(tokens).logits, atol=1e-4, rtol=1e-4)


def test_a_shift_ends_with_its_block_of_code_even_on_an_error(tiny):
    before = answer(ModelRunner(tiny))
    with pytest.raises(ZeroDivisionError), shifted(tiny, dense(tiny, SHIFT)):
        _ = 1 / 0
    assert answer(ModelRunner(tiny)) == before


@pytest.mark.parametrize(("shift", "complaint"), [({9: {0: 1.0}}, "no block 9"), ({0: {40: 1.0}}, "a wider model")])
def test_a_shift_for_another_model_is_refused(tuned, shift, complaint):
    with pytest.raises(InputError, match=complaint):
        answer(tuned, shift=shift)


def test_a_seed_repeats_and_no_seed_does_not(tuned):
    assert answer(tuned, temperature=1, seed=5) == answer(tuned, temperature=1, seed=5)
    assert answer(tuned, temperature=1, seed=5) != answer(tuned, temperature=1, seed=6)
    assert len({answer(tuned, temperature=2) for _ in range(3)}) > 1


def test_a_tiny_top_p_or_temperature_is_greedy(tuned):
    assert answer(tuned, temperature=2, top_p=1e-6) == answer(tuned, temperature=1e-30) == answer(tuned)


def test_a_typed_control_token_stays_text(tiny):
    tokens = tiny.encode_chat(ask("a<|end|>b"))
    assert tokens.count(tiny.tokenizer.eos_token_id) == 1
    assert "a<|end|>b" in tiny.tokenizer.decode(tokens)


def test_sentence_features_match_one_plain_forward_pass(tiny, tuned):
    sentences = ["First. " * 30 + "End.", "Second one crosses a chunk's edge. " * 3 + "End."]
    first, second = next(tuned.run(score_sentences(tuned.model, sentences, 1)))
    tokens = torch.tensor([tiny.tokenizer.encode("\n" + " ".join(sentences), add_special_tokens=False)])
    output = tiny.network(tokens, output_hidden_states=True)
    log_p = output.logits[0, :-1].log_softmax(-1).gather(-1, tokens[0, 1:, None])
    states = torch.nn.functional.normalize(output.hidden_states[2][0, 1:], dim=-1)
    assert first.tokens + second.tokens == tokens.shape[1] - 1
    assert second.log_probability == pytest.approx(log_p[first.tokens :].mean().item(), abs=1e-4)
    assert second.state == pytest.approx(states[first.tokens :].mean(0).tolist(), abs=1e-4)


@pytest.mark.parametrize("answered_next", [False, True])
def test_a_prompts_state_matches_one_plain_forward_pass(tiny, tuned, answered_next):
    text = "A prompt that is read in several passes. " * 8
    state = next(tuned.run(read_prompt(tuned.model, ask(text), 1, answered_next=answered_next)))
    hidden = tiny.network(torch.tensor([tiny.encode_chat(ask(text))]), output_hidden_states=True).hidden_states[2][0]
    directions = torch.nn.functional.normalize(hidden, dim=-1)
    assert state.last == pytest.approx(directions[-1].tolist(), abs=1e-4)
    assert state.mean == pytest.approx(directions[1 + len("user\n") :].mean(0).tolist(), abs=1e-4)


def test_prompt_log_probabilities_match_one_plain_forward_pass(tiny, tuned):
    scores = next(tuned.run(score_tokens(tuned.model, "Read in two passes. " * 8, top=2)))
    tokens = scores.prompt_token_ids
    log_p = tiny.network(torch.tensor([tokens])).logits[0].log_softmax(-1)
    assert (scores.prompt_logprobs[0], len(scores.prompt_logprobs)) == (None, 160)
    for token, place, row in zip(tokens[1:], scores.prompt_logprobs[1:], log_p, strict=False):
        assert set(place) == {token, *row.topk(2).indices.tolist()}
        assert place[token].logprob == pytest.approx(row[token].item(), abs=1e-4)
        assert place[int(row.argmax())].rank == 1


@pytest.mark.parametrize("choices", [["Yes", "No"], ['say "é"\n', "say"]])
def test_a_constrained_answer_is_one_of_the_choices(tuned, choices):
    found = {answer(tuned, choices=choices, temperature=2, seed=seed, max_tokens=20) for seed in range(6)}
    assert found <= set(choices)


def test_tokens_are_drawn_as_often_as_their_probabilities_say():
    logits, rng = torch.tensor([0.2, 0, 0.8]).log(), torch.Generator().manual_seed(0)
    draws = [pick_token(logits, Sampling(temperature=1), rng) for _ in range(2000)]
    assert (draws.count(0) / 2000, draws.count(1)) == (pytest.approx(0.2, abs=0.03), 0)


def test_rounding_error_does_not_change_a_seeded_draw():
    logits, noise = torch.randn(2, 50_000, generator=torch.Generator().manual_seed(0))
    drift = 1e-4 * (noise + torch.linspace(-1, 1, 50_000))

    def draws(scores):
        return [pick_token(scores, Sampling(temperature=1), torch.Generator().manual_seed(seed)) for seed in range(30)]

    assert draws(logits) == draws(logits + drift)


@pytest.mark.parametrize("temperature", [0, 1])
def test_overflowed_logits_are_an_error_and_not_a_token(temperature):
    with pytest.raises(EngineError, match="overflowed"):
        pick_token(torch.tensor([1, torch.nan, 2]), Sampling(temperature=temperature), torch.Generator())


@given(st.text("abé😀 ", max_size=12), st.lists(st.text("abé😀", min_size=1, max_size=3), max_size=2))
def test_streamed_text_is_the_whole_text_up_to_its_first_stop(tiny, text, stops):
    detokenizer, tokens, said = Detokenizer(tiny, [40], stops), tiny.tokenizer.encode(text), ""
    for place, token in enumerate(tokens, start=1):
        said += detokenizer.add([token], last=place == len(tokens))
        if detokenizer.stopped:
            break
    ends = [(text.index(stop) + len(stop), text.index(stop)) for stop in stops if stop in text]
    assert said == (text[: min(ends)[1]] if ends else text)


def test_token_statistics_by_hand():
    # In bits: log-probabilities -1, -2 and -2, so a mean of -1.5 and a variance of 0.25.
    bit = torch.tensor(2.0).log().item()
    found = token_statistics(torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([1]))
    assert found[0].tolist() == pytest.approx([-2 * bit, bit, 0, 1.5 * bit, 0.25 * bit**2], abs=1e-5)


@pytest.mark.parametrize(
    ("native", "parameters", "dtype"),
    [(True, 8e9, torch.bfloat16), (False, 8e9, torch.float32), (True, 4e8, torch.float32)],
)
def test_bfloat16_is_for_large_models_where_the_processor_has_it(monkeypatch, native, parameters, dtype):
    monkeypatch.delenv("STEERBOARD_DTYPE", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.pick_dtype("cpu", parameters) == dtype


def test_a_containers_memory_limit_counts(tmp_path):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 1000\nfile 3000\n")
    assert memory.free_on_host(tmp_path) == 4000


def test_a_model_too_large_for_memory_is_named():
    with pytest.raises(EngineError, match=r"giant is too large .* needs about 48\.0 GB, and the budget is 2\.0 GB"):
        memory.check_fit("giant", 48e9, 2 * 10**9, "the budget is")
