"""Parses each format of table into a grid of text. `tables` then finds the header and the columns in it."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from steerboard.core.errors import InputError, first_line
from steerboard.files.formats import cell_text, value_text
from steerboard.files.text import (
    MAX_BYTES,
    MAX_LARGE_BYTES,
    OLD_OFFICE,
    PARQUET,
    ZIP,
    as_text,
    suffix,
    unpacked,
    within_limit,
)

if TYPE_CHECKING:
    from steerboard.files.cells import Cells

MOST_CELLS = 10_000_000
MOST_COLUMNS = 5_000
MOST_ROWS = 2_000_000  # Blank rows count, and in a text file so does each line of a cell.
MOST_LARGE_ROWS = 5_000_000  # The limit for a file of votes.
LARGE = 1_000_000  # Bytes from which Arrow parses a text file of votes.
MOST_INFLATED = 250_000_000  # Bytes inside a workbook or a Parquet file.
HEADER_WITHIN = 20  # Rows that are not blank. A title and notes may stand above the header.
SNIFFED = 500_000  # Characters in which to look for the separator.
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # A character that no text holds, for a table of one column, whose commas are text.
TURN = ("role", "content")  # The keys of one message in a conversation.
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
FENCE = re.compile(r"\A\s*```\w*\r?\n(.*)```\s*\Z", re.DOTALL)  # Around a table that was copied from a chat.

csv.field_size_limit(MAX_BYTES)

Row = tuple[int, list[str]]  # A row's number, as a spreadsheet would show it, and its cells.
IsHeader = Callable[[Sequence[str]], bool]


@dataclass
class Grid:
    cells: "Cells"  # Without the blank rows.
    sheet: str | None = None
    separator: str | None = None
    headed: bool = False  # Whether the format itself says that the first row is the header.


def grids(name: str, content: bytes, is_header: IsHeader, only: str | None, large: bool) -> Iterator[Grid]:
    """One grid, or one for each visible sheet. The content decides the format, before the name does.

    With `large`, Arrow parses a regular file, which may then exceed the usual limits. A file that Arrow rejects is
    parsed row by row like any other, which tolerates more and can name the row at fault.
    """
    from steerboard.files import cells

    content = unpacked(name, content, MAX_LARGE_BYTES if large else None)
    if content.startswith(OLD_OFFICE):
        raise InputError(f"{name} is an old or password-protected Office file. Save it as .xlsx with no password.")
    if content.startswith(ZIP):
        yield from _workbook(name, within_limit(name, content), only)
        return

    separator = None
    if content.startswith(PARQUET):
        count, _, inflated = parquet_size(name, content)
        check_size(name, inflated=inflated)
        rows, by_arrow = _parquet(name, content), partial(cells.from_parquet, content)
    else:
        text, large = unfenced_text(name, content), large and len(content) >= LARGE
        count = max(text.count("\n"), text.count("\r"))
        if suffix(name) in (".json", ".jsonl", ".ndjson") or JSON_START.match(text):
            rows, by_arrow = _json(name, text, is_header), partial(cells.from_jsonl, text)
        else:
            separator, spaced = _dialect(text, is_header)
            rows, by_arrow = _csv(name, text, separator, spaced), partial(cells.from_csv, text, separator, spaced)
    if large and count > MOST_LARGE_ROWS + 1:  # The header is one of them.
        raise InputError(f"{name} has more than {MOST_LARGE_ROWS:,} rows, which is the limit. Split it.")
    if not large or (found := cells.if_regular(by_arrow)) is None:
        within_limit(name, content)
        check_size(name, rows=count)
        found = _collected(name, rows)
    yield Grid(found, separator=separator, headed=separator is None)


def unfenced_text(name: str, content: bytes) -> str:
    text = as_text(name, content)
    return fenced[1] if (fenced := FENCE.match(text)) else text


def _collected(name: str, rows: Iterable[Row]) -> "Cells":
    """The rows that are not blank. The limits are checked as they arrive."""
    from steerboard.files.cells import Cells

    kept, numbers, width, characters = list[list[str]](), [], 0, 0
    for number, row in rows:
        # A spreadsheet may save blank cells out to its edge.
        if len(row) > (width if len(kept) >= HEADER_WITHIN else MOST_COLUMNS):
            row = trimmed(row)
        if any(map(str.strip, row)):
            kept.append(row)
            numbers.append(number)
            width, characters = max(width, len(row)), characters + sum(map(len, row))
        check_size(name, number, width, width * len(kept), characters)
    return Cells.of_rows(kept, numbers)


def trimmed(cells: list[str]) -> list[str]:
    """The row without its trailing blank cells."""
    return cells[: next((len(cells) - place for place, cell in enumerate(reversed(cells)) if cell.strip()), 0)]


def check_size(name: str, rows: int = 0, columns: int = 0, cells: int = 0, inflated: int = 0) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than {MOST_ROWS:,} rows, which is the limit. Split it.")
    if columns > MOST_COLUMNS:
        raise InputError(f"{name} has more than {MOST_COLUMNS:,} columns, which is the limit.")
    if cells > MOST_CELLS:
        raise InputError(f"{name} has more than {MOST_CELLS:,} cells, which is the limit. Split it.")
    if inflated > MOST_INFLATED:
        raise InputError(f"{name} unpacks to more than {MOST_INFLATED // 10**6} MB, which is the limit. Split it.")


def _dialect(text: str, is_header: IsHeader) -> tuple[str, bool]:
    """The separator, and whether a space follows it. If none does, a leading space belongs to its cell.

    The separator is the one that reveals the header, or else the one that splits the most rows. csv.Sniffer is
    misled by a title above the header, and CleverCSV by the commas in a cell's prose or list.
    """
    lines = list(islice(filter(str.strip, io.StringIO(text[:SNIFFED].lstrip(), newline="")), 3 * HEADER_WITHIN))
    if lines and (told := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        return told[1], False

    def split(separator: str, lines: Sequence[str]) -> list[list[str]]:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))

    for line in lines[:HEADER_WITHIN]:
        for separator in NO_SEPARATOR + SEPARATORS:
            if is_header(split(separator, [line])[0]):
                return separator, f"{separator} " in line

    def evenness(separator: str) -> tuple[int, int]:
        widths = Counter(len(row) for row in split(separator, lines) if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    # A comma comes last, since it may be a decimal mark.
    separator = max("\t;|,", key=evenness) if any(mark in line for mark in SEPARATORS for line in lines) else ","
    return separator, all(f"{separator} " in line for line in lines if separator in line)


def _csv(name: str, text: str, separator: str, spaced: bool) -> Iterator[Row]:
    if '"' not in text:  # Without quotes the count is exact, so a huge file is refused unread.
        check_size(name, cells=text.count(separator))
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for number, row in enumerate(reader, start=1):
            rule = separator == "|" and re.fullmatch(r"[ :]*-[-: ]*", "".join(row))  # Under a Markdown table's header.
            if not rule and (number > 1 or not "".join(row).lower().startswith("sep=")):
                yield number, row
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: a double quote is unclosed or misplaced.") from error


def _workbook(name: str, content: bytes, only: str | None) -> Iterator[Grid]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        with damage_named(name, "an .xlsx workbook"):
            sheet.reset_dimensions()  # Programs often state a sheet's size wrongly.
            for number, row in enumerate(sheet.iter_rows(), start=1):
                yield number, [cell_text(cell.value, cell.number_format) for cell in row]

    with damage_named(name, "an .xlsx workbook"), warnings.catch_warnings(action="ignore"):
        check_size(name, inflated=sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible" and only in (None, sheet.title):
            yield Grid(_collected(name, rows(sheet)), sheet=sheet.title)


def parquet_size(name: str, content: bytes) -> tuple[int, int, int]:
    """The rows, columns and unpacked bytes that a Parquet file's metadata states."""
    import pyarrow.parquet as pq

    with damage_named(name, "a Parquet file"):
        about = pq.read_metadata(io.BytesIO(content))
        inflated = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
    return about.num_rows, about.num_columns, inflated


def _parquet(name: str, content: bytes) -> Iterator[Row]:
    import pyarrow.parquet as pq

    rows, columns, inflated = parquet_size(name, content)
    check_size(name, rows, columns, rows * columns)
    with damage_named(name, "a Parquet file"):
        file = pq.ParquetFile(io.BytesIO(content))
        # A long text is stored once however often it is used, so any one row may be as large as the whole file.
        batches = file.iter_batches(batch_size=min(1024, MOST_INFLATED // max(inflated, 1)), use_threads=False)
        yield from record_rows(name, enumerate((row for batch in batches for row in batch.to_pylist()), start=1))


def json_values(name: str, text: str) -> list[tuple[int, Any]]:
    """Each top-level value of a JSON or JSONL text, with its line number. Numbers stay text, as they were typed."""
    values, decoder, place, line = [], json.JSONDecoder(parse_float=str, parse_int=str, strict=False), 0, 1
    try:
        while start := re.compile(r"\S").search(text, place):
            line += text.count("\n", place, start.start())
            value, place = decoder.raw_decode(text, start.start())
            values.append((line, value))
            line += text.count("\n", start.start(), place)
    except json.JSONDecodeError as error:
        raise InputError(f"{name}, line {error.lineno}, column {error.colno}: this is not valid JSON.") from error
    return values


def _json(name: str, text: str, is_header: IsHeader) -> Iterator[Row]:
    try:
        values = json_values(name, text)
        records = enumerate(_listed(values[0][1], is_header), start=1) if len(values) == 1 else values
        yield from record_rows(name, records)
    except RecursionError:
        raise InputError(f"{name} is nested too deeply to be a table.") from None


def _listed(value: Any, is_header: IsHeader) -> list[Any]:
    """The records of one JSON value: a list, a wrapper around one, or pandas' layouts by column and split."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [value_text(name) for name in value["columns"]]
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]]
    lists = [part for part in value.values() if isinstance(part, list)]
    if any(map(_is_conversation, lists)) and not is_header(TURN):  # A conversation is one cell, not a list of rows.
        return [value]
    if len(wrapped := [part for part in lists if part and isinstance(part[0], dict)]) == 1:
        return wrapped[0]
    if len(lists) == len(value) and len({len(part) for part in lists}) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    if value and all(isinstance(part, dict) and all(map(str.isdigit, part)) for part in value.values()):
        keys = dict.fromkeys(key for part in value.values() for key in part)
        return [{name: part.get(key) for name, part in value.items()} for key in keys]
    return [value]


def _is_conversation(part: list[Any]) -> bool:
    return bool(part) and isinstance(part[0], dict) and part[0].keys() == set(TURN)


def record_rows(name: str, records: Iterable[tuple[int, Any]]) -> Iterator[Row]:
    """A header of every key, and then the records as rows. Nested keys are joined with dots."""
    columns: dict[str, int] = {}
    rows, cells, characters = [], 0, 0
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number}: each row must be an object of names and values.")
        row = {columns.setdefault(key, len(columns)): value_text(value) for key, value in _flat(record)}
        cells, characters = cells + len(columns), characters + sum(map(len, row.values()))
        check_size(name, number, len(columns), cells, characters)
        rows.append((number, [row.get(place, "") for place in range(len(columns))]))
    yield 0, list(columns)
    yield from rows


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


@contextmanager
def damage_named(name: str, kind: str) -> Iterator[None]:
    """Turn any error from a parser into an InputError that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged file can fail anywhere inside its parser.
        raise InputError(f"{name} cannot be read as {kind}: {first_line(error)}") from error
