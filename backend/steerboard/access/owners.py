"""Whose a run is, and who may open or change it."""

import time
from typing import Any, Protocol

from steerboard.access import visitors
from steerboard.core import formatting, hosting
from steerboard.core.errors import ForbiddenError, NotFoundError
from steerboard.store import runs as stored
from steerboard.store.runs import RunHeader, RunSummary


class Owned(Protocol):
    visitor: str | None


def stamp() -> dict[str, Any]:
    """The columns that say who owns a new run, and when it expires."""
    visitor = visitors.current()
    expires = time.time() + hosting.limits().days_kept * 86_400 if visitor.limited else None
    return {"visitor": visitor.id, "author": visitor.name, "expires": expires}


def may_change(run: Owned) -> bool:
    return (visitor := visitors.current()).admin or run.visitor == visitor.id


def readable(run_id: str) -> RunSummary:
    """The run, if this visitor may open it. Another's private run gives the same error as a missing one."""
    try:
        run = stored.summary(run_id)
        if _is_kept(run) and _is_open(run):
            return run
    except NotFoundError:
        if hosting.mode() == "personal":
            raise
    days = formatting.count(hosting.limits().days_kept, "day")
    kept = f" This demo deletes results after {days}." if hosting.mode() == "demo" else ""
    raise NotFoundError(
        "This link leads to no result that you can open. Its owner may not have shared it, or may have stopped sharing "
        f"or deleted it.{kept}"
    )


def votable(link: str) -> RunHeader:
    """The run with this voting key, or the one with this id if it is readable."""
    run = stored.header(link)
    if run and _is_kept(run) and (link == run.voting_key or _is_open(run)):
        return run
    return readable(link)  # It raises the error that says why not.


def changeable(run_id: str) -> RunSummary:
    if not may_change(run := readable(run_id)):
        raise ForbiddenError("This run is not yours, so you cannot change it. Clone it to get one that is.")
    return run


def _is_open(run: RunHeader) -> bool:
    return run.visibility != "private" or may_change(run)


def _is_kept(run: RunHeader) -> bool:
    return (run.expires or float("inf")) > time.time()
