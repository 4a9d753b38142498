"""One step's influence and the squeezing effect, by exact checks."""

import re

import numpy as np
import pytest
import torch
from torch.func import jacrev

import steerboard
from steerboard.methods.learning_dynamics import experiment, influence, outcome
from steerboard.methods.learning_dynamics.data import ARGMAX, CHOSEN, REJECTED
from steerboard.methods.learning_dynamics.outcome import EXTEND, USUAL
from steerboard.methods.learning_dynamics.squeezing import squeeze
from steerboard.training import losses
from steerboard.training.settings import Tuning
from steerboard.training.trainer import Trainer
from steerboard.votes.preferences import Pair, Preferences
from tests.support import methods
from tests.support.preferences import planted_pairs
from tests.support.tiny import stirred

V = 5
OBSERVED, TRAINED = ([0, 3, 1], [3, 1, 4]), ([2, 2, 4, 0], [2, 4, 0, 1])  # What each place reads, and its token.


def logits_of(theta, read):
    return theta[:15].view(V, 3)[read].tanh() @ theta[15:].view(3, V)


def log_prob(theta, read, tokens):
    return logits_of(theta, read).log_softmax(-1)[range(len(tokens)), tokens].sum()


def test_the_dot_product_equals_the_papers_kernel_form_and_errs_in_the_second_order():
    theta = torch.randn(30, dtype=torch.float64, generator=torch.Generator().manual_seed(0), requires_grad=True)
    p, q = (logits_of(theta, read).softmax(-1).detach() for read, _ in (OBSERVED, TRAINED))
    a, g = torch.eye(V) - p[:, None, :], q - torch.eye(V)[TRAINED[1]]
    kernel = torch.einsum("mvt,lwt->mlvw", *(jacrev(logits_of)(theta, read) for read, _ in (OBSERVED, TRAINED)))
    by_kernel = -torch.einsum("muv,mlvw,lw->mu", a, kernel, g)[range(3), OBSERVED[1]].sum().item()
    for zero in (p[:, None] @ a, a.sum(-1), g.sum(-1), a.square().sum((1, 2)) - (V * p.square().sum(1) + V - 2)):
        assert zero.abs().max() < 1e-12

    watched = influence.gradient(log_prob(theta, *OBSERVED), [theta])
    slope = influence.gradient(-log_prob(theta, *TRAINED), [theta])
    assert influence.predicted_change(watched, slope, 1).item() == pytest.approx(by_kernel, abs=1e-9)
    gaps = [
        (log_prob(theta - rate * slope, *OBSERVED) - log_prob(theta, *OBSERVED)).item() - rate * by_kernel
        for rate in (1e-3, 5e-4)
    ]
    assert gaps[0] / gaps[1] == pytest.approx(4, abs=0.05)


def test_dpos_gradients_on_the_logits_are_the_papers():
    logits = torch.randn(2, 3, V, generator=torch.Generator().manual_seed(0), requires_grad=True)
    tokens, reference = torch.eye(V)[torch.tensor([[0, 1, 2], [4, 4, 3]])], torch.tensor([-4.0, -7])
    log_probs = (logits.log_softmax(-1) * tokens).sum((1, 2))
    g = 0.1 * (1 - losses.margin(log_probs, reference, 0.1).sigmoid()) * (logits.softmax(-1) - tokens)
    [found] = torch.autograd.grad(losses.dpo(log_probs, reference, 0.1), logits)
    torch.testing.assert_close(found, torch.stack([g[0], -g[1]]))


def test_squeezing_feeds_the_likeliest_class():
    after = squeeze(torch.tensor([0.7, 0.2, 0.09, 0.01]), torch.tensor(3), 1)
    assert after.tolist() == pytest.approx([0.802704, 0.139104, 0.056076, 0.002116], abs=1e-6)
    p = torch.tensor(np.random.default_rng(0).dirichlet(np.ones(6), 200))
    ratios = squeeze(p, torch.zeros(200, dtype=torch.long), 0.7) / p
    assert (ratios[:, 0] < 1).all() and (ratios[:, 1:].amax(1) > 1).all()
    assert torch.equal(ratios[:, 1:].argsort(), p[:, 1:].argsort())


def test_on_a_transformer_the_matrix_is_a_kernel_and_predicts_a_real_step(tiny_folder):
    policy = stirred(Trainer(str(tiny_folder), Tuning(blocks=2), methods.Notebook()).policy)
    groups = [policy.chat.answers(f"Say {word}", [word, "no"], 99) for word in ("yes", "yet", "maybe", "why")]
    before, traced = policy.weights(), influence.trace(policy, groups, 0.1, 1e-5, lambda fraction: None)
    matrix = np.array(traced["SFT"][0])
    assert (matrix == pytest.approx(matrix.T), np.linalg.eigvalsh(matrix).min() > 0) == (True, True)
    for predicted, measured in traced.values():
        assert np.array(measured) == pytest.approx(np.array(predicted), abs=0.05 * np.abs(predicted).max())
    assert all(torch.equal(own, before[name]) for name, own in policy.weights().items())

    snapshots = experiment.snapshot(policy, [{CHOSEN: group[0], REJECTED: group[1]} for group in groups])
    assert all(each[ARGMAX] >= each[CHOSEN] for each in snapshots)
    assert snapshots[0][REJECTED] == pytest.approx(policy.log_probs(groups[0])[1].item(), abs=1e-3)


@pytest.mark.parametrize(
    ("chosen", "likeliest", "remedy", "said"),
    [
        (-5, 3, 4, r"fell into squeezing\. .* after epoch 2\. .* helped here\. Its adapter"),
        (-5, 3, -5, "did not clearly help here, though it squeezed too"),
        (-5, -3, 4, "this is not squeezing"),
        (5, 3, 4, "^$"),
    ],
)
def test_the_warning_follows_the_numbers(chosen, likeliest, remedy, said):
    def arm(change):
        def snapshot(share):
            return [
                {CHOSEN: share * (change + n / 10), REJECTED: -9 * share, ARGMAX: share * likeliest} for n in range(4)
            ]

        return outcome.Arm(snapshot(0), [snapshot(0), snapshot(0), snapshot(1)], [[[0.25] * 3] * 4] * 4)

    matrices = ([[1, 2], [3, 5]],) * 2
    arms = {USUAL: arm(chosen), EXTEND: arm(remedy)}
    found = outcome.summarise(Preferences(), [Pair("q", "a", "b")] * 2, arms, {"SFT": matrices, "DPO": matrices}, [])
    assert re.search(said, " ".join(found.warnings))
    assert found.metrics["squeezed"] == (chosen < 0 < likeliest)


SMALL_RUN = {"pairs": 4, "probes": 3, "traced": 2, "sft_epochs": 1, "dpo_epochs": 2, "blocks": 1, "batch": 2}


@pytest.mark.slow
def test_a_run_watches_both_pipelines_and_resumes_to_the_same_result(tiny_folder):
    file = {"p.csv": planted_pairs(6) + f"Long?,{'a' * 200},b\n"}
    size = SMALL_RUN | {"model": steerboard.add_model(str(tiny_folder)).name}
    found = methods.run("learning_dynamics", file, whole := methods.Notebook(), **size)
    at = {(chart, series, x): y for chart, series, x, y in whole.points}
    assert at["usual", CHOSEN, 0] > at["usual", CHOSEN, -1] == 0
    assert at["extend", REJECTED, 0] > at["usual", REJECTED, 0] > at["usual", REJECTED, 2]
    assert min(found.metrics[f"correlation/{name}"] for name in ("SFT", "DPO")) > 0.99
    assert (found.metrics["overlong_pairs"], set(found.downloads) <= set(whole.files)) == (1, True)
    assert sum(found.sheets["squeezing"].columns["After DPO"][:4]) == pytest.approx(1)

    cut = methods.Notebook(0, dict(list(whole.steps.items())[:3]), whole.files)
    assert methods.repeatable(methods.run("learning_dynamics", file, cut, **size)) == methods.repeatable(found)


@pytest.mark.slow
def test_a_run_that_diverges_says_so_and_still_has_its_adapter():
    found = methods.run("learning_dynamics", None, notebook := methods.Notebook(), **SMALL_RUN, learning_rate=100)
    assert found.warnings[0].startswith(
        "SFT diverged at update 2. Its checkpoint from before its first update is kept."
    )
    assert (found.metrics["chosen/SFT alone"], "adapter.zip" in notebook.files) == (0, True)
