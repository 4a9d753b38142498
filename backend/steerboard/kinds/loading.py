"""Opening a stored run as its kind's result, if this visitor may."""

import time
from contextlib import suppress
from typing import Any

from steerboard.access import owners
from steerboard.core.errors import NotFoundError
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Overview, Result
from steerboard.store import runs as stored
from steerboard.store.runs import LIVE, Run, RunSummary
from steerboard.supervisor_client import orphans


def load_result(run_id: str) -> Result:
    """A stored result, finished or not."""
    unrecorded = orphans.settle() if owners.readable(run_id).status in LIVE else {}
    return as_result(orphans.corrected(stored.load(run_id), unrecorded))


def can_open(run_id: str) -> bool:
    with suppress(NotFoundError):
        return bool(owners.readable(run_id))
    return False


def overview(run: RunSummary) -> Overview:
    return Overview.model_validate(_fields(run))


def as_result(run: Run) -> Result:
    """Once a run has ended, its waiting items show how it did."""
    result_type = kind_named(run.kind).result
    result = result_type.model_validate({**_fields(run), result_type.items_name: run.items})
    for item in result.items:
        if item.pending and result.status == "failed":
            item.fail(str(result.error))
        elif not result.live:
            item.interrupt(result.status)
    return result


def _fields(run: RunSummary) -> dict[str, Any]:
    return {**dict(run), "run": run.id, "seconds_left": _seconds_left(run)}


def _seconds_left(run: RunSummary) -> float | None:
    """An estimate, from the pace since the run was last started or resumed."""
    gained = run.progress - (run.head_start or 0)
    if run.status != "running" or run.started is None or gained <= 0 or (spent := time.time() - run.started) < 1:
        return None
    return round(spent * (1 - run.progress) / gained, 1)
