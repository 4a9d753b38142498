"""Votes as Python records, for work that follows each judge. `battles` holds them as columns."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from steerboard.files.tables import Table
from steerboard.votes.roles import namesakes


class Vote(NamedTuple):
    question: str
    turn: str
    first: str
    second: str
    judge: str
    points: float | None  # For the model shown first. A tie is half a win, and None is unscored.


@dataclass
class Votes:
    votes: list[Vote] = field(default_factory=list)
    self_battles: int = 0  # How many votes were left out for setting a model against itself.

    @property
    def models(self) -> list[str]:
        """The models that have a scored vote."""
        return sorted({name for vote in self.votes if vote.points is not None for name in (vote.first, vote.second)})

    def warnings(self, noun: str) -> list[str]:
        unscored = sum(vote.points is None for vote in self.votes)
        return left_out(unscored, self.self_battles, noun) + [
            f"Are {' and '.join(map(repr, names))} one model? They were kept apart. If so, spell them alike."
            for names in namesakes({*self.models, *(vote.judge for vote in self.votes)})
        ]


def read_votes(table: Table) -> Votes:
    """The table's votes. A row that names no question counts as a question of its own."""
    # These load pandas, which most processes do without.
    from steerboard.files.columns import Columns
    from steerboard.votes.battles import column_of, points_of, read_battles

    battles = read_battles(Columns.of(table))
    roles = ("question_id", "turn", "model_a", "model_b", "judge")
    rows = zip(battles.index, points_of(battles).tolist(), *(column_of(battles, role) for role in roles), strict=True)
    votes = [
        Vote(question or f"row {number}", turn, first, second, judge, None if math.isnan(points) else points)
        for number, points, question, turn, first, second, judge in rows
        if first != second
    ]
    return Votes(votes, len(battles) - len(votes))


def left_out(unscored: int, self_battles: int, noun: str) -> list[str]:
    lines = {
        f"Unscored {noun}, which are missing or an error: {unscored:,}. They count for neither side.": unscored,
        f"Left out, since they set a model against itself: {self_battles:,} of the {noun}.": self_battles,
    }
    return [line for line, count in lines.items() if count]
