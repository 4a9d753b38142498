"""Everything an analyst does is a run: a request, a status, and the items that it has produced so far."""

import secrets
import time
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from steerboard.errors import InputError
from steerboard.store.database import items, runs, transaction

Status = Literal["queued", "running", "finished", "stopped", "failed", "lost"]


class RunSummary(BaseModel):
    id: str
    kind: str
    status: Status
    title: str
    error: str | None
    created: float
    updated: float


class Run(RunSummary):
    version: str
    request: dict[str, Any]
    models: dict[str, Any]  # What each name meant at the time.
    items: list[dict[str, Any]]


def create(
    kind: str, title: str, request: dict[str, Any], models: dict[str, Any], planned: list[dict[str, Any]]
) -> str:
    run_id, now = secrets.token_hex(10), time.time()  # A link is the only key to a result, so ids are unguessable.
    row = {"id": run_id, "kind": kind, "status": "running", "title": title, "request": request, "models": models}
    with transaction() as store:
        store.execute(runs.insert().values(**row, version=version("steerboard"), created=now, updated=now))
        placed = [{"run_id": run_id, "position": place, "content": item} for place, item in enumerate(planned)]
        store.execute(items.insert(), placed)
    return run_id


def save(
    run_id: str, changed: Mapping[int, dict[str, Any]], status: Status = "running", error: str | None = None
) -> None:
    """Store items by position, and the status with them, so that a run that has ended is always whole."""
    with transaction() as store:
        store.execute(runs.update().where(runs.c.id == run_id).values(status=status, error=error, updated=time.time()))
        for position, content in changed.items():
            item = items.update().where(items.c.run_id == run_id, items.c.position == position)
            store.execute(item.values(content=content))


def mark_lost() -> None:
    """For when no supervisor is alive: whatever reads as running, is not."""
    error = "Steerboard's background process ended during this run. What it had written is kept."
    with transaction() as store:
        store.execute(runs.update().where(runs.c.status == "running").values(status="lost", error=error))


def load(run_id: str) -> Run:
    with transaction() as store:
        row = store.execute(runs.select().where(runs.c.id == run_id)).mappings().first()
        if row is None:
            raise InputError("No stored result has this id. The link may be cut short, or be from another Steerboard.")
        contents = store.scalars(sa.select(items.c.content).where(items.c.run_id == run_id).order_by(items.c.position))
        return Run(**row, items=list(contents))


def latest(count: int) -> list[RunSummary]:
    query = sa.select(*(runs.c[name] for name in RunSummary.model_fields)).order_by(runs.c.created.desc()).limit(count)
    with transaction() as store:
        return [RunSummary(**row) for row in store.execute(query).mappings()]
