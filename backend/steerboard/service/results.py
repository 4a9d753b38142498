"""A stored run, as doors and Python programs read it."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, Field, computed_field

from steerboard import settings
from steerboard.compare.job import CompareRequest
from steerboard.detect.job import DetectRequest, Finding
from steerboard.safety.job import SteeredAnswer, SteerRequest
from steerboard.service.jobs import Item, Request
from steerboard.serving.answers import Answer
from steerboard.serving.models import Model
from steerboard.store.runs import Run, Status

DASHBOARD_FILE = "dashboard.url"


class Result(BaseModel):
    run: str
    kind: str
    status: Status
    error: str | None
    created: float
    request: Request = Field(exclude=True)
    models: dict[str, Model] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def link(self) -> str:
        """Reopens this result, at the address where this home's dashboard last ran."""
        dashboard = "http://127.0.0.1:8501"
        with suppress(FileNotFoundError):
            dashboard = (settings.home() / DASHBOARD_FILE).read_text(encoding="utf-8")
        return f"{dashboard}/{self.kind}?run={self.run}"

    @property
    def live(self) -> bool:
        return self.status in ("queued", "running")

    @property
    def items(self) -> Sequence[Item]:
        return getattr(self, RESULTS[self.kind][1])


class Comparison(Result):
    request: CompareRequest = Field(exclude=True)
    answers: list[Answer]


class Steering(Result):
    request: SteerRequest = Field(exclude=True)
    answers: list[SteeredAnswer]


class Detection(Result):
    request: DetectRequest = Field(exclude=True)
    documents: list[Finding]


RESULTS: dict[str, tuple[type[Result], str]] = {
    "compare": (Comparison, "answers"),
    "steer": (Steering, "answers"),
    "detect": (Detection, "documents"),
}


def as_result(run: Run) -> Result:
    result_type, items_name = RESULTS[run.kind]
    result = result_type.model_validate({**dict(run), "run": run.id, items_name: run.items})
    if result.status == "lost":
        for item in result.items:
            item.interrupt("lost")
    return result


def note_dashboard(url: str) -> None:
    (settings.home() / DASHBOARD_FILE).write_text(url, encoding="utf-8")
