"""The kinds of run, and what the supervisor needs to know of each."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from steerboard.compare import job as compare
from steerboard.detect import job as detect
from steerboard.safety import job as safety
from steerboard.serving.answers import Answer
from steerboard.serving.models import Model

Request = compare.CompareRequest | safety.SteerRequest | detect.DetectRequest
Item = Answer | detect.Finding


@dataclass(frozen=True)
class Job:
    request: type[Request]
    plan: Callable[..., list[Any]]  # The run's items, still blank. It refuses what cannot run.
    run: Callable[..., Awaitable[None]]  # Fills the items in, and says which it has changed.


JOBS = {
    "compare": Job(compare.CompareRequest, compare.plan, compare.compare),
    "steer": Job(safety.SteerRequest, safety.plan, safety.steer),
    "detect": Job(detect.DetectRequest, detect.plan, detect.detect),
}


class Submission(BaseModel):
    """A door's request to the supervisor. The door looks up models and keys, in its own folder and environment."""

    kind: str
    request: dict[str, Any]
    models: dict[str, Model]
    keys: dict[str, str]
