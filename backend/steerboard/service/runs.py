"""Starting, following, stopping and tidying runs. Every door goes through here."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from steerboard import settings
from steerboard.compare.evaluate.request import EvaluateRequest
from steerboard.compare.ranking.request import RankRequest
from steerboard.compare.review.request import ReviewRequest
from steerboard.errors import InputError, SteerboardError, UnknownError, describe
from steerboard.methods import registry
from steerboard.safety.curve.request import CurveRequest
from steerboard.safety.job import SteerRequest
from steerboard.service import catalogue, keys, link, statuses, trials
from steerboard.service.access import admission, allowances, owners, visitors
from steerboard.service.compare import preparing
from steerboard.service.detection import calibrations
from steerboard.service.dial import steering
from steerboard.service.jobs import JOBS, Order, Request, Submission, job_for
from steerboard.service.results import Result, as_result
from steerboard.service.work.journal import MARKER
from steerboard.serving import weights
from steerboard.serving.models import DETECTOR, Model
from steerboard.serving.protocol import storable
from steerboard.store import artifacts, ballots, queue
from steerboard.store import runs as stored
from steerboard.store.queue import Ending
from steerboard.store.runs import LIVE, RunSummary, Status

__all__ = ["LIVE", "RunSummary", "Status"]  # For the doors, which do not import the store.

NAME_CHARACTERS = 200


def checked(kind: str, fields: Mapping[str, Any]) -> Request:
    if kind == "detect" and isinstance(name := fields.get("calibration"), str):
        fields = {**fields, "calibration": calibrations.find(name)}
    try:
        if kind in JOBS:
            return JOBS[kind].request.model_validate(fields)
        return trials.MethodRequest.model_validate({**fields, "method": registry.find(kind).name}).tidied()
    except ValidationError as error:
        raise InputError(describe(error)) from None


def start(kind: str, fields: Mapping[str, Any], name: str | None = None, *, listed_only: bool = False) -> str:
    """Check a request and set it going. Whatever can be refused is refused here, before any model runs.

    With `listed_only`, the request cannot make this server open a folder or download a model.
    """
    allowances.spend(runs_a_minute=1)
    request, name = checked(kind, fields), _checked_name(name)
    listed_only = listed_only or not visitors.current().admin
    admission.check_request(request)
    if isinstance(request, RankRequest):
        with _files_kept_only_with(run_id := stored.new_id()):
            preparing.record_ranking(run_id, request, name, load_result)
        return run_id
    if isinstance(request, ReviewRequest):
        request = preparing.with_questions(request, load_result)
        if request.evaluation and not can_open(request.evaluation):
            request.evaluation = ""  # Its votes would be read.
        preparing.note_scorers(request, {each.name: each.key for each in catalogue.all_scorers()})
    find_model = catalogue.offered if listed_only else catalogue.resolve
    fixed = {DETECTOR.name: DETECTOR} if kind == "detect" or kind not in JOBS else {}
    models = {each: fixed.get(each) or find_model(each) for each in request.model_names}
    if listed_only and isinstance(request, trials.MethodRequest):
        _require_downloaded(request.chosen_weights)
    order, votes = _order(stored.new_id(), models), []
    if isinstance(request, EvaluateRequest):
        votes = preparing.reuse_answers(request, models, load_result)
    elif isinstance(request, ReviewRequest):
        preparing.note_kin(request, models, catalogue.listed)
    elif isinstance(request, CurveRequest) and request.strengths is None:
        request.strengths = steering.positions(models[request.model])
    elif isinstance(request, SteerRequest | CurveRequest) and any(request.strengths or []):
        steering.check(model := models[request.model])
        if model.strength and "strengths" not in request.model_fields_set:
            request.strengths = [0, model.strength]
    items = len(job_for(kind).plan(request, models))
    submission = Submission(
        **dict(order), kind=kind, name=name, request=request.model_dump(), models=models, stamp=owners.stamp()
    )
    if not isinstance(request, trials.MethodRequest):
        with admission.admitted(order.run_id, kind, request, models, items):
            link.order("/runs", submission.model_dump())
        ballots.add(order.run_id, votes)
        if isinstance(request, EvaluateRequest) and request.reuse:
            preparing.move_voting_link(request, order.run_id, load_result)
        return order.run_id

    trials.check_inputs(request, models)
    with admission.admitted(order.run_id, kind, request, models, items), _files_kept_only_with(order.run_id):
        for file, content in {MARKER: b"", **{each.stored_as: each.content for each in request.uploads}}.items():
            artifacts.write(order.run_id, file, content or b"")
        link.order("/runs", submission.model_dump(mode="json"))
    return order.run_id


def stop(run_id: str) -> None:
    _halt(owners.changeable(run_id))


def is_brief(run_id: str) -> bool:
    """Whether it is interactive work that is under way. Longer work goes through the queue."""
    return any(task.run_id == run_id and task.place == "supervisor" for task in queue.open_tasks())


def resume(run_id: str) -> None:
    """Go on with what is unfinished. A run that is live, or whole, is left as it is."""
    if (result := load_result(owners.changeable(run_id).id)).resumable:
        allowances.spend(runs_a_minute=1)
        with admission.admitted(run_id, result.kind, result.request, result.served, result.total):
            link.order("/runs/resume", _order(run_id, _with_current_keys(result.served)).model_dump())


def rename(run_id: str, name: str | None) -> None:
    stored.rename(owners.changeable(run_id).id, _checked_name(name))


def delete(run_id: str) -> None:
    """Stop it, and remove it with its uploads and files."""
    remove(owners.changeable(run_id))


def remove(run: RunSummary) -> None:
    """Whoever's it is."""
    _halt(run)
    if run.kind == "rank" or run.kind not in JOBS:
        artifacts.delete(run.id)  # First, so that a failure leaves no files that nothing lists.
    stored.delete(run.id)


def summary(run_id: str) -> RunSummary:
    if (run := owners.readable(run_id)).status not in LIVE:
        return run
    unrecorded = statuses.settle()
    return statuses.corrected(stored.summary(run.id), unrecorded)


def load_result(run_id: str) -> Result:
    """A stored result, finished or not."""
    unrecorded = statuses.settle() if owners.readable(run_id).status in LIVE else {}
    return as_result(statuses.corrected(stored.load(run_id), unrecorded))


def find(
    text: str = "", status: Sequence[str] = (), kinds: Sequence[str] = (), limit: int = 20, offset: int = 0
) -> tuple[list[RunSummary], int]:
    """This visitor's, and the recordings. An admin finds everyone's."""
    unrecorded, visitor = statuses.settle(), visitors.current()
    found, total = stored.find(text, status, kinds, limit, offset, None if visitor.admin else visitor.id)
    return [statuses.corrected(run, unrecorded) for run in found], total


def count_by_status() -> dict[str, int]:
    statuses.settle()
    return stored.count_by_status()


def count_live() -> int:
    """Everyone's."""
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


def can_open(run_id: str) -> bool:
    with suppress(UnknownError):
        return bool(owners.readable(run_id))
    return False


def _halt(run: RunSummary) -> None:
    if run.status in LIVE and not link.ask("/runs/stop", run.id):
        statuses.settle()  # A run that was already lost stays so.
        queue.end(run.id, Ending(status="stopped"))


def _with_current_keys(models: Mapping[str, Model]) -> dict[str, Model]:
    """A model that was removed, and added again at the same URL, has its new key."""

    def current(model: Model) -> Model:
        listed = catalogue.listed(model.name) if model.key_pasted else None
        return listed if listed and listed.key_pasted and listed.url == model.url else model

    return {name: current(model) for name, model in models.items()}


def _order(run_id: str, models: Mapping[str, Model]) -> Order:
    found = {name: key for name, model in models.items() if (key := keys.key_for(model))}
    return Order(run_id=run_id, api_keys=found, places=settings.places(), memory_mb=admission.most_memory_mb())


def _require_downloaded(sources: Iterable[str]) -> None:
    for source in sources:
        if Path(source).is_absolute() or not weights.local_folder(source, chat=False):
            # It is not quoted, since by now its form would tell whether such a folder exists.
            raise InputError(
                "A setting names weights that are not a Hugging Face model that this server already holds."
            )


def _checked_name(name: str | None) -> str | None:
    if len(name := " ".join(storable(name or "").split())) > NAME_CHARACTERS:
        raise InputError(f"A run's name holds up to {NAME_CHARACTERS} characters, not {len(name):,}.")
    return name or None


@contextmanager
def _files_kept_only_with(run_id: str) -> Iterator[None]:
    """Those of a run that never comes to be are removed. A supervisor that did not answer may still have created it."""
    try:
        yield
    except SteerboardError:
        with suppress(SteerboardError):
            try:
                stored.summary(run_id)
            except UnknownError:
                artifacts.delete(run_id)
        raise
