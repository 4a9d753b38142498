"""Everything an analyst does is a run: a request, a status, and the items that it has produced so far."""

import secrets
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from steerboard.core.errors import NotFoundError
from steerboard.store.database import checkpoint, execute, plain, transaction
from steerboard.store.tables import items, runs

Status = Literal["queued", "running", "finished", "stopped", "failed", "lost"]
Visibility = Literal["private", "shared", "recorded"]
LIVE: tuple[Status, ...] = ("queued", "running")


class RunHeader(BaseModel):
    """What can be read of a run without going through its items."""

    id: str
    kind: str
    status: Status
    updated: float
    visitor: str | None
    visibility: Visibility
    voting_key: str | None = None
    expires: float | None


class RunSummary(RunHeader):
    name: str | None
    title: str
    error: str | None
    version: str
    created: float
    started: float | None
    head_start: float | None
    done: int
    total: int
    progress: float
    position: int | None  # In the queue, from 1.
    author: str | None


class Run(RunSummary):
    request: dict[str, Any]
    models: dict[str, Any]  # What each name meant at the time.
    items: list[dict[str, Any]]


def new_id() -> str:
    return secrets.token_hex(10)  # A link is the only key to a result, so ids are unguessable.


def summary(run_id: str) -> RunSummary:
    with transaction() as store:
        return RunSummary(**_row(store, run_id))


def header(link: str) -> RunHeader | None:
    """The header of the run that has this id, or this voting key."""
    query = sa.select(*(runs.c[name] for name in RunHeader.model_fields))
    rows = execute(query.where((runs.c.id == plain(link)) | (runs.c.voting_key == plain(link))))
    return RunHeader(**rows[0]._mapping) if rows else None


def ids() -> set[str]:
    return {row.id for row in execute(sa.select(runs.c.id))}


def requests_of(kind: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each run's id and whole request. PostgreSQL cannot pick a field out of JSON that holds a NUL character."""
    query = sa.select(runs.c.id, runs.c.request).where(runs.c.kind == kind).execution_options(yield_per=10)
    with transaction() as store:
        yield from ((row.id, row.request) for row in store.execute(query))


def load(run_id: str) -> Run:
    with transaction() as store:
        row = _row(store, run_id, runs.c.request, runs.c.models)
        contents = store.scalars(sa.select(items.c.content).where(items.c.run_id == run_id).order_by(items.c.position))
        return Run(**row, items=list(contents))


def done_positions(run_id: str) -> set[int]:
    query = sa.select(items.c.position).where(items.c.run_id == run_id, items.c.progress >= 1)
    return {row.position for row in execute(query)}


def items_at(run_id: str, positions: Collection[int]) -> dict[int, dict[str, Any]]:
    query = sa.select(items.c.position, items.c.content).order_by(items.c.position)
    return dict(execute(query.where(items.c.run_id == run_id, items.c.position.in_(positions))))


@contextmanager
def edited_item(run_id: str, position: int) -> Iterator[dict[str, Any]]:
    """What the block changes in the item's content is stored."""
    own = (items.c.run_id == run_id, items.c.position == position)
    with transaction() as store:
        store.execute(items.update().where(*own).values(position=position))  # Locks the row against other editors.
        if (content := store.scalar(sa.select(items.c.content).where(*own))) is None:
            raise NotFoundError("That run has been deleted.")
        yield content
        store.execute(items.update().where(*own).values(content=content))


def find(
    text: str = "",
    statuses: Sequence[str] = (),
    kinds: Sequence[str] = (),
    limit: int = 20,
    offset: int = 0,
    visitor: str | None = None,
) -> tuple[list[RunSummary], int]:
    """A page of the runs that match, the newest first, and how many match in all. Each word must be found.

    A `visitor` finds only their own, and the recordings.
    """
    searched, words = (runs.c.name, runs.c.title, runs.c.kind, runs.c.id), plain(text).split()[:10]
    conditions = [sa.or_(*(column.icontains(word, autoescape=True) for column in searched)) for word in words]
    for column, wanted in ((runs.c.status, statuses), (runs.c.kind, kinds)):
        if wanted:
            conditions.append(column.in_([plain(value) for value in wanted]))
    conditions.append(runs.c.expires.is_(None) | (runs.c.expires > time.time()))
    if visitor:
        conditions.append((runs.c.visitor == visitor) | (runs.c.visibility == "recorded"))
    newest = (runs.c.created.desc(), runs.c.id)
    with transaction() as store:
        total = store.scalar(sa.select(sa.func.count()).select_from(runs).where(*conditions)) or 0
        page = sa.select(runs.c.id).where(*conditions).order_by(*newest).limit(limit).offset(min(offset, total))
        rows = store.execute(_summaries().where(runs.c.id.in_(list(store.scalars(page)))).order_by(*newest))
        return [RunSummary(**row) for row in rows.mappings()], total


def live() -> list[RunSummary]:
    return _all(runs.c.status.in_(LIVE))


def expired() -> list[RunSummary]:
    return _all(runs.c.expires <= time.time())


def recorded() -> list[RunSummary]:
    return _all(runs.c.visibility == "recorded")


def count_by_status() -> dict[str, int]:
    return dict(execute(sa.select(runs.c.status, sa.func.count()).group_by(runs.c.status)))


def update(run_id: str, **columns: str | None) -> None:
    """Set a run's `name`, `visibility` or `voting_key`. Its status is changed only by `queue`."""
    texts = {column: text and plain(text) for column, text in columns.items()}
    execute(runs.update().where(runs.c.id == run_id).values(texts))


def delete(run_id: str) -> None:
    execute(runs.delete().where(runs.c.id == run_id))
    checkpoint()


def _all(condition: sa.ColumnElement[bool]) -> list[RunSummary]:
    return [RunSummary(**row._mapping) for row in execute(_summaries().where(condition))]


def _row(store: sa.Connection, run_id: str, *more: sa.Column[Any]) -> sa.RowMapping:
    query = _summaries().add_columns(*more).where(runs.c.id == run_id)
    if plain(run_id) != run_id or (row := store.execute(query).mappings().first()) is None:
        raise NotFoundError(
            "No stored result has this id. It may have been deleted, or the link may be cut short or from another "
            "Steerboard."
        )
    return row


@cache
def _summaries() -> sa.Select[Any]:
    def over_items(value: sa.ColumnElement[Any], *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[Any]:
        return sa.select(value).where(items.c.run_id == runs.c.id, *conditions).scalar_subquery()

    other = runs.alias()
    sooner = sa.tuple_(other.c.turn, other.c.queued) <= sa.tuple_(runs.c.turn, runs.c.queued)
    ahead = sa.select(sa.func.count()).where(other.c.status == "queued", other.c.owner == runs.c.owner, sooner)
    return sa.select(
        *(column for column in runs.c if column.name in RunSummary.model_fields),
        over_items(sa.func.count(), items.c.progress >= 1).label("done"),
        over_items(sa.func.count()).label("total"),
        over_items(sa.func.avg(items.c.progress)).label("progress"),
        sa.case((runs.c.status == "queued", ahead.scalar_subquery())).label("position"),
    )
