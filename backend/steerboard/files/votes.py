"""Pairwise verdicts, by people or by models, in the layouts of FastChat, MT-Bench, evalica and AlpacaEval."""

import json
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from steerboard.files.tables import Role, Table, folded, key_of

ROLES = (
    Role("model_a", "Model shown first", ("left", "model_1", "generator_1"), required=True),
    Role("model_b", "Model shown second", ("right", "model_2", "generator_2"), required=True),
    Role("winner", "Winner", ("g1_winner", "preference"), required=True),
    Role("g2_winner", "Winner when swapped"),
    Role("judge", "Judge", ("reviewer", "annotator", "worker")),
    Role("question_id", "Question", ("question", "prompt", "instruction")),
    Role("turn", "Turn"),
)
POINTS: dict[str, float | None] = {
    **dict.fromkeys(("modela", "a", "left", "model1"), 1.0),
    **dict.fromkeys(("modelb", "b", "right", "model2"), 0.0),
    **dict.fromkeys(("tie", "tiebothbad", "bothbad", "tieinconsistent"), 0.5),
    **dict.fromkeys(("", "error"), None),
}
# Elsewhere a number is refused, since 1 can as well mean "the second won".
PREFERENCES = {"1": 1.0, "1.0": 1.0, "2": 0.0, "2.0": 0.0, "0": 0.5, "0.0": 0.5, "1.5": 0.5}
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
        lines, spellings = [], defaultdict(list)
        if unscored := sum(vote.points is None for vote in self.votes):
            lines.append(f"Unscored {noun}, which are missing or an error: {unscored:,}. They count for neither side.")
        if self.self_battles:
            lines.append(f"Left out, since they set a model against itself: {self.self_battles:,} of the {noun}.")
        for name in sorted({*self.models, *(vote.judge for vote in self.votes)}):
            spellings[folded(name)].append(f"'{name}'")
        return lines + [
            f"Are {' and '.join(names)} one model? They were kept apart. If so, spell them alike and run again."
            for names in spellings.values()
            if len(names) > 1
        ]


def read_votes(table: Table) -> Votes:
    """Without a question, each row counts as one of its own."""
    read = Votes()
    for row, cells in enumerate(table.rows):
        own = {role: tidy(cells[place]) for role, place in table.roles.items()}
        for role in ("model_a", "model_b"):
            if not 0 < len(own[role]) <= LONGEST_NAME:
                raise table.fault(row, table.roles[role], f"a model's name holds 1 to {LONGEST_NAME} characters.")
        points = {role: _points(table, row, role, own) for role in ("winner", "g2_winner") if role in own}
        if own["model_a"] == own["model_b"]:
            read.self_battles += 1
            continue
        question, judge = own.get("question_id") or f"row {table.row_numbers[row]}", _judge(own.get("judge", ""))
        vote = Vote(question, own.get("turn", ""), own["model_a"], own["model_b"], judge, points["winner"])
        read.votes.append(vote)
        if "g2_winner" in points:
            swapped = None if (won := points["g2_winner"]) is None else 1 - won
            read.votes.append(vote._replace(first=vote.second, second=vote.first, points=swapped))
    return read


def tidy(name: str) -> str:
    """Spacing and the spelling of accents do not part two names. Letter case does."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _points(table: Table, row: int, role: str, own: dict[str, str]) -> float | None:
    said, place = own[role], table.roles[role]
    if said and said in (own["model_a"], own["model_b"]):
        return float(said == own["model_a"])
    if key_of(table.columns[place]) == "preference" and said in PREFERENCES:
        return PREFERENCES[said]
    if (key := key_of(said)) in POINTS and (key or not said):
        return POINTS[key]
    raise table.fault(row, place, f"'{said[:40]}' is not a winner. Use model_a, model_b, tie, or nothing if unscored.")


def _judge(cell: str) -> str:
    """MT-Bench lists the judge together with its template."""
    if cell.startswith('["'):
        with suppress(ValueError, RecursionError):
            return str(json.loads(cell)[0])
    return cell
