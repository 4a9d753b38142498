"""Numbers in a table's cells, with a decimal point or a decimal comma. An ambiguous number is refused."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from steerboard.files.tables import Table, folded

NO_VALUE = {"", "na", "<na>", "n/a", "#n/a", "nan", "null"}
MISSING = {*NO_VALUE, "none", "-", "–", "—", "?"}  # A missing number. "none" or "-" can be a real class.
NO_EXPECTED = ("NA", "<NA>", "#N/A")  # A missing expected answer. "Na", "N/A" and "NaN" can be real answers.
DECORATION = re.compile(r"[\s'’$€£¥]")
WITH_POINT = re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d*)(\.\d*)?([eE][+-]?\d+)?")
WITH_COMMA = re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?")


def read_numbers(table: Table, places: Sequence[int]) -> NDArray[np.float64]:
    """The given columns as [rows, columns], with NaN for a blank. Any other cell must be a finite number."""
    cells = [[row[place] for place in places] for row in table.rows]
    with suppress(ValueError):
        numbers = np.array([[float(cell or "nan") for cell in row] for row in cells]).reshape(len(cells), len(places))
        if not np.isinf(numbers).any() and table.separator != ";":  # With semicolons, 1.234 may mean 1234.
            return numbers

    readings = {cell: _readings(cell) for cell in {cell for row in cells for cell in row}}
    only_point = sum(comma is None and point is not None for point, comma in readings.values())
    only_comma = sum(point is None and comma is not None for point, comma in readings.values())
    mark = int(only_comma > only_point)
    problems = {}
    for cell, (point, comma) in readings.items():
        if point is None and comma is None:
            problems[cell] = "is not a number"
        elif (point, comma)[mark] is None:
            problems[cell] = "has another decimal mark than the other numbers"
        elif not (only_point or only_comma) and point != comma and not math.isnan(point or 0):
            problems[cell] = f"could be {point:g} or {comma:g}. Save numbers with no thousands separator"
    for row, texts in enumerate(cells if problems else []):
        for place, cell in zip(places, texts, strict=True):
            if cell in problems:
                raise table.fault(row, place, f"'{cell[:40]}' {problems[cell]}.")
    return np.array([[readings[cell][mark] for cell in row] for row in cells], dtype=float)


def is_missing(cell: str) -> bool:
    """Whether the cell is blank, or is what R, pandas or a spreadsheet writes for a blank."""
    return cell.strip().lower() in NO_VALUE


def labels_in(table: Table) -> list[str]:
    """Each row's class, or "" where it is missing."""
    return ["" if is_missing(cell) else cell for cell in table.column("label")]


def is_number(cell: str) -> bool:
    return any(reading is not None and not math.isnan(reading) for reading in _readings(cell))


def comparison_key(cell: str) -> str:
    """A key for comparing cells, which is the same for 1.50 and 1,5, and for a text in any letter case."""
    return next((repr(reading) for reading in _readings(cell) if reading is not None), folded(cell))


@lru_cache(2**16)
def _readings(cell: str) -> tuple[float | None, float | None]:
    """The cell's value if the decimal mark is a point, and if it is a comma. None where it does not fit."""
    if (cell := folded(cell)) in MISSING:
        return math.nan, math.nan
    text = re.sub(r"^\((.*)\)$", r"-\1", DECORATION.sub("", cell).replace("−", "-"))
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%")

    def value(form: re.Pattern[str], plain: str) -> float | None:
        with suppress(ValueError):
            if form.fullmatch(text) and math.isfinite(number := float(plain)):
                return number / scale
        return None

    return value(WITH_POINT, text.replace(",", "")), value(WITH_COMMA, text.replace(".", "").replace(",", "."))
