"""CSV tables with a header row."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from steerboard.errors import InputError
from steerboard.files.text import MAX_BYTES, read_text, suffix

TABLE_SUFFIXES = (".csv", ".tsv")
UNREAD_SUFFIXES = (".json", ".jsonl", ".xlsx", ".xls", ".parquet")
SEPARATORS = "\x1f,;\t|"  # The first is in no text: a table of one column has no separator, and its commas are text.
FENCE = "```"  # Around a table that was copied from a chat.
HEADER_WITHIN = 20  # Rows. A title and blank lines may stand above the header.

csv.field_size_limit(MAX_BYTES)


def is_table(path: Path) -> bool:
    return suffix(path) in TABLE_SUFFIXES + UNREAD_SUFFIXES


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[dict[str, str]]:
    """The named columns of each row that is not blank. Names match in any letter case."""
    if suffix(path) in UNREAD_SUFFIXES:
        raise InputError(f"{path} is a {suffix(path)} file, which Steerboard does not read. Save it as CSV.")
    lines = io.StringIO(read_text(path), newline="").readlines()
    if lines and lines[0].startswith(FENCE) and lines[-1].strip() == FENCE:
        lines.pop()
    separator, header, header_line = _find_header(path, lines, required)
    for name in (*required, *optional):
        if header.count(name) > 1:
            raise InputError(f"{path} has more than one '{name}' column. Keep one.")
    places = {name: header.index(name) for name in (*required, *optional) if name in header}

    rows, line = [], header_line + 1
    spaced = f"{separator} " in lines[header_line - 1]  # Otherwise a leading space belongs to its text.
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=spaced, strict=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line}: the row has more cells than the header. "
                    f"Put double quotes around text that holds {separator!r}."
                )
            if any(cell.strip() for cell in cells) and _names(cells) != header:
                rows.append({name: cells[place] if place < len(cells) else "" for name, place in places.items()})
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a double quote is unclosed or misplaced.") from error
    if not rows:
        raise InputError(f"{path} has a header and no rows.")
    return rows


def _find_header(path: Path, lines: Sequence[str], required: Sequence[str]) -> tuple[str, list[str], int]:
    """The separator, the column names, and how many lines stand before the rows."""
    for number, line in enumerate(lines[:HEADER_WITHIN], start=1):
        for separator in SEPARATORS:
            header = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if set(required) <= set(header):
                return separator, header, number
    first = next((line.strip() for line in lines if line.strip()), None)
    found = f"It begins: {first[:80]}" if first else "It is empty."
    raise InputError(f"{path} needs a header row with {' and '.join(repr(name) for name in required)}. {found}")


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]
