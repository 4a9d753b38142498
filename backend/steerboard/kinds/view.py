"""A result for a reader who cannot click. The terminal and the offline report draw these, and know no kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd

    from steerboard.measures.figures import Figure

MOST_ROWS = 500  # That a table shows.


@dataclass
class ViewTable:
    title: str
    columns: list[str]
    rows: list[list[Any]]  # None is a blank cell.
    total: int  # Rows, with those that are not shown.

    @classmethod
    def of(cls, title: str, records: Sequence[Mapping[str, Any]], total: int | None = None) -> Self:
        rows = [list(record.values()) for record in records[:MOST_ROWS]]
        return cls(title, list(records[0]) if records else [], rows, total or len(records))

    @classmethod
    def of_frame(cls, title: str, frame: "pd.DataFrame") -> Self:
        shown = frame[:MOST_ROWS].astype(object).where(frame.notna(), None)
        return cls(title, list(frame.columns), shown.to_numpy().tolist(), len(frame))


@dataclass
class Section:
    """One answer or document."""

    heading: str
    text: str = ""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    html: str = ""  # Already escaped. The report shows it in place of `text`.


@dataclass
class View:
    verdict: str | None = None
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[ViewTable] = field(default_factory=list)
    figures: list["Figure"] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # The names that `Result.download` takes.
    credit: str = ""
