"""Which pair of answers a voter gets next."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from steerboard.votes.suggestion import worth

Choice = Literal["left", "right", "tie", "both_bad", "skip"]
WINNERS = {"left": "model_a", "right": "model_b", "tie": "tie", "both_bad": "both_bad"}
POINTS = {"left": 1, "right": 0, "tie": 0.5, "both_bad": 0.5}

SharedRows = Mapping[frozenset[str], Sequence[int]]  # For each pair of models, the rows that both have answered.


class Ballot(BaseModel):
    id: str
    voter: str
    row: int
    question: str  # That row's id.
    left: str
    right: str
    choice: Choice | None = None  # None until the voter has chosen.
    carried: bool = Field(False, exclude=True)  # It was cast on an earlier run, whose answers this one reuses.


def next_pair(
    models: list[str], shared: SharedRows, ballots: Sequence[Ballot], voter: str, rng: random.Random
) -> tuple[int, str, str] | None:
    """A row and two models in a random order, or None if this voter has seen them all.

    The models are those whose vote would tell most. The row is one on which they, and then any models, have met least.
    """
    seen, own = defaultdict[frozenset[str], Counter[int]](Counter), defaultdict(set)
    for ballot in ballots:
        seen[pair := frozenset((ballot.left, ballot.right))][ballot.row] += ballot.choice != "skip"
        if ballot.voter == voter:
            own[pair].add(ballot.row)
    value, asked = worth(_wins(models, ballots)), Counter(ballot.row for ballot in ballots)
    pairs = list(combinations(range(len(models)), 2))
    rng.shuffle(pairs)
    for a, b in sorted(pairs, key=lambda pair: -round(float(value[pair] / (value.max() or 1)), 9)):
        pair = frozenset(names := [models[a], models[b]])
        # A sample that outnumbers the rows with a ballot holds an unused row, if there is one.
        if rows := sorted({*rng.sample(shared[pair], min(len(shared[pair]), len(asked) + 1))} - own[pair]):
            rng.shuffle(names)
            return min(rows, key=lambda row: (seen[pair][row], asked[row], rng.random())), names[0], names[1]
    return None


def _wins(models: list[str], ballots: Iterable[Ballot]) -> np.ndarray:
    wins, place = np.zeros((len(models), len(models))), {name: n for n, name in enumerate(models)}
    for ballot in ballots:
        if ballot.choice in POINTS:
            wins[place[ballot.left], place[ballot.right]] += POINTS[ballot.choice]
            wins[place[ballot.right], place[ballot.left]] += 1 - POINTS[ballot.choice]
    return wins
