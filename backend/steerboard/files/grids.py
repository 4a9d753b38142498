"""Each format of table, as a grid of text. Finding the header and the columns is left to `tables`."""

import csv
import datetime
import io
import json
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from steerboard.core.errors import InputError, first_line
from steerboard.files.formats import GENERAL_WIDTH, Formatted
from steerboard.files.text import MAX_BYTES, OLD_OFFICE, ZIP, as_text, suffix, unpacked

MOST_CELLS = 10_000_000
MOST_COLUMNS = 5_000
MOST_ROWS = 2_000_000  # Blank ones count, and in a text file so does each line of a cell.
MOST_INFLATED = 250_000_000  # Bytes inside a workbook or a Parquet file.
HEADER_WITHIN = 20  # Rows that are not blank. A title and notes may stand above the header.
SNIFFED = 500_000  # Characters in which to look for the separator.
SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # It is in no text: a table of one column has no separator, and its commas are text.
TURN = ("role", "content")
FENCE = re.compile(r"\A\s*```\w*\r?\n(.*)```\s*\Z", re.DOTALL)  # Around a table that was copied from a chat.

csv.field_size_limit(MAX_BYTES)

Row = tuple[int, list[str]]  # Numbered as a spreadsheet would show it.
IsHeader = Callable[[Sequence[str]], bool]


@dataclass
class Grid:
    rows: Iterator[Row]
    sheet: str | None = None
    separator: str | None = None
    headed: bool = False  # Whether the format itself says that the first row is the header.


def grids(name: str, content: bytes, is_header: IsHeader) -> Iterator[Grid]:
    """One grid, or one for each sheet that is not hidden. The content decides the format, before the name does."""
    content = unpacked(name, content)
    if content.startswith(ZIP):
        yield from _workbook(name, content)
    elif content.startswith(b"PAR1"):
        yield Grid(_limited(name, _parquet(name, content)), headed=True)
    elif content.startswith(OLD_OFFICE):
        raise InputError(f"{name} is an old or password-protected Office file. Save it as .xlsx with no password.")
    else:
        text = FENCE.sub(r"\1", as_text(name, content))
        check_size(name, rows=max(text.count("\n"), text.count("\r")))
        if suffix(name) in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', text):
            yield Grid(_limited(name, _json(name, text, is_header)), headed=True)
        else:
            separator, spaced = _dialect(text, is_header)
            if '"' not in text:  # Then the count is sure without reading on.
                check_size(name, cells=text.count(separator))
            yield Grid(_limited(name, _csv(name, text, separator, spaced)), separator=separator)


def _limited(name: str, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not blank."""
    cells = characters = 0
    for number, row in rows:
        if len(row) > MOST_COLUMNS:  # A spreadsheet may save blank cells out to its edge.
            row = trimmed(row)
        cells, characters = cells + len(row), characters + sum(map(len, row))
        check_size(name, number, len(row), cells, characters)
        if any(map(str.strip, row)):
            yield number, row


def trimmed(cells: list[str]) -> list[str]:
    """Without the blank ones at the end."""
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
    """The separator, and whether a space follows it. Otherwise a leading space belongs to its text."""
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
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for number, row in enumerate(reader, start=1):
            rule = separator == "|" and re.fullmatch(r"[ :]*-[-: ]*", "".join(row))  # Under a Markdown table's header.
            if not rule and (number > 1 or not "".join(row).lower().startswith("sep=")):
                yield number, row
    except csv.Error as error:
        raise InputError(f"{name}, row {number + 1}: a double quote is unclosed or misplaced.") from error


def _workbook(name: str, content: bytes) -> Iterator[Grid]:
    import openpyxl

    def rows(sheet: Any) -> Iterator[Row]:
        with damage_named(name, "an .xlsx workbook"):
            sheet.reset_dimensions()  # Programs often state them wrongly.
            for number, row in enumerate(sheet.iter_rows(), start=1):
                yield number, [_cell_text(cell) for cell in row]

    with damage_named(name, "an .xlsx workbook"), warnings.catch_warnings(action="ignore"):
        check_size(name, inflated=sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield Grid(_limited(name, rows(sheet)), sheet=sheet.title)


def _cell_text(cell: Any) -> str:
    text = _text(cell.value)
    as_typed = cell.number_format == "General" and len(text) <= GENERAL_WIDTH
    if cell.value is None or isinstance(cell.value, str | bool) or as_typed:
        return text
    return Formatted.of(text, cell.value, cell.number_format)


def _parquet(name: str, content: bytes) -> Iterator[Row]:
    import pyarrow.parquet as pq

    with damage_named(name, "a Parquet file"):
        file = pq.ParquetFile(io.BytesIO(content))
        about = file.metadata
        inflated = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        check_size(name, about.num_rows, about.num_columns, about.num_rows * about.num_columns, inflated)
        # A long text is stored once however often it is used, so any one row may be as large as the whole file.
        batches = file.iter_batches(batch_size=min(1024, MOST_INFLATED // max(inflated, 1)), use_threads=False)
        yield from record_rows(name, enumerate((row for batch in batches for row in batch.to_pylist()), start=1))


def json_values(name: str, text: str) -> list[tuple[int, Any]]:
    """One value, or several in a row, each with its line. Numbers stay as they were typed."""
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
        names = [_text(name) for name in value["columns"]]
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in value["data"]]
    lists = [part for part in value.values() if isinstance(part, list)]
    if any(map(_is_conversation, lists)) and not is_header(TURN):  # Its turns are one cell, and not the rows.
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
    columns: dict[str, int] = {}
    rows, cells, characters = [], 0, 0
    for number, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, row {number}: each row must be an object of names and values.")
        row = {columns.setdefault(key, len(columns)): _text(value) for key, value in _flat(record)}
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


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()  # JSON allows half a character.
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min and not value.tzinfo:
        return value.date().isoformat()
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | list) else str(value)


@contextmanager
def damage_named(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged file can fail anywhere inside its parser.
        raise InputError(f"{name} cannot be read as {kind}: {first_line(error)}") from error
