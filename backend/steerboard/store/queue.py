"""Every change of a run's status, and the tasks that its work is dealt out in.

A worker writes only while it holds its task's claim, which is checked inside each write. So one that was given up for
dead, and lives on, can change nothing.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from steerboard.core import settings
from steerboard.store import traces
from steerboard.store.database import execute, plain, transaction
from steerboard.store.runs import LIVE, Status
from steerboard.store.tables import items, runs, tasks

Place = Literal["supervisor", "local", "ray"]
SILENT_SECONDS = 60  # After these, another home's supervisor counts as dead.


class Task(BaseModel):
    run_id: str
    start: int
    stop: int
    place: Place
    cores: int = 1
    gpus: int = 0
    claim: str | None = None
    attempts: int = 0
    memory_mb: int | None = None


class Ending(BaseModel):
    status: Status
    error: str | None = None


@dataclass
class Changes:
    items: dict[int, tuple[dict[str, Any], float]] = field(default_factory=dict)  # Content and progress, by position.
    steps: list[traces.Step] = field(default_factory=list)
    blocks: dict[traces.BlockKey, traces.PointBlock] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.items or self.steps or self.blocks)


class ClaimLostError(Exception):
    """The run was stopped or deleted, or its task has gone to another worker."""


def create(
    run_id: str,
    fields: Mapping[str, Any],
    planned: Sequence[dict[str, Any]],
    work: Sequence[Task],
    blocks: Sequence[traces.PointBlock] = (),
) -> None:
    """Store a new run. `fields` are its columns: kind, title, request and so on. With no `work`, it is finished."""
    texts = {name: plain(fields[name]) for name in ("title", "name", "author") if fields.get(name)}
    row = {**_attempt(work), "version": version("steerboard"), "created": time.time(), **fields, **texts, "id": run_id}
    with transaction() as store:
        store.execute(runs.insert().values(row | {"turn": _turn(store, fields.get("visitor"))}))
        contents = [{"position": position, "content": content} for position, content in enumerate(planned)]
        store.execute(items.insert().values(run_id=run_id, progress=0 if work else 1), contents)
        traces.write(store, run_id, [], blocks)
        if work:
            store.execute(tasks.insert(), [task.model_dump() for task in work])


def reopen(run_id: str, blanks: Mapping[int, dict[str, Any]], work: Sequence[Task]) -> bool:
    """Queue an ended run's unfinished items again. False if someone else has just done so."""
    with transaction() as store:
        ended = runs.update().where(runs.c.id == run_id, runs.c.status.not_in(LIVE))
        turn = _turn(store, store.scalar(sa.select(runs.c.visitor).where(runs.c.id == run_id)))
        if not store.execute(ended.values(_attempt(work) | {"turn": turn})).rowcount:
            return False
        if rows := [{"place": place, "content": blank} for place, blank in blanks.items()]:
            store.execute(_item(run_id).where(items.c.progress < 1), rows)
        store.execute(tasks.insert(), [task.model_dump() for task in work])
    return True


def end(run_id: str, ending: Ending) -> None:
    """End a run, if it is live. Its workers lose their claims."""
    with transaction() as store:
        _end(store, run_id, ending)


def open_tasks() -> list[Task]:
    """This home's tasks, in the order of the queue."""
    query = sa.select(tasks).join(runs).where(runs.c.owner == settings.home_id())
    return [Task(**row._mapping) for row in execute(query.order_by(runs.c.turn, runs.c.queued, tasks.c.start))]


def heartbeat() -> None:
    execute(runs.update().where(runs.c.status.in_(LIVE), runs.c.owner == settings.home_id()).values(seen=time.time()))


def stale_runs() -> list[str]:
    """Other homes' live runs whose supervisor has sent no heartbeat for too long."""
    since = time.time() - SILENT_SECONDS
    silent = sa.and_(runs.c.owner != settings.home_id(), runs.c.seen < since, runs.c.updated < since)
    query = sa.select(runs.c.id).where(runs.c.status.in_(LIVE), silent | runs.c.owner.is_(None))
    return [row.id for row in execute(query)]


def hand_over(task: Task, claim: str | None) -> Task | None:
    """Give a task to a new claim, or back to the queue. None if it is no longer as it was read."""
    changed = {"claim": claim, "attempts": task.attempts + bool(claim)}
    with transaction() as store:
        store.execute(runs.update().where(runs.c.id == task.run_id).values(seen=time.time()))  # Locks the run's row.
        moved = store.execute(tasks.update().where(*_same(task)).values(changed)).rowcount
    return task.model_copy(update=changed) if moved else None


def holds(task: Task) -> bool:
    return bool(execute(tasks.select().where(*_same(task))))


def begin(task: Task) -> None:
    with _claimed(task) as store:
        progress = sa.select(sa.func.avg(items.c.progress)).where(items.c.run_id == task.run_id).scalar_subquery()
        unstarted = runs.update().where(runs.c.id == task.run_id, runs.c.started.is_(None))
        store.execute(unstarted.values(status="running", started=time.time(), head_start=progress))
        traces.drop_unfinished(store, task.run_id, range(task.start, task.stop))


def save(task: Task, changes: Changes) -> None:
    with _claimed(task) as store:
        _write(store, task.run_id, changes)


def complete(task: Task, changes: Changes, errors: str) -> None:
    """The last task ends its run. If no item is done by then, the run has failed with `errors`."""
    with _claimed(task) as store:
        _write(store, task.run_id, changes)
        store.execute(tasks.delete().where(*_same(task)))
        if store.execute(tasks.select().where(tasks.c.run_id == task.run_id)).first() is None:
            done = sa.select(items.c.position).where(items.c.run_id == task.run_id, items.c.progress >= 1).limit(1)
            succeeded = store.execute(done).first() is not None
            _end(store, task.run_id, Ending(status="finished") if succeeded else Ending(status="failed", error=errors))


@contextmanager
def _claimed(task: Task) -> Iterator[sa.Connection]:
    with transaction() as store:
        # Every writer of a run takes its row first, so the claim cannot change hands before this commits.
        store.execute(runs.update().where(runs.c.id == task.run_id).values(updated=time.time()))
        if store.execute(tasks.select().where(*_same(task))).first() is None:
            raise ClaimLostError
        yield store


def _write(store: sa.Connection, run_id: str, changes: Changes) -> None:
    if changes.items:
        rows = [{"place": place, "content": item, "progress": done} for place, (item, done) in changes.items.items()]
        store.execute(_item(run_id), rows)
    traces.write(store, run_id, changes.steps, changes.blocks.values())


def _end(store: sa.Connection, run_id: str, ending: Ending) -> None:
    live = runs.update().where(runs.c.id == run_id, runs.c.status.in_(LIVE))
    if store.execute(live.values(status=ending.status, error=ending.error and plain(ending.error))).rowcount:
        store.execute(tasks.delete().where(tasks.c.run_id == run_id))


def _attempt(work: Sequence[Task]) -> dict[str, Any]:
    now, status = time.time(), "finished" if not work else "running" if work[0].place == "supervisor" else "queued"
    times = {"queued": now, "seen": now, "updated": now, "started": None}
    return {"status": status, "error": None, "owner": settings.home_id(), **times}


def _turn(store: sa.Connection, visitor: str | None) -> int:
    """A new run's place in the fair queue. One visitor's runs stand two turns apart, so a newcomer fits between."""
    waiting = sa.select(runs.c.visitor, runs.c.turn).join(tasks).where(tasks.c.place != "supervisor")
    rows = store.execute(waiting.where(runs.c.owner == settings.home_id())).all()
    own = [row.turn + 2 for row in rows if row.visitor == visitor]
    return max([min((row.turn + 1 for row in rows), default=0), *own])


def _item(run_id: str) -> sa.Update:
    return items.update().where(items.c.run_id == run_id, items.c.position == sa.bindparam("place"))


def _same(task: Task) -> tuple[sa.ColumnElement[bool], ...]:
    return tasks.c.run_id == task.run_id, tasks.c.start == task.start, tasks.c.claim == task.claim
