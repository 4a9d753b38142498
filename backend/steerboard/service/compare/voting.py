"""Blind voting on an evaluation. Names leave this module only once a ballot has its choice."""

import random
from collections import Counter
from typing import Any

from pydantic import BaseModel

from steerboard.compare.evaluate.request import Cell
from steerboard.compare.voting import Ballot, Choice, next_pair
from steerboard.errors import ForbiddenError, InputError
from steerboard.files.tables import folded
from steerboard.files.votes import tidy
from steerboard.service import runs
from steerboard.service.access import visitors
from steerboard.service.compare.preparing import evaluation
from steerboard.service.compare.results import cast_ballots
from steerboard.serving.protocol import storable
from steerboard.store import ballots

LONGEST_NAME = 80


class Side(BaseModel):
    text: str
    cut_off: bool


class Pair(BaseModel):
    ballot: str
    prompt: str
    left: Side
    right: Side


def offer(run_id: str, voter: str) -> Pair | None:
    """The same pair until it has a choice. None once this voter has seen every pair.

    Someone who has signed in votes under their own name.
    """
    result, voter = evaluation(runs.load_result(run_id)), tidy(storable(visitors.current().name or voter))
    if result.recorded:
        raise ForbiddenError("A recorded example takes no votes, since every visitor would see them.")
    if not 0 < len(voter) <= LONGEST_NAME or folded(voter) in map(folded, result.request.labels):
        raise InputError(f"A voter's name holds 1 to {LONGEST_NAME} characters, and is no model's.")
    cells = {(cell.row, cell.model): cell for cell in result.answers if cell.answered}
    answered = {label: {row for row, model in cells if model == label} for label in result.request.labels}
    if max(Counter(row for row, _ in cells).values(), default=0) < 2:
        raise InputError("This evaluation has no prompt with two answers yet.")

    def choose(records: list[dict[str, Any]]) -> dict[str, Any] | None:
        name = next((each["voter"] for each in records if folded(each["voter"]) == folded(voter)), voter)
        if waiting := [each for each in records if each["voter"] == name and each["choice"] is None]:
            return waiting[0]
        if (found := next_pair(answered, [Ballot(**each) for each in records], name, random.Random())) is None:
            return None
        return {
            "voter": name,
            "row": found[0],
            "question": result.prompts[found[0]].id,
            "left": found[1],
            "right": found[2],
        }

    if (record := ballots.issue(result.run, choose)) is None:
        return None
    row = result.prompts[(ballot := Ballot(**record)).row]

    def side(cell: Cell) -> Side:
        return Side(text=row.exchange(cell), cut_off=cell.finish_reason != "stop")

    return Pair(
        ballot=ballot.id,
        prompt=row.opening,
        left=side(cells[ballot.row, ballot.left]),
        right=side(cells[ballot.row, ballot.right]),
    )


def cast(run_id: str, ballot_id: str, choice: Choice) -> Ballot:
    """A vote cannot be changed once the names are known. It can be withdrawn, by a later "skip"."""
    return Ballot(**ballots.mark(runs.summary(run_id).id, ballot_id, choice, again=choice == "skip"))


def turnout(run_id: str) -> Counter[str]:
    """Each voter's votes."""
    return Counter(ballot.voter for ballot in cast_ballots(run_id))
