"""What a file of votes can hold, and its votes one at a time, for work that follows each judge."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from steerboard.files.tables import Role, Table, folded

FIRST_WON = ("winner_model_a", "winner_a", "a_wins", "model_a_wins")
ROLES = (
    Role("model_a", "Model shown first", ("left", "model_1", "generator_1"), required=True),
    Role("model_b", "Model shown second", ("right", "model_2", "generator_2"), required=True),
    Role("winner", "Winner", ("g1_winner", "preference", *FIRST_WON), required=True),
    # Where the winner's column says only whether the first model won, these have the other outcomes.
    Role("winner_model_b", aliases=("winner_b", "b_wins", "model_b_wins"), offered=False),
    Role("winner_tie", aliases=("winner_draw", "tie", "draw"), offered=False),
    Role("winner_both_bad", aliases=("winner_tie_bothbad", "both_bad"), offered=False),
    Role("g2_winner", "Winner when swapped", offered=False),
    Role("judge", "Judge", ("reviewer", "annotator", "worker", "voter")),
    Role("question_id", "Question", ("question", "prompt", "instruction")),
    Role("turn", "Turn", offered=False),
    Role("category", "Category", ("dataset", "tags")),
    Role("prompt", aliases=("question", "instruction"), offered=False),
    Role("answer_a", "First answer", ("output_1", "response_a", "conversation_a")),
    Role("answer_b", "Second answer", ("output_2", "response_b", "conversation_b")),
    *(Role(f"{name}_{side}", offered=False) for name in ("seconds", "cost") for side in "ab"),
    Role("said", aliases=("g1_judgment",), offered=False),  # The judge's own words.
    Role("said_swapped", aliases=("g2_judgment",), offered=False),
    Role("self_vote", offered=False),  # "yes" where the judge wrote an answer under another name.
    Role("pair_id", aliases=("id",), offered=False),
    Role("vote_count", offered=False),
)
LONGEST_NAME = 200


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
    self_battles: int = 0  # Left out.

    @property
    def models(self) -> list[str]:
        """Those with a scored vote."""
        return sorted({name for vote in self.votes if vote.points is not None for name in (vote.first, vote.second)})

    def warnings(self, noun: str) -> list[str]:
        unscored = sum(vote.points is None for vote in self.votes)
        return left_out(unscored, self.self_battles, noun) + [
            f"Are {' and '.join(map(repr, names))} one model? They were kept apart. If so, spell them alike."
            for names in namesakes({*self.models, *(vote.judge for vote in self.votes)})
        ]


def read_votes(table: Table) -> Votes:
    """Without a question, each row counts as one of its own."""
    # These load pandas, which most processes do without.
    from steerboard.files.battles import column_of, points_of, read_battles
    from steerboard.files.columns import Columns

    battles = read_battles(Columns.of(table))
    roles = ("question_id", "turn", "model_a", "model_b", "judge")
    rows = zip(battles.index, points_of(battles).tolist(), *(column_of(battles, role) for role in roles), strict=True)
    votes = [
        Vote(question or f"row {number}", turn, first, second, judge, None if math.isnan(points) else points)
        for number, points, question, turn, first, second, judge in rows
        if first != second
    ]
    return Votes(votes, len(battles) - len(votes))


def tidy(name: str) -> str:
    """Spacing and the spelling of accents do not part two names. Letter case does."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def tidy_id(cell: str) -> str:
    """pandas writes 12 as 12.0 in a column that has a blank, and ids must match across files."""
    return re.sub(r"^(\d+)\.0$", r"\1", tidy(cell))


def left_out(unscored: int, self_battles: int, noun: str) -> list[str]:
    lines = {
        f"Unscored {noun}, which are missing or an error: {unscored:,}. They count for neither side.": unscored,
        f"Left out, since they set a model against itself: {self_battles:,} of the {noun}.": self_battles,
    }
    return [line for line, count in lines.items() if count]


def namesakes(names: Iterable[str]) -> list[list[str]]:
    """Those that differ only in letter case."""
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[folded(name)].append(name)
    return [each for each in spellings.values() if len(each) > 1]
