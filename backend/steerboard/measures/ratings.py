"""Bradley-Terry ratings on the Arena's scale: they centre on 1000, and 400 points are odds of 10 to 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CENTRE, SCALE = 1000, 400 / np.log(10)
MOST_STEPS, LONGEST_STEP, CLOSE_ENOUGH = 200, 2.0, 1e-10


def bradley_terry(wins: Array, penalty: float = 0) -> Array:
    """By maximum likelihood. wins[..., a, b] counts a's wins over b, a tie being half; leading axes are fitted apart.

    An unbeaten model, or groups that never met, need a `penalty` on the squared strengths.
    """
    games, identity = wins + wins.swapaxes(-1, -2), np.eye(wins.shape[-1])
    strength = np.zeros(wins.shape[:-1])
    for _ in range(MOST_STEPS):
        chance = 1 / (1 + np.exp(strength[..., None, :] - strength[..., None]))
        gradient = (wins - games * chance).sum(-1) - penalty * strength
        variance = games * chance * (1 - chance)
        curvature = identity * (variance.sum(-1, keepdims=True) + penalty) - variance
        # Adding 1 to every entry pins the mean, which the likelihood leaves free.
        step = np.linalg.solve(curvature + 1, gradient[..., None])[..., 0]
        longest = np.abs(step).max(-1, keepdims=True)
        strength += step / np.maximum(longest / LONGEST_STEP, 1)
        if longest.max() < CLOSE_ENOUGH:
            break
    return CENTRE + SCALE * strength


def groups(games: Array) -> list[list[int]]:
    """The models that have met, directly or through others."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(games > 0, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


def shared_ranks(lower: Array, upper: Array) -> Array:
    """One more than the number of models that are clearly better."""
    return 1 + (lower[None, :] > upper[:, None]).sum(1)
