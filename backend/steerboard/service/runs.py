"""Starting, following and stopping runs. Every door goes through here."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from steerboard.errors import InputError, SteerboardError, describe
from steerboard.safety.job import SteerRequest
from steerboard.service import catalogue, keys, link, steering
from steerboard.service.jobs import JOBS, Request, Submission
from steerboard.service.results import Result, as_result
from steerboard.store import runs as stored
from steerboard.store.runs import RunSummary


def checked(kind: str, fields: Mapping[str, Any]) -> Request:
    try:
        return JOBS[kind].request.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error)) from None


def start(kind: str, fields: Mapping[str, Any]) -> str:
    """Check a request and set it going. Whatever can be refused is refused here, before any model runs."""
    request = checked(kind, fields)
    models = {name: catalogue.resolve(name) for name in request.model_names}
    found = {name: key for name, model in models.items() if (key := keys.key_for(model))}
    if isinstance(request, SteerRequest) and any(request.strengths):
        steering.check(models[request.model])
    JOBS[kind].plan(request, models)
    return link.order(
        "/runs", Submission(kind=kind, request=request.model_dump(), models=models, keys=found).model_dump()
    )


def stop(run_id: str) -> None:
    link.ask("/runs/stop", run_id)


def load_result(run_id: str) -> Result:
    """A stored result, finished or not."""
    run = stored.load(run_id)
    if run.status == "running" and _mark_lost():
        run = stored.load(run_id)
    return as_result(run)


def latest(count: int) -> list[RunSummary]:
    _mark_lost()
    return stored.latest(count)


def follow(run_id: str, watch: Callable[[Result], None] = lambda result: None) -> Result:
    """Wait for a run to end. If the wait is interrupted, as by Ctrl-C, the run stops too."""
    try:
        while True:
            asked = time.monotonic()
            if not (result := load_result(run_id)).live:
                return result
            watch(result)
            time.sleep(max(0.15, 20 * (time.monotonic() - asked)))  # Reading a large run must not starve its engine.
    except KeyboardInterrupt:
        with suppress(SteerboardError):
            stop(run_id)
        raise


def _mark_lost() -> bool:
    with link.vacancy() as vacant:
        if vacant:
            stored.mark_lost()
    return vacant
