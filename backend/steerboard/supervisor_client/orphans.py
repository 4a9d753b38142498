"""Marking runs as lost when the process that should have ended them is dead, or the disk is full."""

from contextlib import suppress
from typing import TypeVar

from steerboard import supervisor_client
from steerboard.core.errors import SteerboardError, StoreError
from steerboard.store import queue
from steerboard.store.queue import Ending
from steerboard.store.runs import LIVE, RunSummary

ORPHANED = Ending(
    status="lost", error="Steerboard's background process ended during this run. What it had written is kept."
)

R = TypeVar("R", bound=RunSummary)


def mark_orphans() -> dict[str, Ending]:
    """Mark this home's claimed runs as lost. Call it with no supervisor alive, which only Ray's jobs outlive."""
    return _lose([task.run_id for task in queue.open_tasks() if task.claim and task.place != "ray"])


def settle() -> dict[str, Ending]:
    """Record what has been lost. Returns the endings that the store does not hold yet."""
    unrecorded = _lose(queue.stale_runs())
    with supervisor_client.vacancy() as vacant:
        if vacant:
            unrecorded |= mark_orphans()
    with suppress(SteerboardError):
        if vacant and any(task.run_id not in unrecorded for task in queue.open_tasks()):
            supervisor_client.reach()  # Queued runs need a supervisor to start them.
        reply = supervisor_client.ask("/runs/unrecorded") or {}
        unrecorded |= {run_id: Ending(**ending) for run_id, ending in reply.items()}
    return unrecorded


def corrected(run: R, unrecorded: dict[str, Ending]) -> R:
    if run.status in LIVE and (ending := unrecorded.get(run.id)):
        return run.model_copy(update=ending.model_dump() | {"position": None})
    return run


def _lose(run_ids: list[str]) -> dict[str, Ending]:
    unrecorded = {}
    for run_id in run_ids:
        try:
            queue.end(run_id, ORPHANED)
        except StoreError:
            unrecorded[run_id] = ORPHANED
    return unrecorded
