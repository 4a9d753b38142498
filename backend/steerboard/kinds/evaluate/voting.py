"""Blind voting on an evaluation. Names leave this module only once a ballot has its choice.

Each function takes an evaluation's id, or the key of its voting link. A key lets someone vote, and nothing else.
"""

import random
import time
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

from pydantic import BaseModel

from steerboard.access import allowances, owners, visitors
from steerboard.core.errors import ForbiddenError, InputError
from steerboard.core.types import storable
from steerboard.files.tables import folded
from steerboard.kinds.evaluate.pairing import Ballot, Choice, SharedRows, next_pair
from steerboard.kinds.evaluate.request import Cell, Row
from steerboard.kinds.evaluate.result import as_evaluation, cast_ballots
from steerboard.kinds.loading import as_result
from steerboard.store import ballots, queue
from steerboard.store import runs as stored
from steerboard.store.ballots import Record
from steerboard.store.runs import LIVE, RunHeader
from steerboard.votes.roles import tidy

LONGEST_NAME = 80
REREAD_SECONDS = 5  # How often an evaluation is read again while its answers are arriving.
VOTERS_SEE = ("The prompts and the answers, a pair at a time", "Who wrote a pair, once they have voted on it")
COPY = "A copy of the recorded example"


class Side(BaseModel):
    text: str
    cut_off: bool


class Pair(BaseModel):
    ballot: str
    prompt: str
    left: Side
    right: Side


@dataclass
class _Answers:
    prompts: list[Row]
    labels: list[str]
    cells: dict[tuple[int, str], Cell]
    shared: SharedRows


def offer(link: str, voter: str, on_screen: str | None = None) -> Pair | None:
    """The voter's next pair, or None once they have seen all. The same pair comes back until it has a choice.

    Someone who has signed in votes under their own name. The ballot `on_screen` follows them if
    they change their name.
    """
    answers = _answers_of(run := owners.votable(link))
    if run.visibility == "recorded":
        raise ForbiddenError("A recorded example takes no votes, since every visitor would see them.")
    voter = _checked_name(voter, answers)
    if not any(answers.shared.values()):
        raise InputError("This evaluation has no prompt with two answers yet.")

    def choose(records: list[Record]) -> Record | None:
        name = _as_first_spelt(voter, records)
        if kept := _handed_to(name, on_screen, records):
            return kept
        waiting = (each for each in records if each["voter"] == name and each["choice"] is None and _is_own(each))
        if found := next(waiting, None):
            return found
        cast = [Ballot(**each) for each in records]
        if (chosen := next_pair(answers.labels, answers.shared, cast, name, random.Random())) is None:
            return None
        row, left, right = chosen
        places = {"row": row, "question": answers.prompts[row].id, "left": left, "right": right}
        return {"voter": name, "member": _member(), **places}

    if (record := ballots.issue(run.id, choose)) is None:
        return None
    row = answers.prompts[(ballot := Ballot(**record)).row]

    def side(label: str) -> Side:
        cell = answers.cells[ballot.row, label]
        return Side(text=row.exchange(cell), cut_off=cell.finish_reason != "stop")

    return Pair(ballot=ballot.id, prompt=row.opening, left=side(ballot.left), right=side(ballot.right))


def cast(link: str, ballot_id: str, choice: Choice, voter: str | None = None) -> Ballot:
    """Record a vote. It cannot be changed once the names are shown, but a later "skip" withdraws it.

    With `voter`, a ballot that is still open is cast under that name, whoever it was offered to.
    """
    run = owners.votable(link)
    voter = None if voter is None else _checked_name(voter, _answers_of(run))

    def claim(records: list[Record]) -> Record | None:
        if (own := next((each for each in records if each["id"] == ballot_id), None)) is None:
            return None
        if not _is_own(own) or (voter and own["choice"] and folded(own["voter"]) != folded(voter)):
            raise ForbiddenError("That vote is someone else's.")
        if voter is None or own["choice"]:
            return None
        if (handed := _handed_to(_as_first_spelt(voter, records), ballot_id, records)) is None:
            raise InputError(f"{voter} has already had this pair.")
        return handed

    ballots.issue(run.id, claim)
    return Ballot(**ballots.mark(run.id, ballot_id, choice, again=choice == "skip"))


def turnout(link: str) -> Counter[str]:
    """How many votes each voter has cast."""
    return Counter(ballot.voter for ballot in cast_ballots(owners.votable(link).id))


def _answers_of(run: RunHeader) -> _Answers:
    return _read(run.id, (run.status, time.monotonic() // REREAD_SECONDS if run.status in LIVE else run.updated))


@lru_cache(4)
def _read(run_id: str, version: object) -> _Answers:
    """An evaluation's answers, cached by `version` so that an offer is as quick in a large one as in a small one."""
    result = as_evaluation(as_result(stored.load(run_id)))
    cells, labels = {(cell.row, cell.model): cell for cell in result.answers if cell.answered}, result.request.labels
    rows: dict[str, set[int]] = {label: set() for label in labels}
    for row, label in cells:
        rows[label].add(row)
    shared = {frozenset((a, b)): sorted(rows[a] & rows[b]) for a, b in combinations(labels, 2)}
    return _Answers(result.prompts, labels, cells, shared)


def _checked_name(voter: str, answers: _Answers) -> str:
    voter = tidy(storable(visitors.current().name or voter))
    if not 0 < len(voter) <= LONGEST_NAME or folded(voter) in map(folded, answers.labels):
        raise InputError(f"A voter's name holds 1 to {LONGEST_NAME} characters, and is no model's.")
    return voter


def _as_first_spelt(voter: str, records: list[Record]) -> str:
    names = dict.fromkeys(each["voter"] for each in records)
    return next((name for name in names if folded(name) == folded(voter)), voter)


def _handed_to(voter: str, ballot_id: str | None, records: list[Record]) -> Record | None:
    """That ballot under the voter's name, if it is still open and they have not already judged its pair."""

    def pair(record: Record) -> tuple[Any, ...]:
        return record["row"], {record["left"], record["right"]}

    own = next((each for each in records if each["id"] == ballot_id and not each["choice"] and _is_own(each)), None)
    judged = (each for each in records if each["voter"] == voter and each["choice"])
    return own | {"voter": voter} if own and pair(own) not in map(pair, judged) else None


def _member() -> str | None:
    """The id of the visitor, if they are signed in."""
    return visitor.id if (visitor := visitors.current()).name else None


def _is_own(record: Record) -> bool:
    return record.get("member") in (None, _member())


def open_voting(run_id: str, opened: bool = True) -> None:
    """Let others vote on an evaluation without opening it to them, which would show who wrote each answer."""
    if (run := owners.changeable(run_id)).kind != "evaluate" or run.visibility == "recorded":
        raise InputError("Only an evaluation of your own takes votes.")
    stored.update(run.id, voting_key=(run.voting_key or stored.new_id()) if opened else None)


def copy_recording(recorded: str) -> str:
    """Copy a recorded evaluation for this visitor to vote on, and return the copy's id."""
    allowances.spend(runs_a_minute=1)
    run, run_id = stored.load(owners.readable(recorded).id), stored.new_id()
    columns = run.model_dump(include={"kind", "title", "request", "models", "version"}) | {"name": COPY}
    queue.create(run_id, columns | owners.stamp(), [item | {"origin": "reused"} for item in run.items], [])
    return run_id
