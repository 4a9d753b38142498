"""The pairs that were offered to people, and what they chose."""

import secrets
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from steerboard.errors import UnknownError
from steerboard.store.database import plain, transaction
from steerboard.store.tables import ballots, runs

Record = dict[str, Any]


def of_run(run_id: str) -> list[Record]:
    """The oldest first."""
    with transaction() as store:
        return _all(store, run_id)


def issue(run_id: str, choose: Callable[[list[Record]], Record | None]) -> Record | None:
    """`choose` gets the ballots so far, and gives one of them or a new one. Meanwhile no other is issued."""
    with transaction() as store:
        if not store.execute(runs.update().where(runs.c.id == run_id).values(kind=runs.c.kind)).rowcount:
            raise UnknownError("That evaluation has been deleted.")
        if (chosen := choose(_all(store, run_id))) is None or "id" in chosen:
            return chosen
        new_id = secrets.token_hex(10)
        store.execute(ballots.insert().values(run_id=run_id, id=new_id, content=chosen, created=time.time()))
    return chosen | {"id": new_id, "choice": None}


def mark(run_id: str, ballot_id: str, choice: str, *, again: bool = False) -> Record:
    """A ballot keeps its first choice, unless it is marked `again`."""
    own = (ballots.c.run_id == run_id, ballots.c.id == plain(ballot_id))
    with transaction() as store:
        store.execute(
            ballots.update().where(*own, sa.true() if again else ballots.c.choice.is_(None)).values(choice=choice)
        )
        if not (found := _all(store, run_id, *own)):
            raise UnknownError("This evaluation has no such ballot. It may have been deleted.")
    return found[0]


def _all(store: sa.Connection, run_id: str, *conditions: sa.ColumnElement[bool]) -> list[Record]:
    query = (
        ballots.select().where(ballots.c.run_id == plain(run_id), *conditions).order_by(ballots.c.created, ballots.c.id)
    )
    return [row.content | {"id": row.id, "choice": row.choice} for row in store.execute(query)]
