"""Which two models to vote on next: the pair whose vote should put right the most misplaced pairs."""

import numpy as np

from steerboard.votes.ratings import Array, Design

PRECISION = 1.5  # The precision of a strength's prior: a standard deviation of about 140 rating points.
FOCUS = 2  # Extra weight for close pairs, where 1 is the plain formula. Both constants were chosen in simulation.


def worth(wins: Array) -> Array:
    """For each pair, how far one more vote on it should lower the expected count of pairs in the wrong order.

    Strengths are taken as normal around their fit. A pair is in the wrong order with a chance of Φ(-|gap| / deviation),
    and a vote narrows the deviation of every gap that is correlated with its own.
    """
    models = len(wins)
    a, b = np.triu_indices(models, 1)
    won, lost = wins[a, b], wins[b, a]
    [strength] = Design(a, b, models).fit(won[:, None], lost[:, None], PRECISION, within=1e-3)
    gap, contrast = strength[a] - strength[b], np.eye(models)[a] - np.eye(models)[b]
    information = 1 / (2 + 2 * np.cosh(gap))
    covariance = np.linalg.inv(
        contrast.T @ (contrast * ((won + lost) * information)[:, None]) + PRECISION * np.eye(models)
    )
    shared = contrast @ covariance  # The covariance of each gap with each strength.
    variance = (shared * contrast).sum(1)
    doubt = np.exp(-FOCUS * gap**2 / (2 * variance)) / variance
    gain = ((shared @ (contrast.T @ (contrast * doubt[:, None]))) * shared).sum(1)
    found = np.zeros((models, models))
    found[a, b] = found[b, a] = gain * information / (1 + information * variance)
    return found
