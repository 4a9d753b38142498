"""The pairs that were offered to people, and what they chose."""

import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any

import sqlalchemy as sa

from steerboard.core.errors import NotFoundError
from steerboard.store.database import plain, transaction
from steerboard.store.tables import ballots, runs

Record = dict[str, Any]


def of_run(run_id: str) -> list[Record]:
    """An evaluation's ballots, the oldest first."""
    with transaction() as store:
        return _all(store, run_id)


def issue(run_id: str, choose: Callable[[list[Record]], Record | None]) -> Record | None:
    """Store the ballot that `choose` returns, new or changed, given the ballots so far. Calls never overlap."""
    with transaction() as store:
        # SQLite locks at any write, and PostgreSQL locks the run's row. Updating that row would copy its whole request.
        store.execute(ballots.update().where(sa.false()).values(choice=None))
        if not store.scalar(sa.select(runs.c.id).where(runs.c.id == run_id).with_for_update(key_share=True)):
            raise NotFoundError("That evaluation has been deleted.")
        if (chosen := choose(records := _all(store, run_id))) is None or chosen in records:
            return chosen
        if "id" in chosen:
            own = (ballots.c.run_id == run_id, ballots.c.id == chosen["id"])
            store.execute(ballots.update().where(*own).values(content=_content(chosen)))
            return chosen
        new_id = secrets.token_hex(10)
        store.execute(ballots.insert().values(run_id=run_id, id=new_id, content=chosen, created=time.time()))
    return chosen | {"id": new_id, "choice": None}


def add(run_id: str, records: Sequence[Record]) -> None:
    """Store ballots that already have their choices, in their order."""
    rows = [
        {"id": each["id"], "content": _content(each), "choice": each["choice"], "created": time.time() + place / 1e6}
        for place, each in enumerate(records)
    ]
    if rows:
        with transaction() as store:
            store.execute(ballots.insert().values(run_id=run_id), rows)


def mark(run_id: str, ballot_id: str, choice: str, *, again: bool = False) -> Record:
    """Record a choice. A ballot keeps its first one, unless it is marked `again`."""
    own = (ballots.c.run_id == run_id, ballots.c.id == plain(ballot_id))
    with transaction() as store:
        markable = sa.true() if again else ballots.c.choice.is_(None)
        store.execute(ballots.update().where(*own, markable).values(choice=choice))
        if not (found := _all(store, run_id, *own)):
            raise NotFoundError("This evaluation has no such ballot. It may have been deleted.")
    return found[0]


def _content(record: Record) -> Record:
    return {name: value for name, value in record.items() if name not in ("id", "choice")}


def _all(store: sa.Connection, run_id: str, *conditions: sa.ColumnElement[bool]) -> list[Record]:
    query = ballots.select().where(ballots.c.run_id == plain(run_id), *conditions)
    rows = store.execute(query.order_by(ballots.c.created, ballots.c.id))
    return [row.content | {"id": row.id, "choice": row.choice} for row in rows]
