"""What every kind of run has."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import ClassVar

from pydantic import BaseModel, Field, computed_field

from steerboard import settings
from steerboard.service.jobs import Item, Request
from steerboard.serving.models import Model
from steerboard.store.runs import LIVE, Status, Visibility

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
    author: str | None = Field(None, description="Who started it, if they had signed in.")
    visibility: Visibility = Field("private", description="Who can open it in a demo or on a team's server.")
    expires: float | None = Field(None, description="When a demo deletes it.")
    visitor: str | None = Field(None, exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def link(self) -> str:
        """Reopens this result, at the public address, or else where this home's dashboard last ran."""
        dashboard = "http://127.0.0.1:8501"
        with suppress(FileNotFoundError):
            dashboard = (settings.home() / DASHBOARD_FILE).read_text(encoding="utf-8")
        return f"{settings.public_url() or dashboard}/{self.kind}?run={self.run}"

    @property
    def label(self) -> str:
        return "Recorded example: " * self.recorded + (self.name or self.title)

    @property
    def recorded(self) -> bool:
        return self.visibility == "recorded"

    @property
    def live(self) -> bool:
        return self.status in LIVE

    @property
    def resumable(self) -> bool:
        return not self.live and (self.done < self.total or self.status != "finished")


class Result(Overview):
    items_name: ClassVar[str]

    request: Request = Field(exclude=True)
    models: dict[str, Model] = Field(exclude=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def metrics(self) -> Metrics:
        return self._metrics()

    @property
    def items(self) -> Sequence[Item]:
        return getattr(self, self.items_name)

    @property
    def served(self) -> dict[str, Model]:
        """The models that it asks, by name."""
        return self.models

    @abstractmethod
    def _metrics(self) -> Metrics:
        """Each kind of run has its own."""


def note_dashboard(url: str) -> None:
    with suppress(OSError):  # On a full disk, the dashboard must still open.
        (settings.home() / DASHBOARD_FILE).write_text(url, encoding="utf-8")
