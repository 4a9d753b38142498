"""Bradley-Terry ratings on the Arena's scale: they centre on 1000, and 400 points are odds of 10 to 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
CENTRE, SCALE = 1000, 400 / np.log(10)
MOST_STEPS, LONGEST_STEP = 200, 2.0


class Design:
    """Rows that set model a against model b: logit P(a wins) = strength[a] - strength[b] + styles · effects."""

    def __init__(self, a: Array, b: Array, models: int, styles: Array | None = None) -> None:
        from scipy.sparse import csr_array

        def sparse(values: Array, columns: Array, width: int) -> Any:
            starts = np.arange(len(a) + 1) * (values.size // len(a))
            return csr_array((values.ravel(), columns.ravel(), starts), (len(a), width))

        styles = np.zeros((len(a), 0)) if styles is None else styles
        self.models, self.size = models, models + styles.shape[1]
        columns = np.c_[a, b, np.tile(np.arange(models, self.size), (len(a), 1))]
        values = np.c_[np.ones(len(a)), -np.ones(len(a)), styles]
        self._rows = sparse(values, columns, self.size)
        cells = columns[:, :, None] * self.size + columns[:, None]
        self._products = sparse(values[:, :, None] * values[:, None], cells, self.size**2).T

    def fit(
        self, won: Array, lost: Array, penalty: float | Array = 0, start: Array | None = None, within: float = 1e-10
    ) -> Array:
        """Strengths, then effects, by Newton's method. `won` and `lost` are [rows, fits], and this is [fits, size]."""
        found = np.zeros((won.shape[1], self.size)) + (0 if start is None else start)
        fixed = np.diag(penalty * np.ones(self.size))
        fixed[: self.models, : self.models] += 1  # It pins the mean, which the likelihood leaves free.
        games, moving = won + lost, np.arange(len(found))
        for _ in range(MOST_STEPS):
            probability = (1 + np.tanh(self._rows @ found[moving].T / 2)) / 2
            expected = games * probability
            gradient = (self._rows.T @ (won - expected)).T - penalty * found[moving]
            curvature = (self._products @ (expected * (1 - probability))).T.reshape(-1, self.size, self.size) + fixed
            step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
            longest = np.abs(step).max(1)
            found[moving] += step / np.maximum(longest / LONGEST_STEP, 1)[:, None]
            if not (far := longest > within).any():
                break
            if not far.all():
                moving, won, games = moving[far], won[:, far], games[:, far]
        return found


def bradley_terry(wins: Array, penalty: float = 0) -> Array:
    """Ratings by maximum likelihood. wins[..., a, b] counts a's wins over b, a tie being half.

    Leading axes are fitted apart. An unbeaten model, or groups that never met, need an L2 `penalty`.
    """
    models = wins.shape[-1]
    (a, b), each = np.triu_indices(models, 1), wins.reshape(-1, models, models)
    strengths = Design(a, b, models).fit(each[:, a, b].T, each[:, b, a].T, penalty)
    return CENTRE + SCALE * strengths.reshape(wins.shape[:-1])


def groups(games: Array) -> list[list[int]]:
    """The groups of models that have met, directly or through others."""
    from scipy.sparse.csgraph import connected_components

    count, labels = connected_components(games > 0, directed=False)
    return [np.flatnonzero(labels == label).tolist() for label in range(count)]


def bounded(wins: Array) -> bool:
    """Whether the likelihood has a maximum: no model, and no set of them, is unbeaten by the rest."""
    from scipy.sparse.csgraph import connected_components

    return bool(connected_components(wins > 0, connection="strong")[0] == 1)


def shared_ranks(lower: Array, upper: Array) -> Array:
    """Each model's rank: one more than the number of models whose interval lies above its own."""
    return 1 + (lower[None, :] > upper[:, None]).sum(1)
