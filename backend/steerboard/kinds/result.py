"""A stored run, as front ends and Python programs read it. Each kind has its own subclass of `Result`."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

from pydantic import BaseModel, Field, computed_field

from steerboard.core import settings
from steerboard.core.errors import NotFoundError
from steerboard.kinds.base import Item, Request
from steerboard.serving.models import Model
from steerboard.store.runs import LIVE, Status, Visibility

DASHBOARD_FILE = "dashboard.url"
LETTERS = "ABCDEFGH"  # They stand for a run's contestants in the names of its settings.

Metrics = dict[str, int | float | None]


class MlflowRun(NamedTuple):
    status: str
    data_fingerprint: str | None
    parameters: dict[str, Any]
    metrics: Metrics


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
        return f"{settings.environment().url or dashboard}/{self.kind}?run={self.run}"

    @property
    def label(self) -> str:
        return ("Recorded example: " if self.recorded else "") + (self.name or self.title)

    @property
    def is_recorded_copy(self) -> bool:
        """Whether it is a visitor's copy of a recording, and so holds no live answers."""
        return False

    @property
    def has_private_input(self) -> bool:
        return False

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

    def _metrics(self) -> Metrics:
        return {}

    def engines(self) -> dict[str, list[Model]]:
        """The engines that it may be waiting for, by model name. A dial's gate reads on the embedded one."""
        return {name: [model, model.on_embedded()] if model.dial else [model] for name, model in self.served.items()}

    def data_fingerprint(self) -> str | None:
        """Equal for two runs if, and only if, they read the same data."""
        return digest_of(self.request.model_dump(include=self.request.data_fields))

    def parameters(self) -> dict[str, Any]:
        """Every setting, under the name that a clone changes it by."""
        return dict(_flat(self._request_fields(self.request.data_fields | self.request.origin_fields)))

    def parameter_schemas(self) -> dict[str, Any]:
        """The JSON Schema of any of `parameters` that has a title or a set of choices."""
        return {}

    def idle_parameters(self) -> list[str]:
        """The settings that had no effect on this run."""
        return []

    def replay_fields(self, *, portable: bool = False) -> dict[str, Any]:
        """The request that runs it again. A `portable` one must do so in a later release too."""
        return self._request_fields(set())

    def set_parameter(self, fields: Any, name: str, value: Any) -> None:
        """Change one of `parameters` in what `replay_fields` gave."""
        *path, last = name.split(".")
        for part in path:
            fields = fields["contestants"][LETTERS.index(part)] if part in tuple(LETTERS) else fields[part]
        fields[last] = value

    def _request_fields(self, exclude: set[str]) -> dict[str, Any]:
        """A kind that draws seeds writes them in here, so that a clone uses the same ones."""
        return self.request.model_dump(exclude=exclude)

    def records(self) -> Iterable[dict[str, Any]]:
        """The rows of its CSV export."""
        return ({"run": self.run, **item.model_dump()} for item in self.items)

    def json_extras(self) -> dict[str, Any]:
        """What its JSON export holds beside its own fields."""
        return {}

    def mlflow_runs(self) -> list[MlflowRun]:
        return [MlflowRun(self.status, self.data_fingerprint(), self.parameters(), self.metrics)]

    def download(self, trial: int, name: str) -> bytes:
        """A file that it has produced."""
        raise NotFoundError(f"Trial {trial} of this run has no file '{name[:80]}'. It has: none.")


def note_dashboard(url: str) -> None:
    with suppress(OSError):  # On a full disk, the dashboard must still open.
        (settings.home() / DASHBOARD_FILE).write_text(url, encoding="utf-8")


def distinct_labels(results: Sequence[Result]) -> list[str]:
    return [f"{number}. {result.label[:60]}" for number, result in enumerate(results, start=1)]


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _flat(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in fields.items():
        if key == "contestants":
            yield from _flat(dict(zip(LETTERS, value, strict=False)))
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
