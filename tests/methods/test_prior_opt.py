"""The label-only audit: the brief's exact checks, and whole runs."""

import io
import math
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import poch

from steerboard.core.errors import InputError
from steerboard.methods.prior_opt import outcome, search, whitebox
from steerboard.methods.prior_opt.outcome import CHANGES, CLASSIFIER, median
from steerboard.methods.prior_opt.rays import Goal, Oracle, unit
from steerboard.training.classifiers.networks import Classifier
from tests.support import methods
from tests.support.defence import noise_table, pictures, zipped

NAME, MARGIN = "prior_opt", 2.0
WEIGHTS = torch.randn(30, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
GOAL = Goal(torch.zeros(30, dtype=torch.float64), 0, torch.ones(30, dtype=torch.bool))


def linear(inputs):
    return torch.stack([inputs @ WEIGHTS + MARGIN, torch.zeros(len(inputs))], 1)


def searched(estimator, surrogates=(), logits=linear, budget=700):
    walk = search.Search(oracle := Oracle(logits, GOAL, budget), 200, 1e-3, 0)
    walk.start()
    walk.descend(estimator, [partial(whitebox.prior, own, GOAL) for own in surrogates])
    return oracle


def test_a_linear_classifiers_radius_and_prior_are_the_closed_form():
    theta = unit(torch.linspace(-1, 1, 30) - WEIGHTS)
    radius = Oracle(linear, GOAL).radius(theta, 1, 1e-9)
    assert radius == pytest.approx(MARGIN / -(WEIGHTS @ theta))
    torch.testing.assert_close(whitebox.prior(linear, GOAL, theta, radius), unit(WEIGHTS - (WEIGHTS @ theta) * theta))


@pytest.mark.parametrize("estimator", [search.from_signs, search.from_slopes])
@pytest.mark.parametrize("budget", [101, 700])
def test_queries_are_exact_and_the_change_falls_towards_the_true_minimum(estimator, budget):
    asked = []
    oracle = searched(estimator, [linear], lambda inputs: asked.append(len(inputs)) or linear(inputs), budget)
    lengths, least = [length for _, length in oracle.history], MARGIN / WEIGHTS.norm()
    assert 0.9 * budget < oracle.queries == sum(asked) <= budget
    assert lengths == sorted(lengths, reverse=True) and linear(oracle.best[None]).argmax() == 1
    assert (
        least
        <= oracle.best.norm()
        == lengths[-1]
        < least * (10 if budget == 101 else 2 if estimator is search.from_signs else 1.1)
    )


def test_with_no_prior_it_is_sign_opt_and_a_constant_classifier_ends_the_search():
    def constant(inputs):
        return linear(0 * inputs)

    assert searched(search.from_signs, [constant]).history == searched(search.from_signs).history
    assert searched(search.from_slopes, logits=constant).distortion == math.inf


def test_the_estimators_have_the_briefs_expected_cosines():
    dimensions, probes, alike, rng = 256, 20, 0.3, torch.Generator().manual_seed(0)
    true, other = torch.eye(dimensions, dtype=torch.float64)[:2]
    prior = alike * true + (1 - alike**2) ** 0.5 * other

    def cosines(estimator, priors):
        bases = (search.basis_of(priors, probes, dimensions, rng) for _ in range(1_000))
        found = (estimator(own, len(priors), lambda rows: (rows @ true).sign(), true.dot) for own in bases)
        return np.array([unit(own) @ true for own in found])

    plain = cosines(search.from_signs, [])
    measured = plain.mean(), (plain**2).mean(), cosines(search.from_signs, [prior]).mean()
    assert (*measured, (cosines(search.from_slopes, [prior]) ** 2).mean()) == pytest.approx(
        (0.2232, 0.0512, 0.2698, 0.1345), abs=0.004
    )
    assert probes**0.5 / (math.pi**0.5 * poch(dimensions / 2, 0.5)) == pytest.approx(plain.mean(), abs=0.004)


def test_a_medians_interval_lies_between_order_statistics():
    assert (median("", range(1, 21)).interval, median("", range(5)).interval) == ((6, 15), None)
    assert median("", [1, math.inf, math.inf]).value is None


def test_what_cannot_be_audited_is_refused():
    with pytest.raises(InputError, match="40 examples to train one"):
        methods.read(NAME, {"rows.csv": noise_table(30)})
    with pytest.raises(InputError, match="a, b, c"):
        methods.read(NAME, {"rows.csv": noise_table()}, target="d")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target"), [({"a.zip": zipped(pictures())}, ""), ({"a.csv": noise_table()}, "b")], ids=["images", "aimed"]
)
def test_each_saved_change_is_valid_and_flips_the_saved_classifier(file, target):
    sizes = {"audited": 6, "queries": 300, "training_epochs": 20, "side": 8, "surrogates": 1, "target": target}
    found = methods.run(NAME, file, notebook := methods.Notebook(), **sizes)
    classifier, changes = Classifier.load(notebook.files[CLASSIFIER]), np.load(io.BytesIO(notebook.files[CHANGES]))
    examples, (low, high) = found.sheets["examples"].columns, classifier.blueprint.limits
    answers = [classifier.logits(torch.from_numpy(own[None])).argmax() for own in changes["changed"]]
    assert [classifier.blueprint.classes[own] for own in answers] == examples["Flipped to"]
    assert all(
        old != new == (target or new) for old, new in zip(examples["Class"], examples["Flipped to"], strict=True)
    )
    lengths = np.linalg.norm((changes["changed"] - changes["original"]).reshape(6, -1), axis=1)
    assert lengths == pytest.approx(examples[outcome.OWN], abs=1e-3)
    assert low <= changes["changed"].min() <= changes["changed"].max() <= high
