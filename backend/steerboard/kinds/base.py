"""What every kind's request and items build on."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import ClassVar, Self, TypeVar

from pydantic import BaseModel

from steerboard.core.types import Strict

UNFINISHED = ("waiting", "error", "stopped", "lost")

T = TypeVar("T")
Key = TypeVar("Key")


class Request(Strict):
    # The fields that hold the data, and those that say where it came from. All others are settings, which a clone
    # can change.
    data_fields: ClassVar[set[str]] = set()
    origin_fields: ClassVar[set[str]] = set()

    @property
    @abstractmethod
    def title(self) -> str:
        """What the run is called until someone names it."""

    @property
    def model_names(self) -> list[str]:
        return []

    @property
    def sources(self) -> set[str]:
        """Every model that it names, served or loaded by the run itself."""
        return set(self.model_names)

    @property
    def queues(self) -> bool:
        """Whether it waits for a worker. If not, the supervisor starts on it at once."""
        return True

    @property
    def characters(self) -> int:
        """Of all the text that it holds."""
        return _characters(self.model_dump())


class Item(BaseModel):
    """One piece of a run's work, which is stored by itself and can be done again.

    It is "waiting" until it is "finished", meets an "error", or its run is "stopped" or "lost". Any other status also
    counts as done, and says how. An item with a `progress`, from 0 to 1, moves its run's progress bar meanwhile.
    """

    status: str = "waiting"
    error: str | None = None

    @property
    def pending(self) -> bool:
        return self.status == "waiting"

    @property
    def done(self) -> bool:
        return self.status not in UNFINISHED

    def finish(self) -> None:
        if self.pending:
            self.status = "finished"

    def fail(self, error: str) -> None:
        self.status, self.error = "error", error

    def interrupt(self, status: str) -> None:
        if self.pending:
            self.status = status

    def blank(self) -> Self:
        """The item as a resumed run takes it up again."""
        return self.model_copy(update={"status": "waiting", "error": None})


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _characters(value: object) -> int:
    if isinstance(value, dict | list | tuple):
        return sum(map(_characters, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 0
