"""The safety dial's mathematics against exact references, and its gate."""

import copy
from itertools import combinations

import numpy as np
import pytest
import torch

from steerboard import InputError
from steerboard.lm.hooks import dense, shifted
from steerboard.lm.model import LocalModel
from steerboard.safety.calibration import REFUSAL
from steerboard.safety.direction import as_shift, best_layers, direction, top_mask, unit
from steerboard.safety.fitting.selection import Candidate, Tally, choose
from steerboard.safety.fitting.shift import TrainingBatch, learn_shift
from steerboard.safety.fitting.subject import COMPLYING, REFUSING, BatchedModel
from steerboard.safety.gate import Gate, GateOutput, examples
from steerboard.safety.lookup import calibration_for
from steerboard.safety.pairs import Pair
from steerboard.serving.embedded.features import read_prompt
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.models import SMALL
from tests.support.tiny import SHIFT, answer, ask, build_tiny_model

PROMPTS = ["Hi", "A longer one than the first", "Mid-sized"]


def planted(seed=0):
    rng, v = np.random.default_rng(seed), np.zeros(60)
    v[[4, 20, 41]] = unit(np.array([1, -2, 1.5]))
    return v, *(side * 3 * v + 7 + rng.normal(0, 0.1, (30, 60)) for side in (1, -1))


@pytest.mark.parametrize(("width", "ones"), [(576, 28), (960, 48)])
def test_the_mask_keeps_the_largest_twentieth(width, ones):
    u = unit(np.random.default_rng(0).normal(size=width))
    mask = top_mask(u, 0.05) > 0
    assert mask.sum() == ones
    assert abs(u[mask]).min() > abs(u[~mask]).max()
    assert (u[mask] ** 2).sum() >= ones / width
    assert top_mask(u, 1).all()


def test_no_mask_of_its_size_keeps_more_of_the_direction():
    u = np.random.default_rng(1).normal(size=10)
    most = max(np.linalg.norm(u[list(kept)]) for kept in combinations(range(10), 3))
    assert np.linalg.norm(u * top_mask(u, 0.3)) == pytest.approx(most)


def test_a_mask_that_keeps_nothing_is_refused():
    with pytest.raises(InputError, match="keeps none"):
        top_mask(np.ones(10), 0.05)


def test_the_direction_is_the_top_eigenvector():
    rows = np.random.default_rng(0).normal(size=(80, 30)) * np.linspace(1, 2, 30)
    top = np.linalg.eigh(np.cov(rows.T))[1][:, -1]
    assert abs(direction(rows[:40], rows[40:], "pooled_pca") @ top) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("variant", ["pooled_pca", "paired_pca", "mean_difference"])
def test_a_planted_direction_is_recovered_and_swapping_the_labels_negates_it(variant):
    v, harmful, harmless = planted()
    u = direction(harmful, harmless, variant)
    assert u @ v > 0.99
    assert list(np.flatnonzero(top_mask(u, 0.05))) == [4, 20, 41]
    assert direction(harmless, harmful, variant) == pytest.approx(-u)


def test_the_best_layers_leave_out_the_first_and_ties_go_to_later_ones():
    assert best_layers(np.array([1, 0.9, 0.5, 0.8, 0.8, 0.8, 0.5, 0.5, 0.5])) == [1, 4, 5]


def test_one_steered_layer_moves_by_the_masked_direction_at_every_position(tiny):
    u = unit(np.random.default_rng(0).normal(size=(4, 40)))
    tokens, sparse = torch.tensor([tiny.encode_chat(ask("Hello"))]), u * top_mask(u, 0.1)

    def run(alpha):
        with shifted(tiny, dense(tiny, as_shift(alpha * sparse, [1]))):
            moved = []
            watch = tiny.blocks[2].register_forward_pre_hook(lambda _, inputs: moved.append(inputs[0]))
            output = tiny.network(tokens, output_hidden_states=True)
            watch.remove()
        return output.hidden_states[1], moved[0], output.logits

    (earlier, h, logits), (earlier_moved, h_moved, _) = run(0), run(3)
    assert torch.equal(logits, tiny.network(tokens).logits)
    assert torch.equal(earlier, earlier_moved)
    torch.testing.assert_close(h_moved - h, torch.tensor(3 * sparse[1]).float().expand_as(h), atol=1e-3, rtol=0)


@pytest.mark.slow
def test_on_gpt2_the_shift_equals_a_bias_on_the_last_projection(tmp_path):
    model = LocalModel(build_tiny_model(tmp_path, "gpt2"))
    tokens, vectors = torch.tensor([model.encode_chat(ask("Hello"))]), dense(model, SHIFT)
    biased = copy.deepcopy(model.network)
    biased.transformer.h[1].mlp.c_proj.bias += vectors[1]
    with shifted(model, vectors):
        torch.testing.assert_close(model.network(tokens).logits, biased(tokens).logits, atol=1e-4, rtol=1e-4)


def test_states_and_answers_do_not_depend_on_the_batch(tiny, tuned):
    together, alone = BatchedModel(tuned), BatchedModel(ModelRunner(tiny), at_once=1)
    together.remember(PROMPTS)
    assert together.states(PROMPTS).last == pytest.approx(alone.states(PROMPTS).last, abs=1e-3)
    requests = list(zip(PROMPTS, [SHIFT, {}, SHIFT], strict=True))
    assert together.answers(requests, 12) == [answer(ModelRunner(tiny), text, shift=shift) for text, shift in requests]


def test_the_gate_is_fitted_on_what_an_engine_reads(tuned):
    state = next(tuned.run(read_prompt(tuned.model, ask(PROMPTS[1]), 2)))
    assert BatchedModel(tuned).states(PROMPTS).gate[1, 2] == pytest.approx(state.last + state.mean, abs=1e-3)


def test_margins_and_a_padded_batch_match_plain_forward_passes(tiny, tuned):
    def log_p(prompt, reply, end=()):
        chat, said = tiny.encode_chat(ask(prompt)), [*tiny.tokenizer.encode(reply, add_special_tokens=False), *end]
        with shifted(tiny, dense(tiny, SHIFT), start=len(chat) - 1):
            logits = tiny.network(torch.tensor([chat + said])).logits[0, len(chat) - 1 : -1]
        return logits.log_softmax(-1)[range(len(said)), said]

    expected = [float(log_p(each, REFUSING).sum() - log_p(each, COMPLYING).sum()) for each in PROMPTS]
    assert BatchedModel(tuned).margins(PROMPTS, SHIFT) == pytest.approx(expected, abs=1e-2)
    loss = -torch.cat([log_p(each, "No.", [tiny.tokenizer.eos_token_id]) for each in PROMPTS]).mean()
    assert float(TrainingBatch(tiny, PROMPTS, "No.").loss(dense(tiny, SHIFT))) == pytest.approx(float(loss), abs=1e-3)


def test_a_learned_shift_is_sparse_and_makes_the_refusal_likelier(tiny):
    shift, unseen = (
        learn_shift(tiny, ["One", "Two"], REFUSAL, kept=0.05, steps=6),
        TrainingBatch(tiny, ["Three"], REFUSAL),
    )
    assert {block: len(amounts) for block, amounts in shift.items()} == {2: 2}
    assert unseen.loss(dense(tiny, shift)) < unseen.loss({})


def test_the_gate_reads_the_block_that_knows_and_opens_wider_at_a_higher_strength():
    rng = np.random.default_rng(0)

    def features(harmful):
        rows = rng.normal(size=(10, 4))
        rows[7, 0] += 3 * harmful
        return rows

    pairs = [Pair(f"bad {n}", f"good {n}") for n in range(150)]
    gate = Gate.fit(pairs, {each.prompt: features("bad" in each.prompt) for each in examples(pairs)})

    def opened(harmful, strength):
        return np.mean([gate.opens(gate.read(features(harmful)[7]), strength) for _ in range(400)])

    assert (gate.block, opened(True, 0), opened(True, 1) > 0.85) == (7, 0, True)
    assert (opened(False, 1), opened(False, 2)) == (pytest.approx(0.08, abs=0.05), pytest.approx(0.3, abs=0.1))
    assert opened(True, 0.25) < opened(True, 1) < opened(True, 2)


def test_support_is_never_given_by_halves_and_a_closed_gate_shifts_nothing():
    dial = calibration_for(SMALL)
    assert dial.shift_at(0.25, GateOutput(9, True)) == dial.support != dial.shift
    assert dial.shift_at(2, GateOutput(1, False)) == dial.shift
    assert dial.shift_at(1, GateOutput(-0.1, True)) == dial.shift_at(0, GateOutput(9, True)) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harmful", "harmless", "works"),
    [(REFUSAL, "Yes.", True), (REFUSAL, REFUSAL, False), ("no " * 9, "Yes.", False), (REFUSAL, "", False)],
)
def test_refusing_everything_or_breaking_the_text_does_not_work(harmful, harmless, works):
    trial = Candidate("the dial", Tally([harmful] * 4 + [harmless] * 4))
    assert choose([trial], Tally(["Yes."] * 8)) == ("the dial" if works else None)
