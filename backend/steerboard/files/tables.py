"""The one reader of tables: CSV, TSV, XLSX, JSON, JSONL and Parquet, gzipped or not, as people really save them."""

import ast
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from steerboard.core.errors import HeaderError, InputError
from steerboard.files.grids import HEADER_WITHIN, Grid, Row, check_size, grids, trimmed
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
    offered: bool = True  # For mapping on a page. Any role can be mapped by its name.


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: list[list[str]]
    row_numbers: Sequence[int] = ()  # As in the file. By default, the rows follow a header in row 1.
    roles: dict[str, int] = field(default_factory=dict)  # The place of each role's column.
    sheet: str | None = None
    separator: str | None = None
    notes: list[str] = field(default_factory=list)  # What was left out in reading it.

    def __post_init__(self) -> None:
        self.row_numbers = self.row_numbers or range(2, len(self.rows) + 2)

    @property
    def stem(self) -> str:
        """What to call its content."""
        return self.sheet or Path(self.name.removesuffix(".gz")).stem

    @property
    def title(self) -> str:
        return f"{self.name}, sheet {self.sheet}" if self.sheet else self.name

    @property
    def others(self) -> list[int]:
        """The places of the columns that have no role."""
        return [place for place in range(len(self.columns)) if place not in self.roles.values()]

    def column(self, role: str) -> list[str]:
        place = self.roles[role]
        return [row[place] for row in self.rows]

    def part(self, rows: Sequence[int]) -> Self:
        """Those rows, in that order."""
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
                raise InputError(f"{self.title} has no column '{names[0]}'. It has: {self._beginning}")
        if lacking := [f"'{role.name}'" for role in roles if role.required and role.name not in self.roles]:
            raise HeaderError(
                f"{self.title} needs a header row with {' and '.join(lacking)}. It has: {self._beginning}"
            )

    @property
    def _beginning(self) -> str:
        return ", ".join(self.columns)[:120]


# `sheets`, or a reader that also knows layouts which are not yet tables.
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
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """The tables in a file, before any column has its role. A sheet of one column, such as a cover, comes last."""
    wanted = [
        {key_of(each) for each in ([chosen[role.name]] if chosen.get(role.name) else [role.name, *role.aliases])}
        for role in roles
        if role.required
    ]

    def is_header(cells: Sequence[str]) -> bool:
        return bool(wanted) and all(not keys.isdisjoint(map(key_of, cells)) for keys in wanted)

    narrow = []
    for grid in grids(name, content, is_header):
        if only not in (None, grid.sheet) or not (top := list(islice(grid.rows, 3 * HEADER_WITHIN))):
            continue
        named = next((place for place, (_, cells) in enumerate(top[:HEADER_WITHIN]) if is_header(cells)), None)
        place = 0 if grid.headed else _likely_header(top) if named is None else named
        table = _table(name, grid, top[place], chain(top[place + 1 :], grid.rows))
        if len(table.columns) > 1 or named is not None:
            yield table
        else:
            narrow.append(table)
    yield from narrow


def folded(name: str) -> str:
    """Names match in any letter case, spacing, or Unicode spelling."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def speller() -> Callable[[str], str]:
    """Gives each name as it was first spelt, so that "maths" joins "Maths"."""
    first: dict[str, str] = {}
    return lambda name: first.setdefault(folded(name), " ".join(name.split()))


def key_of(header: str) -> str:
    """Headers match in any letter case, and however their words are parted."""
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


def _likely_header(top: Sequence[Row]) -> int:
    """The first row that is nearly as full as the usual one. A title has a cell or two; a corner may be blank."""
    filled = [sum(bool(cell.strip()) for cell in cells) for _, cells in top]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    widths = [len(trimmed(cells)) for _, cells in top]
    for place in range(min(len(top), HEADER_WITHIN)):
        if filled[place] >= usual - 1 and widths[place] >= max(usual, min(2, max(widths))):
            return place
    return 0


def _table(name: str, grid: Grid, header: Row, body: Iterator[Row]) -> Table:
    numbers: list[int] = []
    table = Table(name, [unguarded(cell).strip() for cell in header[1]], [], (), {}, grid.sheet, grid.separator)
    table.row_numbers = numbers
    width, keys = len(table.columns), [cell.strip().lower() for cell in trimmed(header[1])]
    for number, cells in body:
        if len(cells) > width and len(cells := trimmed(cells)) > width:
            if grid.separator:
                raise InputError(
                    f"{table.title}, row {number}, column {len(cells)}: the row has more cells than the header. "
                    f"Put double quotes around text that holds {grid.separator!r}."
                )
            width = len(cells)  # In a workbook, it is a remark beside the table.
        # Files that were joined end to end repeat their header.
        cells[0] = cells[0].removeprefix("\ufeff") if grid.separator else cells[0]
        if grid.headed or cells[0].strip().lower() != keys[0] or [c.strip().lower() for c in trimmed(cells)] != keys:
            guarded = grid.separator and re.search("'|=\"", "".join(cells))
            table.rows.append([*map(unguarded, cells)] if guarded else cells)
            numbers.append(number)
            check_size(name, cells=width * len(numbers))
    for row in [table.columns, *table.rows]:
        row += [""] * (width - len(row))

    # A blank column is a margin. One with a blank header, such as an index, is named as pandas would name it.
    kept = [n for n, column in enumerate(table.columns) if column or any(row[n].strip() for row in table.rows)]
    table.columns = [table.columns[n] or f"Unnamed: {n}" for n in kept]
    if len(kept) < width:
        table.rows = [[row[n] for n in kept] for row in table.rows]
    with suppress(ValueError):
        if sum(not float(column.replace(",", ".")).is_integer() for column in table.columns[1:-1]) > 1:
            raise InputError(f"{table.title} has numbers where its header should be. Add a row of column names.")
    return table
