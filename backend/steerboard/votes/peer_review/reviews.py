"""Verdicts become reviews, which are counted by question so that whole questions can be resampled."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from steerboard.votes.ratings import Array
from steerboard.votes.records import Vote

SIGNIFICANT = 0.05
Pairing = tuple[str, str, str, str]  # A question, its turn, and two models in the order of their names.


def pairing(vote: Vote) -> Pairing:
    return vote.question, vote.turn, min(vote.first, vote.second), max(vote.first, vote.second)


def aligned(vote: Vote) -> float:
    """A scored vote's points for the model that its pairing names first."""
    assert vote.points is not None
    return vote.points if vote.first < vote.second else 1 - vote.points


def majority(points: Sequence[float] | Array) -> float:
    """The model with more of the verdicts gets 1, and equal counts give a half."""
    return float(np.sign(2 * sum(points) - len(points)) + 1) / 2


@dataclass(frozen=True)
class Reviews:
    """Arrays with an entry for each review. The names are sorted, so the order of a file's rows changes nothing."""

    models: list[str]
    judges: list[str]
    question: Array
    pairing: Array
    a: Array
    b: Array
    judge: Array
    points: Array  # For model a.

    @classmethod
    def of(cls, votes: Iterable[Vote], orders: Literal["combined", "apart"]) -> "Reviews":
        given = defaultdict(list)
        for vote in votes:
            if vote.points is not None:
                given[pairing(vote), vote.judge].append(aligned(vote))
        rows = sorted(
            (*key, points)
            for key, own in given.items()
            for points in ([majority(own)] if orders == "combined" else own)
        )
        pairings, judges, points = zip(*rows, strict=True)
        questions, _, first, second = zip(*pairings, strict=True)
        (models, sides), (names, judge) = _numbered(first + second), _numbered(judges)
        a, b = np.split(sides, 2)
        return cls(models, names, _numbered(questions)[1], _numbered(pairings)[1], a, b, judge, np.array(points))

    @property
    def questions(self) -> int:
        return int(self.question.max()) + 1

    @property
    def seats(self) -> Array:
        """Each judge's index among the models, or -1 if it is not one of them."""
        return np.array([self.models.index(name) if name in self.models else -1 for name in self.judges])

    def by_judge(self, draws: Array) -> tuple[Array, Array]:
        """Each model's points, and its count of reviews, from each judge. `draws` is [resamples, questions]."""
        shape = len(self.models), len(self.judges)
        points = self._summed(draws, shape, (self.judge, self.judge), self.points, 1 - self.points)
        return points, self._summed(draws, shape, (self.judge, self.judge), *np.ones((2, len(self.points))))

    def wins(self, draws: Array) -> Array:
        return self._summed(draws, (len(self.models),) * 2, (self.b, self.a), self.points, 1 - self.points)

    def by_majority(self) -> "Reviews":
        """One review for each question and pair, as if by a single judge."""
        _, first = np.unique(self.pairing, return_index=True)
        points = (np.sign(np.bincount(self.pairing, 2 * self.points - 1)) + 1) / 2
        kept = {name: getattr(self, name)[first] for name in ("question", "pairing", "a", "b")}
        return Reviews(self.models, ["majority"], judge=np.zeros_like(first), points=points, **kept)

    def _summed(
        self, draws: Array, shape: tuple[int, ...], columns: tuple[Array, Array], for_a: Array, for_b: Array
    ) -> Array:
        from scipy.sparse import csr_array

        cells = np.ravel_multi_index((np.r_[self.a, self.b], np.concatenate(columns)), shape)
        each = csr_array((np.r_[for_a, for_b], (np.tile(self.question, 2), cells)), (self.questions, np.prod(shape)))
        return (draws @ each).reshape(-1, *shape)


def _numbered(values: Sequence[Any]) -> tuple[list[Any], Array]:
    places = {value: place for place, value in enumerate(sorted(set(values)))}
    return list(places), np.array([places[value] for value in values])


def resampled(questions: int, resamples: int, seed: int) -> Array:
    """How often each question is drawn. The first row is the data as it stands."""
    drawn = np.random.default_rng(seed).multinomial(questions, np.full(questions, 1 / questions), resamples)
    return np.vstack([np.ones(questions), drawn])


def no_signal_p_value(reviews: Reviews, seed: int, flips: int = 999) -> float:
    """The p-value for "the judges cannot tell these models apart", from flipping whole questions' verdicts."""
    signs = np.random.default_rng(seed).choice(np.array([-1, 1], "i1"), (flips + 1, reviews.questions))
    signs[0] = 1
    points, counts = reviews.by_judge(signs)
    spread = ((points - counts / 2).sum(-1) ** 2).sum(-1)
    return float((spread >= spread[0] - 1e-9).mean())
