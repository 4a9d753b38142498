"""A stored run, as doors and Python programs read it."""

import hashlib
import json
import time
from functools import cached_property
from statistics import fmean
from typing import Any, Self

from pydantic import Field, computed_field, model_validator

from steerboard.compare.job import CompareRequest
from steerboard.detect.findings import Examined
from steerboard.detect.request import DetectRequest
from steerboard.safety.curve.points import Point, points_of
from steerboard.safety.curve.request import Case, CurveRequest
from steerboard.safety.job import SteeredAnswer, SteerRequest
from steerboard.service import sweeps, wording
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking
from steerboard.service.overview import Metrics, Overview, Result
from steerboard.service.trials import MethodRequest, Trial
from steerboard.serving.answers import Answer
from steerboard.store.runs import Run, RunSummary


class Comparison(Result):
    items_name = "answers"

    request: CompareRequest = Field(exclude=True)
    answers: list[Answer]

    def _metrics(self) -> Metrics:
        return {
            f"{letter}/{name}": getattr(answer, name)
            for letter, answer in zip("ABCD", self.answers, strict=False)
            for name in ("tokens", "first_token_seconds", "tokens_per_second")
        }


class Steering(Result):
    items_name = "answers"

    request: SteerRequest = Field(exclude=True)
    answers: list[SteeredAnswer]

    def _metrics(self) -> Metrics:
        return {
            f"strength={strength:g}/{outcome}": rate.value
            for strength, rates in wording.outcome_rates(self.answers).items()
            for outcome, rate in rates.items()
        }


class Curve(Result):
    items_name = "cases"

    request: CurveRequest = Field(exclude=True)
    cases: list[Case]

    @model_validator(mode="after")
    def mark_quiz(self) -> Self:
        """Store format 7 does not say which cases are added questions."""
        added = {each.prompt for each in self.request.prompts if each.quiz}
        for case in self.cases:
            case.quiz = case.prompt in added
        return self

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
    items_name = "documents"

    request: DetectRequest = Field(exclude=True)
    documents: list[Examined]

    @model_validator(mode="after")
    def join(self) -> Self:
        for found, given in zip(self.documents, self.request.documents, strict=True):
            found.text, found.known, found.others = given.text, given.known, given.others
        return self

    def _metrics(self) -> Metrics:
        shares = [finding.tabled_share for finding in self.documents if finding.tabled_share is not None]
        scored = sum(finding.share is not None for finding in self.documents)
        flagged = sum(finding.flagged for finding in self.documents)
        return {"scored": scored, "flagged": flagged, "mean_share": fmean(shares) if shares else None}


class MethodResult(Result):
    items_name = "trials"

    request: MethodRequest = Field(exclude=True)
    trials: list[Trial]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str | None:
        return self.trials[0].verdict if len(self.trials) == 1 else sweeps.verdict(self.request, self.trials)

    def _metrics(self) -> Metrics:
        return self.trials[0].metrics if len(self.trials) == 1 else sweeps.metrics(self.request, self.trials)


RESULTS: dict[str, type[Result]] = {
    "compare": Comparison,
    "evaluate": Evaluation,
    "review": PeerReview,
    "rank": Ranking,
    "steer": Steering,
    "curve": Curve,
    "detect": Detection,
}


def overview(run: RunSummary) -> Overview:
    return Overview.model_validate(_fields(run))


def as_result(run: Run) -> Result:
    result_type = RESULTS.get(run.kind, MethodResult)
    result = result_type.model_validate({**_fields(run), result_type.items_name: run.items})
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
    if isinstance(result, Ranking):
        return result.boards[0].data_fingerprint
    data: dict[str, Any] = {
        "imported": True,
        "questions": True,
        "messages": True,
        "prompts": True,
        "documents": {"__all__": {"id", "text", "unreadable"}},
    }
    return _digest(result.request.model_dump(include=data))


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
