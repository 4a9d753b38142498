"""What an experiment reports: its charts, scores, tables and files. Methods import these from `methods.contract`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

if TYPE_CHECKING:
    from steerboard.serving.client import Engine
    from steerboard.serving.models import Model

BOUNDS = (", 95% from", ", 95% to")


@dataclass(frozen=True)
class Chart:
    key: str
    title: str
    x: str
    y: str
    meaning: str
    mark: Literal["line", "point"] = "line"
    y_format: str = ",.6~r"  # A d3 format.
    log_x: bool = False


@dataclass(frozen=True)
class Measure:
    """What the method and its baselines are scored by."""

    title: str
    meaning: str
    format: str = ",.3f"  # One that Python and d3 share, such as ".1%".


class Score(BaseModel):
    name: str
    value: float | None
    interval: tuple[float, float] | None = None  # 95%. None for an exact figure.


@dataclass(frozen=True)
class Sheet:
    """A table that the user can download."""

    title: str
    columns: Mapping[str, Sequence[Any]]

    @classmethod
    def of(cls, title: str, rows: Sequence[Mapping[str, Any]]) -> "Sheet":
        return cls(title, {name: [row[name] for row in rows] for name in rows[0]})

    def without_blanks(self) -> "Sheet":
        """A copy without the columns that hold only None."""
        return Sheet(self.title, {name: own for name, own in self.columns.items() if any(x is not None for x in own)})


AssetType = Literal["adapter", "scorer", "classifier"]


class Asset(NamedTuple):
    """A download that can also be saved under a name, and then used elsewhere in Steerboard."""

    type: AssetType
    title: str


Downloads = dict[str, str | Asset]  # The names of files that `Run.save` was given, each with its title.


@dataclass
class Outcome:
    verdict: str
    scores: list[Score]  # The method's own comes first.
    metrics: dict[str, float]  # A timing has "seconds" in its name. All others repeat exactly for a seed.
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sheets: dict[str, Sheet] = field(default_factory=dict)
    downloads: Downloads = field(default_factory=dict)


T = TypeVar("T")


class Run(Protocol):
    """A method's handle on its run. To resume, `run` is called again from the top, and finished steps are skipped."""

    @property
    def seed(self) -> int: ...

    @property
    def key(self) -> str:
        """An id that is unique to this trial, and stays the same when it resumes."""

    @property
    def gpus(self) -> int:
        """How many GPUs the preset may use, if the machine has them."""

    def plan(self, steps: int) -> None:
        """Say how many steps there will be."""

    def step(self, name: str, work: Callable[[], T]) -> T:
        """Run `work` once, and store its result for resuming. It returns JSON types, and uses its own random stream."""

    def advance(self, fraction: float) -> None:
        """Say how far the current step has come."""

    def report(self, chart: Chart, series: str, x: float, y: float | None) -> None:
        """Add a point. A value that is missing or not finite shows as a gap."""

    def save(self, name: str, content: bytes) -> None:
        """Keep a file: a download, or a checkpoint for a later step."""

    def load(self, name: str) -> bytes: ...

    def model(self, name: str) -> "Model":
        """The model that a `ModelName` setting names, for a method that loads the weights itself."""

    def ask(self, model: str, work: Callable[["Engine"], Awaitable[T]]) -> T:
        """Use the engine of a model that a `ModelName` setting, or the method's `models`, names."""


def stated(score: Score, form: str) -> str:
    if score.value is None:
        return "missing"
    interval = f" (95% interval {score.interval[0]:{form}} to {score.interval[1]:{form}})" if score.interval else ""
    return f"{score.value:{form}}{interval}"
