"""Starting, following, stopping and tidying runs. Every front end goes through here."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from pydantic import ValidationError

from steerboard import supervisor_client
from steerboard.access import allowances, owners, visitors
from steerboard.access.limits import most_memory_mb
from steerboard.core import settings
from steerboard.core.errors import InputError, SteerboardError, describe
from steerboard.core.types import storable
from steerboard.kinds.base import Request
from steerboard.kinds.contract import Setup
from steerboard.kinds.loading import load_result
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result
from steerboard.models import catalogue, keys
from steerboard.runs import admission
from steerboard.serving.models import Model
from steerboard.store import artifacts, queue
from steerboard.store import runs as stored
from steerboard.store.queue import Ending
from steerboard.store.runs import LIVE, RunSummary, Status
from steerboard.supervisor_client import Order, Submission, orphans

__all__ = ["LIVE", "RunSummary", "Status"]  # For the front ends, which do not import the store.

NAME_CHARACTERS, TITLE_CHARACTERS = 200, 120


def checked(kind: str, fields: Mapping[str, Any]) -> Request:
    try:
        return kind_named(kind).parse(fields)
    except ValidationError as error:
        raise InputError(describe(error)) from None


def start(kind: str, fields: Mapping[str, Any], name: str | None = None, *, listed_only: bool = False) -> str:
    """Check a request and set it going. Whatever can be refused is refused here, before any model runs.

    With `listed_only`, the request cannot make this server open a folder or download a model.
    """
    allowances.spend(runs_a_minute=1)
    own, request, name = kind_named(kind), checked(kind, fields), _checked_name(name)
    setup = Setup(run_id := stored.new_id(), listed_only or not visitors.current().admin)
    request = own.prepare(request, setup)
    planned = own.plan(request, setup)
    models = {each: setup.model(each) for each in request.model_names}
    order, finished = _order(run_id, models), all(item.done for item in planned)
    columns = {"kind": kind, "name": name, "title": " ".join(request.title[:TITLE_CHARACTERS].split())} | owners.stamp()
    columns |= {"request": request.model_dump(), "models": {each: model.model_dump() for each, model in models.items()}}
    items = [item.model_dump() for item in planned]
    with (
        admission.admitted(run_id, own, request, models, len(items), waits=not finished),
        _files_kept_only_with(run_id, setup.files),
    ):
        if finished:
            queue.create(run_id, columns, items, [])
        else:
            submission = Submission(**dict(order), columns=columns, items=items)
            supervisor_client.order("/runs", submission.model_dump(mode="json"))
    for action in setup.on_created:
        action()
    return run_id


def stop(run_id: str) -> None:
    _halt(owners.changeable(run_id))


def is_brief(run_id: str) -> bool:
    """Whether the run is under way in the supervisor itself, as quick work is. Longer work is queued."""
    return any(task.run_id == run_id and task.place == "supervisor" for task in queue.open_tasks())


def resume(run_id: str) -> None:
    """Go on with what is unfinished. A run that is live, or whole, is left as it is."""
    if (result := load_result(owners.changeable(run_id).id)).resumable:
        allowances.spend(runs_a_minute=1)
        with admission.admitted(run_id, kind_named(result.kind), result.request, result.served, result.total):
            supervisor_client.order("/runs/resume", _order(run_id, _with_current_keys(result.served)).model_dump())


def rename(run_id: str, name: str | None) -> None:
    stored.update(owners.changeable(run_id).id, name=_checked_name(name))


def delete(run_id: str) -> None:
    """Stop it, and remove it with its uploads and files."""
    remove(owners.changeable(run_id))


def remove(run: RunSummary) -> None:
    """Delete a run without checking who owns it."""
    _halt(run)
    artifacts.delete(run.id)  # First, so that a failure leaves no files that nothing lists.
    stored.delete(run.id)


def summary(run_id: str) -> RunSummary:
    if (run := owners.readable(run_id)).status not in LIVE:
        return run
    unrecorded = orphans.settle()
    return orphans.corrected(stored.summary(run.id), unrecorded)


def find(
    text: str = "", status: Sequence[str] = (), kinds: Sequence[str] = (), limit: int = 20, offset: int = 0
) -> tuple[list[RunSummary], int]:
    """A page of this visitor's runs and the recordings, and how many match in all. An admin finds everyone's."""
    unrecorded, visitor = orphans.settle(), visitors.current()
    found, total = stored.find(text, status, kinds, limit, offset, None if visitor.admin else visitor.id)
    return [orphans.corrected(run, unrecorded) for run in found], total


def count_by_status() -> dict[str, int]:
    orphans.settle()
    return stored.count_by_status()


def count_live() -> int:
    """How many runs are queued or running, whoever owns them."""
    return len(stored.live())


def latest(count: int) -> list[RunSummary]:
    return find(limit=count)[0]


def follow(run_id: str, watch: Callable[[Result], None] = lambda result: None, *, own: bool = True) -> Result:
    """Wait for a run to end. If the wait for one's `own` run is interrupted, as by Ctrl-C, the run stops too."""
    began = time.monotonic()
    try:
        while True:
            asked = time.monotonic()
            if not (result := load_result(run_id)).live:
                return result
            watch(result)
            # Reading a large or a long run must not starve its engine.
            time.sleep(min(5, max(0.15, 10 * (time.monotonic() - asked), min(1, (asked - began) / 50))))
    except KeyboardInterrupt:
        with suppress(SteerboardError):
            if own:
                stop(run_id)
        raise


def _halt(run: RunSummary) -> None:
    if run.status in LIVE and not supervisor_client.ask("/runs/stop", run.id):
        orphans.settle()  # A run that was already lost stays so.
        queue.end(run.id, Ending(status="stopped"))


def _with_current_keys(models: Mapping[str, Model]) -> dict[str, Model]:
    """The run's models, with today's key for any that was removed and added again at the same URL."""

    def current(model: Model) -> Model:
        listed = catalogue.listed(model.name) if model.key_pasted else None
        return listed if listed and listed.key_pasted and listed.url == model.url else model

    return {name: current(model) for name, model in models.items()}


def _order(run_id: str, models: Mapping[str, Model]) -> Order:
    found = {name: key for name, model in models.items() if (key := keys.key_for(model))}
    return Order(run_id=run_id, api_keys=found, places=settings.places(), memory_mb=most_memory_mb())


def _checked_name(name: str | None) -> str | None:
    if len(name := " ".join(storable(name or "").split())) > NAME_CHARACTERS:
        raise InputError(f"A run's name holds up to {NAME_CHARACTERS} characters, not {len(name):,}.")
    return name or None


@contextmanager
def _files_kept_only_with(run_id: str, files: Mapping[str, bytes]) -> Iterator[None]:
    """Store a run's files, and delete them again unless the block creates the run."""
    try:
        for name, content in files.items():
            artifacts.write(run_id, name, content)
        yield
    except SteerboardError:
        with suppress(SteerboardError):
            if files and stored.header(run_id) is None:  # A supervisor that did not answer may still have created it.
                artifacts.delete(run_id)
        raise
