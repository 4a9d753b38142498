"""What a method declares, and what it is given. Its page, command, route and stored record derive from this.

docs/adding-a-method.md builds one. Declaring a method must stay light: import torch and its like inside `run`.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Generic, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from steerboard.files.tables import Role, Sheets, Table, sheets
from steerboard.measures.reporting import BOUNDS, Asset, Chart, Downloads, Measure, Outcome, Run, Score, Sheet

if TYPE_CHECKING:
    from steerboard.serving.models import Model


def _located(source: str) -> str:
    """A worker does not share the front end's working folder."""
    return os.path.abspath(source) if os.path.isdir(source := source.strip()) else source  # noqa: PTH100, PTH112


# Of measures.reporting, since the documented interface is this one module.
__all__ = ["Asset", "Chart", "Downloads", "Measure", "Outcome", "Run", "Score", "Sheet"]

PresetName = Literal["quick", "standard", "paper"]
Group = Literal["Alignment", "Defence", "Privacy", "Robustness", "Other data"]
ModelName = Annotated[str, Field(json_schema_extra={"model": True})]  # A setting that names a language model.
# One that names weights for the method to load itself: a Hugging Face id, a folder, or "" for none.
Weights = Annotated[str, Field(max_length=500, json_schema_extra={"weights": True}), AfterValidator(_located)]
SavedName = Annotated[str, Field(max_length=200, json_schema_extra={"classifier": True})]  # A saved classifier, or "".
RARE: dict[str, Any] = {"json_schema_extra": {"rare": True}}  # A setting that the form folds away.
EXAMPLE: dict[str, Any] = {"json_schema_extra": {"example_only": True}}  # One that an upload makes idle.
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
    """It sets size only."""

    values: Mapping[str, Any]
    note: str  # How large it is, and how long it takes.
    cores: int = 1  # These two are what it asks a Ray cluster for, as far as a node has them.
    gpus: int = 0


@dataclass(frozen=True)
class Input:
    name: str
    label: str
    help: str
    roles: tuple[Role, ...] = ()
    most: int = 1  # Files.
    required: bool = True
    table: bool = True  # If not, the method gets the file's bytes.
    reader: Sheets = sheets
    private: bool = False  # No export, link or clone then holds the file, or a digest of it.


@dataclass
class Inputs:
    """An upload or the example, by the names of the method's inputs."""

    tables: dict[str, list[Table]]
    files: dict[str, list[bytes]] = field(default_factory=dict)


def report_estimate(run: Run, chart: Chart, series: str, x: float, estimate: Score) -> None:
    """Add a point with its 95% interval, whose ends are stored as two more series."""
    run.report(chart, series, x, estimate.value)
    for ending, y in zip(BOUNDS, estimate.interval or (), strict=False):
        run.report(chart, series + ending, x, y)


S = TypeVar("S", bound=Settings)
Data = TypeVar("Data")


@dataclass(frozen=True)
class Method(Generic[S, Data]):
    name: str  # Its module's.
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
    read: Callable[[Inputs, S], Data]  # Raises InputError for what cannot run. An upload meets it before it queues.
    run: Callable[[Data, S, Run], Outcome]
    measure: Measure
    own_series: str  # What its charts call it, beside the baselines.
    charts: tuple[Chart, ...]
    reconstruction: bool = False
    models: tuple[str, ...] = ()  # Built-in ones that it asks whatever its settings say.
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
        return [name for name, about in self.settings.model_fields.items() if about.json_schema_extra == {mark: True}]
