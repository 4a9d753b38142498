"""What a kind of run declares. The code that starts, queues, charges, shares and exports runs reads only this.

docs/architecture.md walks through adding a kind.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from steerboard.access.limits import Usage
from steerboard.core.formatting import count
from steerboard.kinds.base import Item, Request
from steerboard.kinds.result import Overview, Result
from steerboard.kinds.view import View
from steerboard.models import catalogue
from steerboard.serving.client import Connect
from steerboard.serving.models import Model
from steerboard.store.runs import Run
from steerboard.store.traces import TraceBuffer

if TYPE_CHECKING:
    from steerboard.measures.figures import Figure

RequestT = TypeVar("RequestT", bound=Request)
ItemT = TypeVar("ItemT", bound=Item)
ResultT = TypeVar("ResultT", bound=Result)


@dataclass
class Setup:
    """What goes with a request while a front end prepares its run."""

    run_id: str
    listed_only: bool  # If so, the request may not make this server open a folder or download a model.
    models: dict[str, Model] = field(default_factory=dict)  # Those that have been looked up, by name.
    files: dict[str, bytes] = field(default_factory=dict)  # To be stored with the run.
    on_created: list[Callable[[], None]] = field(default_factory=list)

    def model(self, name: str) -> Model:
        if name not in self.models:
            self.models[name] = catalogue.offered(name) if self.listed_only else catalogue.resolve(name)
        return self.models[name]


@dataclass
class Job(Generic[RequestT, ItemT]):
    """A run's unfinished items, or one worker's share of them."""

    run_id: str
    request: RequestT
    models: Mapping[str, Model]
    items: Mapping[int, ItemT]  # By position.
    connect: Connect
    changed: Callable[[int], None]  # Marks the item at that position to be stored.
    traces: TraceBuffer

    def fail(self, position: int, error: str) -> None:
        self.items[position].fail(error)
        self.changed(position)


class Needs(NamedTuple):
    """How a queued run is shared out among workers."""

    cores: int = 1
    gpus: int = 0
    together: int = 1  # Neighbouring items that must go to the same worker.
    one_by_one: bool = False  # Whether each item is long enough to be a task of its own.


class Export(NamedTuple):
    title: str
    ending: str  # Of the file's name.
    write: Callable[[Sequence[Any]], bytes]  # From one or more results.
    media_type: str = "text/csv"


class Kind(ABC, Generic[RequestT, ItemT, ResultT]):
    name: str  # Its module's.
    title: str
    icon = "science"  # One of Material's.
    noun: str  # What one item is called.
    request: type[RequestT]
    item: type[ItemT]
    result: type[ResultT]
    # By format. They add to the formats that every run has, or take one's place.
    exports: Mapping[str, Export] = {}
    item_limit = "run_items"  # The demo's limit that its items count against.
    supersedes = False  # Whether starting one on a page stops the quick one before it.

    def parse(self, fields: Mapping[str, Any]) -> RequestT:
        return self.request.model_validate(fields)

    def prepare(self, request: RequestT, setup: Setup) -> RequestT:
        """Fill in what the request takes from the catalogue or from other runs."""
        return request

    @abstractmethod
    def plan(self, request: RequestT, setup: Setup) -> list[ItemT]:
        """The run's blank items. Raise InputError for whatever cannot run.

        Work that takes seconds and no model may be done here. If every item is done, the run is stored as finished.
        """

    @abstractmethod
    def cost(self, request: RequestT) -> Iterable[Usage]:
        """The most that it can ask of its models. A demo or a team's server charges this before the run starts."""

    def needs(self, request: RequestT) -> Needs:
        return Needs()

    async def run(self, job: Job[RequestT, ItemT]) -> None:
        """Fill in the job's items. An error that this raises ends the run, so fail an item whose error is its own."""
        raise NotImplementedError

    @abstractmethod
    def disclosure(self, result: ResultT) -> Iterable[str]:
        """What anyone with a shared link can read, in phrases that its owner sees before sharing it."""

    @abstractmethod
    def view(self, result: ResultT, *, full: bool) -> View:
        """Only a `full` view, which is the report's, has the figures and the long tables."""

    def overlay(self, results: Sequence[ResultT]) -> list["Figure"]:
        """The figures that set several of its runs side by side."""
        return []

    def progress(self, run: Overview) -> str:
        return f"{run.done:,} of {count(run.total, self.noun)} done"

    def private_files(self, request: dict[str, Any]) -> Iterable[str]:
        """The files of a stored request that a backup leaves out, unless it is asked for them."""
        return ()

    @property
    def pages(self) -> Sequence[str]:
        """The pages that start its runs."""
        return [self.name]

    def pages_for(self, result: ResultT) -> Sequence[str]:
        """The pages that can show this result, the best first."""
        return self.pages

    def example(self, page: str) -> dict[str, Any]:
        """The request that one of its pages opens on, and that a demo's recording shows."""
        return {}

    def record(self, run: Run) -> dict[str, bytes]:
        """Take out of the run what a recording must not ship, and return the files that it needs."""
        return {}
