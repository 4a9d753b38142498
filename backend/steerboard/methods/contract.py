"""What a method declares, and what it is given. Its page, command, route and stored record derive from this.

docs/adding-a-method.md builds one. Declaring a method must stay light: import torch and its like inside `run`.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from steerboard.core import settings as environment
from steerboard.files.tables import Role, Sheets, Table, sheets
from steerboard.measures.reporting import BOUNDS, Asset, Chart, Downloads, Measure, Outcome, Run, Score, Sheet

if TYPE_CHECKING:
    from steerboard.serving.models import Model


def _absolute(source: str) -> str:
    """Make a folder's path absolute, since a worker does not share the front end's working folder."""
    return os.path.abspath(source) if os.path.isdir(source := source.strip()) else source  # noqa: PTH100, PTH112


# These come from measures.reporting, so that a method's author imports from this one module.
__all__ = ["Asset", "Chart", "Downloads", "Measure", "Outcome", "Run", "Score", "Sheet"]

T = TypeVar("T")
S = TypeVar("S", bound="Settings")
Data = TypeVar("Data")
PresetName = Literal["quick", "standard", "paper"]
Group = Literal["Alignment", "Defence", "Privacy", "Robustness", "Other data"]
ModelName = Annotated[str, Field(json_schema_extra={"model": True})]  # A setting that names a language model.
# A setting that names weights for the method to load itself: a Hugging Face id, a folder, or "" for none.
Weights = Annotated[str, Field(max_length=500, json_schema_extra={"weights": True}), AfterValidator(_absolute)]
SavedName = Annotated[str, Field(max_length=200, json_schema_extra={"classifier": True})]  # A saved classifier, or "".
RARE: dict[str, Any] = {"json_schema_extra": {"rare": True}}  # A setting that the form folds away.
EXAMPLE: dict[str, Any] = {"json_schema_extra": {"example_only": True}}  # A setting that only the example uses.
LONG: dict[str, Any] = {"json_schema_extra": {"long": True}}  # A text of several lines, which the form always shows.


class Settings(BaseModel):
    """A field's description is its help, and its bounds hold in every front end."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class Paper:
    title: str
    authors: str
    url: str
    venue: str = ""  # Where and when it was published.

    @property
    def credit(self) -> str:
        return f"{self.authors}, {self.venue}" if self.venue else self.authors


@dataclass(frozen=True)
class Preset:
    """Values for the settings that decide a run's size, and for no others."""

    values: Mapping[str, Any]
    note: str  # How large it is, and how long it takes.
    cores: int = 1  # The cores and GPUs that a run asks a Ray cluster for, as far as a node has them.
    gpus: int = 0


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    help: str
    roles: tuple[Role, ...] = ()
    most: int = 1  # The most files that it takes.
    required: bool = True
    table: bool = True  # If not, the method gets the file's bytes.
    reader: Sheets = sheets
    private: bool = False  # If so, no export, link or clone holds the file, or a digest of it.


@dataclass
class Inputs:
    """The uploaded files or the built-in example, keyed by the names of the method's inputs."""

    tables: dict[str, list[Table]]
    files: dict[str, list[bytes]] = field(default_factory=dict)

    def file(self, name: str) -> bytes | None:
        """The content of an optional input that takes one file."""
        return next(iter(self.files.get(name, [])), None)


def table_of(name: str, columns: Sequence[str], rows: list[list[str]], roles: Sequence[Role]) -> Table:
    """A table for a built-in example, with its columns matched to roles as an upload's are."""
    table = Table(name, list(columns), rows)
    table.cast(roles, {})
    return table


def rows_by_role(table: Table) -> list[dict[str, str]]:
    """Each row's stripped cells, keyed by role. A role that has no column has no key."""
    return [{role: cells[index].strip() for role, index in table.roles.items()} for cells in table.rows]


def lazy_experiment(package: str, threads: int | None = None) -> Callable[[Any, Any, Run], Outcome]:
    """A `Method.run` that calls `experiment` in the package's module of that name, and imports it only then.

    While it runs, torch uses `threads` threads. By default, that is as many as Steerboard's settings allow.
    """

    def start(data: Any, settings: Any, run: Run) -> Outcome:
        import torch

        from steerboard.lm.hardware import use_threads

        before = torch.get_num_threads()
        use_threads(threads or environment.threads())
        try:
            return import_module(f"{package}.experiment").experiment(data, settings, run)
        finally:
            use_threads(before)

    return start


def tracked(run: Run, items: Collection[T]) -> Iterator[T]:
    """Yield the items, and advance the current step after each."""
    for done, item in enumerate(items, start=1):
        yield item
        run.advance(done / len(items))


def report_estimate(run: Run, chart: Chart, series: str, x: float, estimate: Score) -> None:
    """Add a point with its 95% interval, whose ends are stored as two more series."""
    run.report(chart, series, x, estimate.value)
    for ending, y in zip(BOUNDS, estimate.interval or (), strict=False):
        run.report(chart, series + ending, x, y)


@dataclass(frozen=True)
class Method(Generic[S, Data]):
    name: str  # The same as its module's name.
    title: str
    question: str
    group: Group
    paper: Paper
    departures: str  # How this version differs from the published method.
    settings: type[S]
    presets: Mapping[PresetName, Preset]
    inputs: tuple[Input, ...]
    example_note: str
    example: Callable[[S, int], Inputs]  # From the settings and the seed.
    read: Callable[[Inputs, S], Data]  # Raises InputError for bad input. Uploads are read before a run queues.
    run: Callable[[Data, S, Run], Outcome]
    measure: Measure
    own_series: str  # The name of the method's own series in its charts, beside the baselines'.
    charts: tuple[Chart, ...]
    reconstruction: bool = False
    models: tuple[str, ...] = ()  # Built-in models that it uses, whatever its settings say.
    # Raises InputError, before the run queues, if the named models do not suit the settings or the uploads.
    admit: Callable[[Inputs, S, Mapping[str, "Model"]], None] | None = None
    makes_dial: bool = False  # Whether a trial whose metric "works" is 1 saves a safety calibration.
    harmful_files: tuple[str, ...] = ()  # Downloads that hold answers to harmful prompts. No recording ships them.

    @property
    def sizes(self) -> set[str]:
        """The settings that its presets set."""
        return {name for preset in self.presets.values() for name in preset.values}

    def marked(self, mark: Literal["model", "weights", "rare", "example_only", "long"]) -> list[str]:
        """The settings that are a `ModelName`, `Weights`, `RARE`, `EXAMPLE` or `LONG`."""
        return [name for name, info in self.settings.model_fields.items() if info.json_schema_extra == {mark: True}]
