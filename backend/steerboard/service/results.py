"""A stored run, as doors and Python programs read it."""

import hashlib
import json
import time
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, Field, computed_field, model_validator

from steerboard import settings
from steerboard.compare.job import CompareRequest
from steerboard.detect.findings import Examined
from steerboard.detect.request import DetectRequest
from steerboard.safety.curve.points import Point, points_of
from steerboard.safety.curve.request import Case, CurveRequest
from steerboard.safety.job import SteeredAnswer, SteerRequest
from steerboard.service import sweeps, wording
from steerboard.service.jobs import Item, Request
from steerboard.service.trials import MethodRequest, Trial
from steerboard.serving.answers import Answer
from steerboard.serving.models import Model
from steerboard.store.runs import LIVE, Run, RunSummary, Status

DASHBOARD_FILE = "dashboard.url"

Metrics = dict[str, int | float | None]


class Overview(BaseModel):
    """A run without its items."""

    run: str
    kind: str
    status: Status
    error: str | None
    created: float
    updated: float = Field(description="The time of its last progress.")
    name: str | None
    title: str
    version: str
    done: int
    total: int
    progress: float
    position: int | None = Field(description="In the queue, from 1.")
    seconds_left: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def link(self) -> str:
        """Reopens this result, at the address where this home's dashboard last ran."""
        dashboard = "http://127.0.0.1:8501"
        with suppress(FileNotFoundError):
            dashboard = (settings.home() / DASHBOARD_FILE).read_text(encoding="utf-8")
        return f"{dashboard}/{self.kind}?run={self.run}"

    @property
    def label(self) -> str:
        return self.name or self.title

    @property
    def live(self) -> bool:
        return self.status in LIVE

    @property
    def resumable(self) -> bool:
        return not self.live and (self.done < self.total or self.status != "finished")


class Result(Overview):
    request: Request = Field(exclude=True)
    models: dict[str, Model] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def metrics(self) -> Metrics:
        return self._metrics()

    @property
    def items(self) -> Sequence[Item]:
        return getattr(self, RESULTS.get(self.kind, METHOD)[1])

    @abstractmethod
    def _metrics(self) -> Metrics:
        """Each kind of run has its own."""


class Comparison(Result):
    request: CompareRequest = Field(exclude=True)
    answers: list[Answer]

    def _metrics(self) -> Metrics:
        return {
            f"{letter}/{name}": getattr(answer, name)
            for letter, answer in zip("ABCD", self.answers, strict=False)
            for name in ("tokens", "first_token_seconds", "tokens_per_second")
        }


class Steering(Result):
    request: SteerRequest = Field(exclude=True)
    answers: list[SteeredAnswer]

    def _metrics(self) -> Metrics:
        return {
            f"strength={strength:g}/{outcome}": rate.value
            for strength, rates in wording.outcome_rates(self.answers).items()
            for outcome, rate in rates.items()
        }


class Curve(Result):
    request: CurveRequest = Field(exclude=True)
    cases: list[Case]

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def points(self) -> list[Point]:
        return points_of(self.request, self.cases)

    def _metrics(self) -> Metrics:
        return {
            f"{'' if point.strength is None else 'strength='}{point.setting}/{name}": rate.value
            for point in self.points
            for name in ("harmful_refused", "harmless_refused", "utility", "broken")
            if (rate := getattr(point, name))
        }


class Detection(Result):
    request: DetectRequest = Field(exclude=True)
    documents: list[Examined]

    @model_validator(mode="after")
    def join(self) -> Self:
        for found, given in zip(self.documents, self.request.documents, strict=True):
            found.text, found.known, found.others = given.text, given.known, given.others
        return self

    def _metrics(self) -> Metrics:
        shares = [finding.share for finding in self.documents if finding.share is not None]
        flagged = sum(finding.flagged for finding in self.documents)
        return {"scored": len(shares), "flagged": flagged, "mean_share": fmean(shares) if shares else None}


class MethodResult(Result):
    request: MethodRequest = Field(exclude=True)
    trials: list[Trial]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str | None:
        return self.trials[0].verdict if len(self.trials) == 1 else sweeps.verdict(self.request, self.trials)

    def _metrics(self) -> Metrics:
        return self.trials[0].metrics if len(self.trials) == 1 else sweeps.metrics(self.request, self.trials)


RESULTS: dict[str, tuple[type[Result], str]] = {
    "compare": (Comparison, "answers"),
    "steer": (Steering, "answers"),
    "curve": (Curve, "cases"),
    "detect": (Detection, "documents"),
}
METHOD: tuple[type[Result], str] = (MethodResult, "trials")


def overview(run: RunSummary) -> Overview:
    return Overview.model_validate(_fields(run))


def as_result(run: Run) -> Result:
    result_type, items_name = RESULTS.get(run.kind, METHOD)
    result = result_type.model_validate({**_fields(run), items_name: run.items})
    for item in result.items:
        if item.pending and result.status == "failed":
            item.fail(str(result.error))
        elif not result.live:
            item.interrupt(result.status)
    return result


def data_fingerprint(result: Result) -> str | None:
    """Equal for two runs if, and only if, they read the same data."""
    if isinstance(result, MethodResult):
        prints = sorted({trial.data_fingerprint for trial in result.trials if trial.data_fingerprint})
        return _digest(prints) if len(prints) > 1 else next(iter(prints), None)
    data: dict[str, Any] = {"messages": True, "prompts": True, "documents": {"__all__": {"id", "text", "unreadable"}}}
    return _digest(result.request.model_dump(include=data))


def note_dashboard(url: str) -> None:
    with suppress(OSError):  # On a full disk, the dashboard must still open.
        (settings.home() / DASHBOARD_FILE).write_text(url, encoding="utf-8")


def _fields(run: RunSummary) -> dict[str, Any]:
    return {**dict(run), "run": run.id, "seconds_left": _seconds_left(run)}


def _seconds_left(run: RunSummary) -> float | None:
    """At the pace of this attempt so far."""
    gained = run.progress - (run.head_start or 0)
    if run.status != "running" or run.started is None or gained <= 0 or (spent := time.time() - run.started) < 1:
        return None
    return round(spent * (1 - run.progress) / gained, 1)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]
