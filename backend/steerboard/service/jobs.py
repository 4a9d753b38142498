"""The kinds of run: the jobs, and a kind for each method."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from steerboard.compare import job as compare
from steerboard.compare.evaluate import job as evaluate
from steerboard.compare.evaluate.request import Cell, EvaluateRequest
from steerboard.compare.ranking.request import Leaderboard, RankRequest
from steerboard.compare.review import job as review
from steerboard.compare.review.request import Review, ReviewRequest
from steerboard.detect import job as detect
from steerboard.detect.findings import Finding
from steerboard.detect.request import DetectRequest
from steerboard.safety import job as safety
from steerboard.safety.curve import job as curve
from steerboard.safety.curve.request import Case, CurveRequest
from steerboard.service import trials
from steerboard.serving.answers import Answer
from steerboard.serving.models import Model

Request = (
    compare.CompareRequest
    | EvaluateRequest
    | ReviewRequest
    | RankRequest
    | safety.SteerRequest
    | CurveRequest
    | DetectRequest
    | trials.MethodRequest
)
Item = Answer | Cell | Review | Leaderboard | Case | Finding | trials.Trial


@dataclass(frozen=True)
class Job:
    request: type[Request]
    item: type[Item]
    noun: str  # What an item is called.
    plan: Callable[..., list[Any]]  # The run's items, still blank. It refuses what cannot run.
    # Fills in the items that it is given, by position, and says which it has changed. Methods have work/journal.py.
    run: Callable[..., Awaitable[None]] | None = None
    together: Callable[[Any], int] = lambda request: 1  # How many items in a row must go to one worker.


JOBS = {
    "compare": Job(compare.CompareRequest, Answer, "answer", compare.plan, compare.compare),
    "evaluate": Job(EvaluateRequest, Cell, "answer", evaluate.plan, evaluate.evaluate),
    "review": Job(ReviewRequest, Review, "review", review.plan, review.review),
    "rank": Job(RankRequest, Leaderboard, "leaderboard", lambda request, models: []),  # It is stored as finished.
    "steer": Job(
        safety.SteerRequest, safety.SteeredAnswer, "answer", safety.plan, safety.steer, lambda r: len(r.strengths)
    ),
    "curve": Job(CurveRequest, Case, "prompt", curve.plan, curve.sweep),
    "detect": Job(DetectRequest, Finding, "document", detect.plan, detect.detect),
}
METHOD = Job(trials.MethodRequest, trials.Trial, "trial", trials.plan)


def job_for(kind: str) -> Job:
    return JOBS.get(kind, METHOD)


class Order(BaseModel):
    """What a door tells the supervisor. It looks up keys and models itself, in its own environment and folder."""

    run_id: str
    api_keys: dict[str, str]
    places: dict[str, str]
    memory_mb: int | None = None  # The most that each of its workers may take.


class Submission(Order):
    kind: str
    name: str | None
    request: dict[str, Any]
    models: dict[str, Model]
    stamp: dict[str, Any] = {}  # Whose it is, and when it expires.
