"""The one reader of tables: CSV, TSV, XLSX, JSON, JSONL and Parquet, gzipped or not, as people really save them."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from steerboard.core.errors import HeaderError, InputError
from steerboard.files.grids import HEADER_WITHIN, Grid, grids, trimmed
from steerboard.files.text import read_bytes, suffix
from steerboard.files.writing import unguarded

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".parquet")
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
LONGEST_LITERAL = 20_000  # Characters. Python's parser needs hundreds of bytes for each.


@dataclass(frozen=True)
class Role:
    """What a column means. A header of this name, or of an alias, takes the role unless the analyst maps another."""

    name: str
    label: str = ""
    aliases: tuple[str, ...] = ()
    required: bool = False
    offered: bool = True  # Whether a page offers to map it. Any role can be mapped by name.


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: Sequence[list[str]]  # A list, unless the table was read with `large`.
    row_numbers: Sequence[int] = ()  # As in the file. By default, the rows follow a header in row 1.
    roles: dict[str, int] = field(default_factory=dict)  # The index of each role's column.
    sheet: str | None = None
    separator: str | None = None
    notes: list[str] = field(default_factory=list)  # What the reader left out.

    def __post_init__(self) -> None:
        if not len(self.row_numbers):
            self.row_numbers = range(2, len(self.rows) + 2)

    @property
    def stem(self) -> str:
        """The sheet's name, or the file's without its suffix."""
        return self.sheet or Path(self.name.removesuffix(".gz")).stem

    @property
    def title(self) -> str:
        return f"{self.name}, sheet {self.sheet}" if self.sheet else self.name

    @property
    def others(self) -> list[int]:
        """The indices of the columns that have no role."""
        return [place for place in range(len(self.columns)) if place not in self.roles.values()]

    def column(self, role: str) -> list[str]:
        place = self.roles[role]
        return [row[place] for row in self.rows]

    def part(self, rows: Sequence[int]) -> Self:
        """A copy with only the rows at these indices, in the order given."""
        return replace(self, rows=[self.rows[n] for n in rows], row_numbers=[self.row_numbers[n] for n in rows])

    def fault(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.title}, row {self.row_numbers[row]}, column '{self.columns[column]}': {problem}")

    def cast(self, roles: Sequence[Role], chosen: Mapping[str, str]) -> None:
        """Give each role its column. `chosen` maps roles to headers, or to "" for none."""
        if unknown := set(chosen) - {role.name for role in roles}:
            raise InputError(f"'{min(unknown)}' is not a column's role. Use {', '.join(role.name for role in roles)}.")
        self.roles, keys = {}, [key_of(column) for column in self.columns]
        for role in sorted(roles, key=lambda role: role.name not in chosen):
            if chosen.get(role.name) == "":
                continue
            names = [chosen[role.name]] if role.name in chosen else [role.name, *role.aliases]
            if role.name in chosen and names[0] in self.columns:
                places = [place for place, column in enumerate(self.columns) if column == names[0]]
            else:
                matches = ([n for n in self.others if keys[n] == key_of(name)] for name in names)
                places = next(filter(None, matches), [])
            if len(places) > 1:
                raise InputError(f"{self.title} has more than one '{self.columns[places[0]]}' column. Keep one.")
            if places and places[0] in self.roles.values():
                raise InputError(f"{self.title}: the column '{self.columns[places[0]]}' can have only one role.")
            if places:
                self.roles[role.name] = places[0]
            elif role.name in chosen:
                raise InputError(f"{self.title} has no column '{names[0]}'. It has: {self._headers}")
        if lacking := [f"'{role.name}'" for role in roles if role.required and role.name not in self.roles]:
            raise HeaderError(f"{self.title} needs a header row with {' and '.join(lacking)}. It has: {self._headers}")

    def fits(self, roles: Sequence[Role]) -> bool:
        """Try to give the roles their columns by header, and say whether that worked."""
        with suppress(InputError):
            self.cast(roles, {})
            return True
        return False

    @property
    def _headers(self) -> str:
        return ", ".join(self.columns)[:120]


# The signature of `sheets`, and of readers that first turn another layout into a table.
Sheets = Callable[[str, bytes, Sequence[Role], Mapping[str, str], str | None], Iterator[Table]]


def is_table(path: Path) -> bool:
    return suffix(path) in TABLE_SUFFIXES


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, str]]:
    """The named columns of each row that is not blank."""
    roles = [Role(name, required=name in required) for name in (*required, *optional)]
    table = open_table(str(path), read_bytes(path), roles)
    return [{name: row[place] for name, place in table.roles.items()} for row in table.rows]


def open_table(
    name: str,
    content: bytes,
    roles: Sequence[Role],
    chosen: Mapping[str, str] | None = None,
    sheet: str | None = None,
    reader: Sheets | None = None,
) -> Table:
    """The file's table. In a workbook, that is the named sheet, or else the first that has the columns."""
    faults = []
    for table in (reader or sheets)(name, content, roles, chosen or {}, sheet):
        try:
            table.cast(roles, chosen or {})
            if not table.rows:
                raise InputError(f"{table.title} has a header and no rows.")
            return table
        except InputError as fault:
            faults.append(fault)
    raise faults[0] if faults else InputError(f"{name} has no sheet '{sheet}'." if sheet else f"{name} is empty.")


def sheets(
    name: str,
    content: bytes,
    roles: Sequence[Role],
    chosen: Mapping[str, str],
    only: str | None = None,
    large: bool = False,
) -> Iterator[Table]:
    """The tables in a file, before any column has its role. A sheet of one column, such as a cover, comes last.

    `large` is for files of millions of votes: the limits are higher, and the rows stay encoded as `Cells`.
    """
    wanted = [
        {key_of(each) for each in ([chosen[role.name]] if chosen.get(role.name) else [role.name, *role.aliases])}
        for role in roles
        if role.required
    ]

    def is_header(cells: Sequence[str]) -> bool:
        return bool(wanted) and all(not keys.isdisjoint(map(key_of, cells)) for keys in wanted)

    narrow = []
    for grid in grids(name, content, is_header, only, large):
        if only not in (None, grid.sheet) or not (top := grid.cells[: 3 * HEADER_WITHIN]):
            continue
        named = next((place for place, cells in enumerate(top[:HEADER_WITHIN]) if is_header(cells)), None)
        table = _table(name, grid, 0 if grid.headed else _likely_header(top) if named is None else named, large)
        if len(table.columns) > 1 or named is not None:
            yield table
        else:
            narrow.append(table)
    yield from narrow


def folded(name: str) -> str:
    """A key under which names match in any letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def first_spelling() -> Callable[[str], str]:
    """A function that gives each name as it was first spelt, so that "maths" joins "Maths"."""
    first: dict[str, str] = {}
    return lambda name: first.setdefault(folded(name), " ".join(name.split()))


def key_of(header: str) -> str:
    """A key under which headers match in any letter case, and with any separators between their words."""
    return re.sub(r"[\W_]+", "", folded(header))


def list_in(cell: str) -> list[Any]:
    """The list that a cell holds, in JSON or as pandas saves one."""
    if (cell := cell.strip()).startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
        if len(cell) <= LONGEST_LITERAL:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                # NumPy's arrays are saved with no commas, and Python would join their texts into one.
                return list(ast.literal_eval(re.sub(rf"({QUOTED})(\s+(?=['\"]))?", _with_comma, cell)))
    return []


def _with_comma(text: re.Match[str]) -> str:
    return f"{text[1]}, " if text[2] else text[1]


def _likely_header(top: Sequence[list[str]]) -> int:
    """The first row that is nearly as full as the usual one. A title has a cell or two; a corner may be blank."""
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in top]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    widths = [len(trimmed(cells)) for cells in top]
    for place in range(min(len(top), HEADER_WITHIN)):
        if filled[place] >= usual - 1 and widths[place] >= max(usual, min(2, max(widths))):
            return place
    return 0


def _table(name: str, grid: Grid, header: int, large: bool) -> Table:
    """The grid's rows below the header, without margins and repeated headers."""
    import numpy as np

    cells, table = grid.cells, Table(name, [], [], sheet=grid.sheet, separator=grid.separator)
    if grid.separator:
        cells.texts[:] = [unguarded(text) if text[:1] in "'=" else text for text in cells.texts]
    names = [(cell if grid.separator else unguarded(cell)).strip() for cell in cells[header]]
    filled, is_body = cells.filled(), np.arange(len(cells)) > header

    # In a workbook, a cell beyond the header is a remark beside the table. In a text file it is a fault.
    if grid.separator and (overflows := is_body & filled[:, np.count_nonzero(cells.codes[header]) :].any(axis=1)).any():
        row = overflows.argmax()
        raise InputError(
            f"{table.title}, row {cells.numbers[row]}, column {len(trimmed(cells[row]))}: the row has more cells than "
            f"the header. Put double quotes around text that holds {grid.separator!r}."
        )
    if not grid.headed:  # Files that were joined end to end repeat their header, perhaps after a byte-order mark.
        keys, first = [cell.strip().lower() for cell in cells[header]], int(filled[header].argmax())
        for row in cells.find(first, lambda text: text.removeprefix("\ufeff").strip().lower() == keys[first]):
            is_body[row] &= [cell.removeprefix("\ufeff").strip().lower() for cell in cells[row]] != keys

    # A blank column is a margin. One with a blank header, such as an index, is named as pandas would name it.
    kept = [place for place, name in enumerate(names) if name or filled[is_body, place].any()]
    body = replace(cells, codes=cells.codes[:, kept]).take(is_body)
    table.columns = [names[place] or f"Unnamed: {place}" for place in kept]
    table.rows, table.row_numbers = (body, body.numbers) if large else (body[:], body.numbers.tolist())
    with suppress(ValueError):
        if sum(not float(column.replace(",", ".")).is_integer() for column in table.columns[1:-1]) > 1:
            raise InputError(f"{table.title} has numbers where its header should be. Add a row of column names.")
    return table
