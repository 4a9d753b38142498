from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import gaussian_kde

from steerboard.methods import pald

RANDOM = np.random.default_rng(0)
LEVELS = [RANDOM.normal(level, 0.25, 40) for level in np.linspace(0, 1, 6)]


@pytest.mark.parametrize("score", [-0.3, 0.2, 0.9])
def test_a_level_density_is_scipys(score):
    assert pald.level_density(score, LEVELS[1]) == pytest.approx(gaussian_kde(LEVELS[1]).logpdf(score)[0])


def test_identical_levels_leave_the_prior():
    prior = pald.share_prior(0.1)
    assert prior.sum() == pytest.approx(1)
    assert pald.share_posterior(0.4, [LEVELS[0]] * 3, prior) == pytest.approx(prior)


def test_the_posterior_ignores_the_scores_units():
    prior, rescaled = pald.share_prior(0), [3 * known + 7 for known in LEVELS]
    assert pald.share_posterior(3 * 0.4 + 7, rescaled, prior) == pytest.approx(pald.share_posterior(0.4, LEVELS, prior))


def test_a_score_far_from_every_level_still_has_a_posterior():
    assert pald.share_posterior(500, LEVELS, pald.share_prior(0.1)).sum() == pytest.approx(1)


def test_intervals_cover_shares_drawn_from_the_model():
    random, prior, covered = np.random.default_rng(1), pald.share_prior(0), []
    densities = [gaussian_kde(known) for known in LEVELS]
    for share in random.choice(pald.GRID, 1500, p=prior):
        level = int(share * 5 + random.random())  # One of the two levels beside it, the nearer more often.
        score = densities[level].resample(1, random).item()
        low, high = pald.shortest_interval(pald.share_posterior(score, LEVELS, prior))
        covered.append(low <= share <= high)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.02)


def test_smoothing_equals_summing_over_every_labelling():
    evidence, switch = np.array([2.0, -1.0, 0.3, 4.0, -3.0, 0.0]), 0.2
    labellings = np.array(list(product([0, 1], repeat=len(evidence))))
    chances = [np.prod([switch if a != b else 1 - switch for a, b in pairwise(row)]) for row in labellings]
    weights = np.exp(labellings @ evidence) * chances
    expected = np.log(weights @ labellings) - np.log(weights @ (1 - labellings))
    assert pald.smooth_over_runs(evidence, switch) == pytest.approx(expected)


def test_run_evidence_is_the_mean_over_every_run():
    evidence = np.array([2.0, -1.0, 0.3, 4.0])
    runs = [np.exp(evidence[start:end].sum()) for start in range(4) for end in range(start + 1, 5)]
    assert pald.run_evidence(evidence) == pytest.approx(np.log(np.mean(runs)))
