"""Ratings with 95% intervals, from the Bayesian bootstrap over whole questions (Rubin, 1981).

Each round gives every question a random weight. None is ever left out, so no round loses a model. Each round also adds
about half a question that goes either way, which for two models makes this Jeffreys' interval. Without it, a clean
sweep of three votes would look certain.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steerboard.votes.ratings import CENTRE, SCALE, Array, Design, bounded

PRIOR = 0.5
RIDGE = 0.01  # Keeps a round finite where its prior draws next to no weight.
STYLE_PENALTY = 0.5  # The Arena's, which takes strengths in powers of ten.
FEWEST_QUESTIONS = 4  # Below this, the prior already makes an interval wide.
NUMBERS_AT_ONCE = 1_000_000


@dataclass
class Games:
    """The scored votes of models that have all met, directly or through others."""

    a: Array
    b: Array
    points: Array  # For model a.
    question: Array  # -1 for a vote that shares its question with no other.
    styles: Array | None = None  # The style features of a's answer, less those of b's.


@dataclass
class Estimates:
    """Ratings and their intervals, for each model and then for each style, in rating points."""

    value: Array
    lower: Array
    upper: Array
    bounded: bool  # Whether the likelihood has a maximum. If not, the prior is part of the ratings too.


def rate(games: Games, resamples: int, seed: int) -> Estimates:
    from scipy.special import ndtri, stdtrit

    games, places = _canonical(games)
    models, (pairs, pair) = len(places), _numbered(games.a * len(places) + games.b)
    a, b = np.divmod(pairs, models)
    row, design, penalty = _design(games, pair, a, b)
    won, lost, copies = _by_question(games, row, max(row.max() + 1, len(a)))

    def with_prior(tally: Any, weights: Array, prior: Array) -> Array:
        summed = tally @ weights
        summed[: len(a)] += prior
        return summed

    counts = np.bincount(pair)
    size = counts / _distinct(pair, games.question)[0]  # The votes that one question gives a pair.
    played = np.bincount(a, counts, models) + np.bincount(b, counts, models)
    share = PRIOR * counts / np.minimum(played[a], played[b])
    wins = np.zeros((models, models))
    wins[a, b] = np.bincount(pair, games.points)
    wins[b, a] = counts - wins[a, b]
    needed = (0 if bounded(wins) else 1) * (size * share)[:, None]
    [value] = design.fit(with_prior(won, copies[:, None], needed), with_prior(lost, copies[:, None], needed), penalty)

    rng, rounds = np.random.default_rng(seed), []
    at_once = max(1, NUMBERS_AT_ONCE // max(*won.shape, design.size**2))
    for done in range(0, resamples, at_once):
        weights = rng.standard_gamma(copies[:, None], (len(copies), count := min(at_once, resamples - done)))
        priors = size[:, None] * rng.standard_gamma(share[:, None], (2, len(a), count))
        tallies = with_prior(won, weights, priors[0]), with_prior(lost, weights, priors[1])
        rounds.append(design.fit(*tallies, np.maximum(penalty, RIDGE), value, within=0.01))
    low, middle, high = np.quantile(np.vstack(rounds), [0.025, 0.5, 0.975], axis=0, method="weibull")

    # Resampling few questions understates their spread, by as much as Student's t allows for.
    n = _distinct(np.r_[games.a, games.b], np.tile(games.question, 2))[1] if games.question.max() >= 0 else played
    n = np.maximum(np.r_[n, np.full(design.size - models, n.max())], FEWEST_QUESTIONS)
    widening = stdtrit(n - 1, 0.975) / ndtri(0.975) * np.sqrt((n + 1) / (n - 1))
    lower, upper = (middle + widening * (end - middle) for end in (low, high))
    order = np.r_[places, models : design.size]
    points = [
        SCALE * each[order] + CENTRE * (order < models)
        for each in (value, np.minimum(lower, value), np.maximum(upper, value))
    ]
    return Estimates(points[0], points[1], points[2], bounded(wins))


def _canonical(games: Games) -> tuple[Games, Array]:
    """Renumber the models by their record, the lower first in each game, so that names and sides affect no draw."""
    models = max(games.a.max(), games.b.max()) + 1
    played = np.bincount(games.a, minlength=models) + np.bincount(games.b, minlength=models)
    won = np.bincount(games.a, games.points, models) + np.bincount(games.b, 1 - games.points, models)
    places = np.lexsort((won, played)).argsort()
    a, b = places[games.a], places[games.b]
    styles = None if games.styles is None else games.styles * np.where(a < b, 1, -1)[:, None] + 0.0  # No minus zero.
    points = np.where(a < b, games.points, 1 - games.points)
    return Games(np.minimum(a, b), np.maximum(a, b), points, games.question, styles), places


def _design(games: Games, pair: Array, a: Array, b: Array) -> tuple[Array, Design, Array]:
    """Each vote's row, the rows, and the penalty. The first rows are the pairs, with no difference in style."""
    models = b.max() + 1
    if games.styles is None:
        return pair, Design(a, b, models), np.zeros(models)
    kinds, row = np.unique(np.c_[pair, games.styles], axis=0, return_inverse=True)
    own, styles = np.r_[: len(a), kinds[:, 0].astype(int)], np.pad(kinds[:, 1:], ((len(a), 0), (0, 0)))
    penalty = STYLE_PENALTY * np.r_[np.full(models, np.log(10) ** -2), np.ones(styles.shape[1])]
    return len(a) + row, Design(a[own], b[own], models, styles), penalty


def _by_question(games: Games, row: Array, rows: int) -> tuple[Any, Any, Array]:
    """Points won and lost, as [rows, questions]. Lone votes that are alike stand once, with a count of their copies."""
    from scipy.sparse import csr_array

    lone = games.question < 0
    kinds, kind = _numbered(3 * row[lone] + (2 * games.points[lone]).astype(int))
    shared, question = _numbered(games.question[~lone])
    at = np.r_[kinds // 3, row[~lone]], np.r_[: len(kinds), len(kinds) + question]
    points, shape = np.r_[kinds % 3 / 2, games.points[~lone]], (rows, len(kinds) + len(shared))
    copies = np.r_[np.bincount(kind), np.ones(len(shared))]
    return csr_array((points, at), shape), csr_array((1 - points, at), shape), copies


def _distinct(owner: Array, question: Array) -> tuple[Array, Array]:
    """For each model or pair, the number of questions that its votes are on, and Kish's effective number."""
    lone, owners = question < 0, owner.max() + 1
    alone = np.bincount(owner[lone], minlength=owners)
    keys, sizes = np.unique(question[~lone] * owners + owner[~lone], return_counts=True)
    count, total, squares = (alone + np.bincount(keys % owners, sizes**power, owners) for power in (0, 1, 2))
    return count, total**2 / squares


def _numbered(keys: Array) -> tuple[Array, Array]:
    """As np.unique with its inverse, but by counting, which is many times faster than sorting."""
    present = np.bincount(keys) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[keys]
