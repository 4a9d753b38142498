"""PiCO: reviewers' weights w are learned so that they agree with the scores G that they produce."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from steerboard.votes.ratings import Array

STEPS, RATE, STEPS_AT_A_RATE = 30, 0.1, 10
# Pearson's r says little about three points, and with three judges the pair of any two has one reviewer left.
FEWEST_PEERS = 4
TINY = 1e-12
NEARLY_NOTHING = 1e-6  # A dropped judge's weight. It still decides for a model that no other has reviewed.


@dataclass
class Round:
    """The scores and weights after a round of elimination, for each resample, averaged over the random starts."""

    scores: Array
    weights: Array


def scores(points: Array, counts: Array, w: Array) -> Array:
    """G, the weighted win rate. The paper's unweighted divisor marks down a model that the best judges skipped."""
    return (np.matvec(points, w) + TINY / 2) / (np.matvec(counts, w) + TINY)


def inconsistency(points: Array, counts: Array, seats: Array, w: Array, kept: Array) -> tuple[Array, Array]:
    """1 - Pearson(w, G) over the reviewers that are kept, and its gradient in w, through both."""
    points, counts = points[..., seats, :], counts[..., seats, :]
    g = scores(points, counts, w)
    x, y = ((each - _mean(each, kept)) * kept for each in (w, g))
    xx, xy, yy = (np.vecdot(*pair)[..., None] for pair in ((x, x), (x, y), (y, y)))
    norm = np.sqrt(xx * yy + TINY)
    by_w, by_g = (y - xy * yy * x / norm**2) / norm, (x - xy * xx * y / norm**2) / norm
    by_g = by_g / (np.matvec(counts, w) + TINY)
    return 1 - (xy / norm)[..., 0], -(by_w + np.vecmat(by_g, points) - np.vecmat(by_g * g, counts))


def eliminations(peers: int, share: float) -> int:
    return max(0, min(math.floor(share * peers + 0.5), peers - FEWEST_PEERS))


def pico(
    points: Array,
    counts: Array,
    seats: Array,
    *,
    eliminated: float,
    starts: int,
    seed: int,
    report: Callable[[int, int, float], None] = lambda dropped, step, loss: None,
) -> list[Round]:
    """The ranking before any elimination, and after each. `points` and `counts` are [resamples, models, judges].

    A judge that is no contestant has no score to agree with, and gets the mean weight. With too few peers, all do.
    """
    won, seen, peers = points[:, None], counts[:, None], seats >= 0
    kept = np.tile(peers.astype(float), (len(points), starts, 1))
    if peers.sum() < FEWEST_PEERS:
        return [Round(scores(won, seen, np.ones_like(kept)).mean(1), np.ones_like(counts[:, 0]))]

    def weights(logits: Array) -> tuple[Array, Array]:
        own = 1 / (1 + np.exp(-logits))
        return np.where(peers, own * kept.clip(NEARLY_NOTHING), _mean(own, kept)), own

    rounds = []
    for dropped in range(eliminations(int(peers.sum()), eliminated) + 1):
        logits, leverage = _start(starts, len(seats), seed)
        for step in range(STEPS):
            w, own = weights(logits)
            loss, by_w = inconsistency(won, seen, seats, w, kept)
            by_mean = by_w[..., ~peers].sum(-1, keepdims=True) / kept.sum(-1, keepdims=True)
            by_logits = (by_w * peers * kept.clip(NEARLY_NOTHING) + by_mean * kept) * own * (1 - own)
            logits = logits - RATE / 10 ** (step // STEPS_AT_A_RATE) * leverage * by_logits
            report(dropped, step, float(loss[0].mean()))
        g = scores(won, seen, w := weights(logits)[0])
        rounds.append(Round(g.mean(1), (w / w.mean(-1, keepdims=True)).mean(1)))
        np.put_along_axis(kept, np.where(kept, g[..., seats], np.inf).argmin(-1, keepdims=True), 0, -1)
    return rounds


def _start(starts: int, judges: int, seed: int) -> tuple[Array, Array]:
    """The paper's logits are Wz + b, with z fixed. A step on W and b moves them by |z|² + 1 times their gradient."""
    rng = np.random.default_rng(seed)
    matrix, bias = (rng.uniform(-1, 1, (starts, *[judges] * axes)) / math.sqrt(judges) for axes in (2, 1))
    z = rng.normal(size=(starts, judges))
    return np.matvec(matrix, z) + bias, np.vecdot(z, z)[:, None] + 1


def _mean(values: Array, kept: Array) -> Array:
    return (values * kept).sum(-1, keepdims=True) / kept.sum(-1, keepdims=True)
