"""Robust training: the brief's exact checks, and a whole run."""

import copy

import numpy as np
import pytest
import torch
from scipy.optimize import minimize_scalar

from steerboard.core.errors import InputError
from steerboard.methods.sr_wdro import outcome
from steerboard.methods.sr_wdro.experiment import RECIPES, Study
from steerboard.methods.sr_wdro.learner import Learner
from steerboard.methods.sr_wdro.perturbation import Ball
from steerboard.methods.sr_wdro.reweighting import worst_weights
from tests.support import methods
from tests.support.defence import noise_table, pictures, zipped

NAME, LOSSES = "sr_wdro", np.random.default_rng(0).exponential(size=128)


def test_the_briefs_worked_weights():
    assert worst_weights(np.array([0.0, 1]), 0.1)[1] == pytest.approx(0.712879, abs=1e-6)
    assert worst_weights(np.arange(1.0, 5), 0.1) == pytest.approx([0.135484, 0.175980, 0.251004, 0.437532], abs=1e-6)
    assert worst_weights(LOSSES, 0).tolist() == worst_weights(np.ones(128), 0.1).tolist() == [1 / 128] * 128


@pytest.mark.parametrize("gamma", [1e-6, 0.1, 2])
@pytest.mark.parametrize("losses", [LOSSES, LOSSES**9, LOSSES[:2], np.eye(50)[0], 1 - np.eye(50)[0]], ids=range(5))
def test_the_weights_meet_the_limit_and_the_dual(losses, gamma):
    weights = worst_weights(losses, gamma)
    assert (weights.sum(), -np.log(len(losses) * weights).mean()) == pytest.approx((1, gamma), rel=1e-6)
    assert weights.min() > 0 and (np.diff(weights[np.argsort(losses)]) >= 0).all()
    assert worst_weights(3 * losses[::-1] + 7, gamma)[::-1] == pytest.approx(weights, rel=1e-5)

    def dual(log):
        return losses.max() + np.exp(log) - np.exp(np.log(np.exp(log) + (losses.max() - losses)).mean() - gamma)

    least = minimize_scalar(dual, bounds=(-200, 40), options={"xatol": 1e-9}).fun
    assert losses.mean() < weights @ losses == pytest.approx(least, rel=1e-5)


def test_a_small_gamma_adds_a_share_of_the_deviation():
    gains = [worst_weights(LOSSES, gamma) @ LOSSES - LOSSES.mean() for gamma in (1e-8, 0.05, 0.1)]
    assert sorted(gains) == gains and gains[0] == pytest.approx(2e-8**0.5 * LOSSES.std(), rel=1e-3)


@pytest.mark.slow
def test_the_root_equals_a_cone_solver():
    from tests.support.cone import cone_solver

    assert worst_weights(LOSSES, 0.1) == pytest.approx(cone_solver(128, 0.1)(LOSSES), abs=1e-4)


def test_pgd_reaches_a_linear_models_worst_margin_and_a_soft_pull_goes_beyond():
    weights, inputs = torch.tensor([1.0, -2, 0.5, 9]), torch.full((3, 4), 0.5)
    ball = Ball(0.1, torch.tensor([True, True, True, False]), (0, 1))
    hard, soft = (ball.climb(lambda at: -at @ weights, inputs, 10, torch.Generator(), pull) for pull in (1, 0.5))
    torch.testing.assert_close(hard @ weights, inputs @ weights - 0.1 * 3.5)
    assert (soft - inputs)[:, :3].abs().min() > 0.11 and soft[:, 3].eq(0.5).all()


def test_with_no_gamma_it_is_pgd_and_with_no_epsilon_ordinary_training():
    def trained(arm, epsilon=0.1, **changes):
        data, settings = methods.read(NAME, {"rows.csv": noise_table()}, training_epochs=1, **changes)
        study = Study(data, settings, methods.Notebook())
        ball, classifier = Ball(epsilon, study.ball.movable, study.ball.limits), copy.deepcopy(study.start)
        assert Learner(classifier, RECIPES[arm], ball, settings, 0.03, 0).epoch(*study.training)
        return torch.nn.utils.parameters_to_vector(classifier.parameters())

    pgd = trained(outcome.PGD)
    assert torch.equal(trained(outcome.OWN, gamma=0), pgd) and not torch.equal(trained(outcome.OWN), pgd)
    assert torch.equal(trained(outcome.OWN, 0, gamma=0), trained(outcome.ORDINARY))


def test_an_epsilon_that_greys_out_an_image_is_refused():
    with pytest.raises(InputError, match="plain grey"):
        methods.read(NAME, {"a.zip": zipped(pictures())}, epsilon=0.5)


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["cross-entropy", "TRADES"])
def test_robust_training_drops_features_that_an_attack_can_turn(loss):
    rng, signs = np.random.default_rng(0), np.arange(600) % 2 * 2 - 1
    sturdy, frail = signs * rng.choice([1, -1], 600, p=[0.9, 0.1]), rng.normal(0.4 * signs, 1, (40, 600))
    rows = np.vstack([signs, sturdy, frail]).T.round(3).astype(str)
    table = {"rows.csv": "\n".join(map(",".join, [["label", *(f"x{n}" for n in range(41))], *rows]))}
    found = methods.run(NAME, table, epsilon=0.6, training_epochs=15, attack_steps=3, loss=loss, gamma=0.01).metrics
    assert found[f"robust_accuracy/{outcome.OWN}"] > found[f"robust_accuracy/{outcome.ORDINARY}"] + 0.15
    assert found[f"clean_accuracy/{outcome.ORDINARY}"] > 0.95
