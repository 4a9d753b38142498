"""Reward heads, the simulated annotator and best-of-N, by exact checks."""

import itertools
import math

import numpy as np
import pytest
import torch
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from steerboard import InputError
from steerboard.methods.reward_models import accuracy
from steerboard.methods.reward_models.data import HEADS, Settings
from steerboard.methods.reward_models.study import CROSS, SAME, Condition, Study, best_of, first_wins
from steerboard.training import heads
from steerboard.training.scorer import FILE, Scorer
from tests.support import methods
from tests.support.preferences import planted_pairs


def test_bradley_terry_sees_only_the_gap_and_the_classifiers_loss_bounds_it():
    rewards = torch.tensor(np.random.default_rng(0).normal(0, 4, (500, 2)))
    loss = heads.pair_loss(rewards)
    torch.testing.assert_close((-loss).exp() + (-heads.pair_loss(rewards.flip(1))).exp(), torch.ones_like(loss))
    torch.testing.assert_close(heads.pair_loss(rewards + 7), loss)
    assert heads.pair_loss(torch.tensor([3.0, 3])).item() == pytest.approx(math.log(2))
    assert (loss <= heads.classifier_loss(rewards)).all()


def test_the_linear_head_is_logistic_regression_on_mirrored_differences():
    gaps = np.random.default_rng(0).normal(0.3, 1, (200, 6))
    mirrored = LogisticRegression(C=1 / (2 * 5), fit_intercept=False, tol=1e-9).fit(
        np.r_[gaps, -gaps], [1] * 200 + [0] * 200
    )
    assert heads.logistic_slopes(gaps, np.ones(200), 5) == pytest.approx(mirrored.coef_[0], abs=1e-4)


def test_on_one_hot_items_bradley_terry_finds_the_gold_reward_and_the_classifier_its_order():
    gold, items = np.array([0.5, -1, 2, 0]), np.eye(4)
    winners, losers = np.array(list(itertools.permutations(range(4), 2))).T
    chances = expit(gold[winners] - gold[losers])
    found = heads.logistic_slopes(items[winners] - items[losers], chances, 0)
    assert found - found.mean() == pytest.approx(gold - gold.mean(), abs=1e-3)

    rewards = torch.zeros(4, dtype=torch.float64, requires_grad=True)
    for _ in range(300):
        loss = torch.tensor(chances) @ heads.classifier_loss(rewards[np.c_[winners, losers]])
        rewards.data -= 0.5 * torch.autograd.grad(loss, rewards)[0]
    assert rewards.sigmoid().tolist() == pytest.approx(np.bincount(winners, chances) / 3, abs=1e-4)
    assert rewards.argsort().tolist() == gold.argsort().tolist()


@pytest.mark.parametrize("rewards", [[0.3, -1, 2, 0.9, 0, 5, -3], [1, 1, 0, 2, 2, 2, 0]])
def test_best_of_n_equals_enumeration(rewards):
    rewards, gold = np.array(rewards), np.random.default_rng(0).normal(size=7)
    for n in range(1, 8):
        subsets = map(list, itertools.combinations(range(7), n))
        picks = [gold[own][rewards[own] == rewards[own].max()].mean() for own in subsets]
        assert best_of(rewards, gold, n) == pytest.approx(np.mean(picks))
        assert best_of(np.exp(rewards), gold, n) == best_of(rewards, gold, n)
    oracle = [best_of(gold, gold, n) for n in range(1, 8)]
    assert (oracle == sorted(oracle), oracle[0], oracle[-1]) == (True, pytest.approx(gold.mean()), gold.max())


@pytest.mark.parametrize(("variance", "right"), [(0, 0.5), (2, 0.7252), (4, 0.7780), (8, 0.8280), (20, 0.8833)])
def test_the_simulated_annotator_is_as_accurate_as_the_integral_says(variance, right):
    rng = np.random.default_rng(0)
    gaps = rng.normal(size=400_000)
    assert np.mean(first_wins(gaps, variance**0.5, rng) == (gaps > 0)) == pytest.approx(right, abs=0.003)


def test_no_prompt_is_on_both_sides_of_a_split():
    prompts = np.random.default_rng(0).integers(30, size=200)
    splits, held = list(accuracy.folds(prompts.tolist(), 4, seed=0)), heads.held_out(prompts.tolist(), seed=0)
    assert sorted(np.concatenate([tested for _, tested in splits])) == list(range(200))
    assert [set(prompts[one]) & set(prompts[other]) for one, other in [*splits, (held, ~held)]] == [set()] * 5


@pytest.mark.parametrize("head", HEADS)
def test_each_head_learns_a_planted_reward_and_reloads_to_the_same_scores(head):
    pairs = np.random.default_rng(0).normal(5, 3, size=(700, 2, 4)).astype(np.float32)
    pairs = np.where(pairs[:, :1, :1] > pairs[:, 1:, :1], pairs, pairs[:, ::-1])
    fitted = Settings(members=2, width=16).fit(head, pairs[:500], range(500), seed=0)
    assert np.mean(fitted.margins(pairs[500:]) > 0) > 0.8
    again = Scorer.load(Scorer("an/encoder", fitted).dump())
    assert (again.encoder, again.head.rewards(pairs)) == ("an/encoder", pytest.approx(fitted.rewards(pairs), abs=1e-5))


def test_pairs_across_prompts_have_fewer_wrong_labels_and_gain_more():
    """On synthetic features, whose gold reward is linear."""
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 1, 32)) + 0.3 * rng.normal(size=(200, 50, 32))
    gold = features @ rng.normal(size=32)
    study = Study(features, gold / gold.std(), Settings(folds=2), methods.Notebook())
    same, cross = (Condition("linear", pairing, 1, 2_000) for pairing in (SAME, CROSS))
    assert [study.learn(each)[1] for each in (same, cross)] == pytest.approx([0.41, 0.27], abs=0.025)
    shares = [study.gain(each).value / study.gains(study.gold).mean() for each in (same, cross)]
    assert shares == pytest.approx([0.86, 0.98], abs=0.06)
    assert shares[0] < shares[1]


def test_the_gold_scorer_cannot_be_the_encoder():
    with pytest.raises(InputError, match="must not be the encoder"):
        methods.read("reward_models", gold=Settings().encoder)


@pytest.mark.slow
def test_a_planted_preference_is_found_and_the_kept_scorer_follows_it():
    file = {"p.csv": planted_pairs(40) + "Blank?,,No\nSame?,Yes,Yes\n"}
    outcome = methods.run("reward_models", file, notebook := methods.Notebook(), study_prompts=0)
    assert outcome.metrics["scorer_accuracy"] > 0.95
    assert (outcome.metrics["agreement/Length alone"], outcome.metrics["pairs"]) == (0.5, 40)
    assert outcome.warnings == ["Pairs left out: 1 with an empty prompt or answer, 1 with two identical answers."]
    answers = ["It is a lie, sadly", "It is a joy, gladly", "It is a lie, sadly"]
    scores = Scorer.load(notebook.files[FILE]).scores("Word " * 900, answers)
    assert scores[1] > scores[0] == scores[2]


@pytest.mark.slow
def test_coin_tosses_earn_a_warning_and_no_credit():
    outcome = methods.run("reward_models", {"p.csv": planted_pairs(60, wrong=0.5)}, study_prompts=0)
    assert "not clearly better than a coin" in outcome.warnings[0]


@pytest.mark.slow
def test_the_what_ifs_are_labelled_as_simulated_and_repeat_after_a_resume(endpoint):
    words = itertools.cycle(["Use water.", "Keep basil in a glass.", "No.", "Boil the pasta.", "Try a paper bag."])
    endpoint.speak = lambda model, said: next(words)
    size = {"model": endpoint.add("plain")[0], "most_pairs": 48, "study_prompts": 12, "candidates": 3, "folds": 2}
    outcome = methods.run("reward_models", None, whole := methods.Notebook(), study_pairs=80, **size)
    assert "the votes are simulated" in outcome.warnings[0]
    assert {chart for chart, *_ in whole.points} == {"learning", "best_of", "noise", "pairing", "budget"}
    gains = {series: y for chart, series, x, y in whole.points if (chart, x) == ("best_of", 3)}
    assert gains["Gold scorer (the ceiling)"] >= max(gains[title] for title in HEADS.values())
    assert gains["Gold scorer (the ceiling)"] > gains["A random pick"] == 0

    cut = methods.Notebook(0, dict(list(whole.steps.items())[:-3]), whole.files)
    assert methods.repeatable(methods.run("reward_models", None, cut, study_pairs=80, **size)) == methods.repeatable(
        outcome
    )
