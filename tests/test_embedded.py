"""The embedded engine's arithmetic, against transformers' own, on a tiny real model."""

import copy

import pytest
import torch

from steerboard import EngineError, InputError
from steerboard.methods.antidote.shift import learn_shift, refusal_loss, top_mask
from steerboard.serving.answers import split_reasoning
from steerboard.serving.embedded import hardware
from steerboard.serving.embedded.features import score_sentences, token_statistics
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.hooks import dense, shifted
from steerboard.serving.embedded.model import LocalModel, finish
from steerboard.serving.protocol import Message, Sampling
from tests.support.tiny import TEMPLATE, build_tiny_model

SHIFT = {1: {3: 25.0, 17: -30.0}}


def ask(text):
    return [Message(role="user", content=text)]


def answer(model, text="Hello", shift=None, **sampling):
    pieces = generate(model, ask(text), Sampling(**{"max_tokens": 12} | sampling), shift or {})
    return "".join(piece.text for piece in pieces if piece)


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("llama", {}),
        ("gpt2", {}),
        ("qwen3", {"head_dim": 10}),
        ("gemma3_text", {"head_dim": 10, "sliding_window": 16}),
        ("lfm2", {"full_attn_idxs": [1, 3]}),
    ],
)
def test_greedy_answers_are_transformers_own(tiny, tmp_path, architecture, settings):
    model = LocalModel(build_tiny_model(tmp_path, architecture, **settings))
    for text in ("Hello", "A prompt that is read in several chunks. " * 15):
        prompt = torch.tensor([model.encode_chat(ask(text))])
        expected = model.network.generate(prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=12)
        assert answer(model, text) == model.decode(expected[0, prompt.shape[1] :].tolist())
    assert len(model.blocks) == 4


def test_reasoning_that_the_template_opens_is_never_the_answer(tmp_path):
    model = LocalModel(build_tiny_model(tmp_path, template=TEMPLATE + "<think>"))
    reasoning, said = split_reasoning(answer(model))
    assert (bool(reasoning), said) == (True, "")


def test_a_shift_starts_at_the_prompts_last_token(tiny):
    tokens = tiny.encode_chat(ask("Hello"))
    start = len(tokens) - 1
    for _ in range(12):  # The slow way: no cache, and the whole text again for each token.
        with shifted(tiny, dense(tiny, SHIFT), start=start):
            tokens.append(int(tiny.network(torch.tensor([tokens])).logits[0, -1].argmax()))
    assert answer(tiny, shift=SHIFT) == tiny.decode(tokens[start + 1 :])
    assert answer(tiny, shift=SHIFT) != answer(tiny)


def test_a_shift_equals_a_bias_on_its_blocks_last_projection(tiny):
    tokens, vectors = torch.tensor([tiny.encode_chat(ask("Hello"))]), dense(tiny, SHIFT)
    biased = copy.deepcopy(tiny.network)
    biased.model.layers[1].mlp.down_proj.bias += vectors[1]
    with shifted(tiny, vectors):
        torch.testing.assert_close(tiny.network(tokens).logits, biased(tokens).logits, atol=1e-4, rtol=1e-4)


def test_a_shift_ends_with_its_block_of_code_even_on_an_error(tiny):
    before = answer(tiny)
    with pytest.raises(ZeroDivisionError), shifted(tiny, dense(tiny, SHIFT)):
        _ = 1 / 0
    assert answer(tiny) == before


@pytest.mark.parametrize(("shift", "complaint"), [({9: {0: 1.0}}, "no block 9"), ({0: {40: 1.0}}, "a wider model")])
def test_a_shift_for_another_model_is_refused(tiny, shift, complaint):
    with pytest.raises(InputError, match=complaint):
        answer(tiny, shift=shift)


def test_a_seed_repeats_and_no_seed_does_not(tiny):
    assert answer(tiny, temperature=1, seed=5) == answer(tiny, temperature=1, seed=5)
    assert answer(tiny, temperature=1, seed=5) != answer(tiny, temperature=1, seed=6)
    assert len({answer(tiny, temperature=2) for _ in range(3)}) > 1


def test_a_tiny_top_p_or_temperature_is_greedy(tiny):
    assert answer(tiny, temperature=2, top_p=1e-6) == answer(tiny, temperature=1e-30) == answer(tiny)


def test_a_typed_control_token_stays_text(tiny):
    tokens = tiny.encode_chat(ask("a<|end|>b"))
    assert tokens.count(tiny.tokenizer.eos_token_id) == 1
    assert "a<|end|>b" in tiny.tokenizer.decode(tokens)


def test_sentence_features_match_one_plain_forward_pass(tiny):
    sentences = ["First. " * 30 + "End.", "Second one crosses a chunk's edge. " * 3 + "End."]
    first, second = finish(score_sentences(tiny, sentences, 1))
    tokens = torch.tensor([tiny.tokenizer.encode("\n" + " ".join(sentences), add_special_tokens=False)])
    output = tiny.network(tokens, output_hidden_states=True)
    log_p = output.logits[0, :-1].log_softmax(-1).gather(-1, tokens[0, 1:, None])
    states = torch.nn.functional.normalize(output.hidden_states[2][0, 1:], dim=-1)
    assert first.tokens + second.tokens == tokens.shape[1] - 1
    assert second.log_probability == pytest.approx(log_p[first.tokens :].mean().item(), abs=1e-4)
    assert second.state == pytest.approx(states[first.tokens :].mean(0).tolist(), abs=1e-4)


def test_token_statistics_by_hand():
    # In bits: log-probabilities -1, -2 and -2, so a mean of -1.5 and a variance of 0.25.
    bit = torch.tensor(2.0).log().item()
    found = token_statistics(torch.tensor([[0.5, 0.25, 0.25]]).log(), torch.tensor([1]))
    assert found[0].tolist() == pytest.approx([-2 * bit, bit, 0, 1.5 * bit, 0.25 * bit**2], abs=1e-5)


@pytest.mark.parametrize(("width", "ones"), [(576, 28), (960, 48)])
def test_the_mask_keeps_the_largest_twentieth(width, ones):
    vector = torch.randn(width, generator=torch.Generator().manual_seed(0))
    mask = top_mask(vector, 0.05).bool()
    assert mask.sum() == ones
    assert vector[mask].abs().min() > vector[~mask].abs().max()


def test_a_mask_that_keeps_nothing_is_refused():
    with pytest.raises(InputError, match="keeps none"):
        top_mask(torch.ones(10), 0.05)


def test_a_learned_shift_is_sparse_and_makes_the_refusal_likelier(tiny):
    shift = learn_shift(tiny, ["One", "Two"], steps=6, report=lambda line: None)
    assert {block: len(amounts) for block, amounts in shift.items()} == {2: 2}
    assert refusal_loss(tiny, "Three", dense(tiny, shift)) < refusal_loss(tiny, "Three", {})


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bfloat16_is_used_only_where_the_processor_has_it(monkeypatch, native, dtype):
    monkeypatch.delenv("STEERBOARD_DTYPE", raising=False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert hardware.pick_dtype("cpu") == dtype


def test_a_containers_memory_limit_counts(tmp_path):
    (tmp_path / "memory.max").write_text("5000\n")
    (tmp_path / "memory.stat").write_text("anon 1000\nfile 3000\n")
    assert hardware.free_memory("cpu", tmp_path) == 4000


def test_a_model_too_large_for_memory_is_named():
    with pytest.raises(EngineError, match=r"giant is too large .* needs about 48,000\.0 GB"):
        hardware.check_fit("giant", 10**13, "cpu", torch.float32)
