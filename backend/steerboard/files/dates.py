"""Dates in a table's cells, as people and spreadsheets spell them."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from dateutil import parser

from steerboard.files.tables import Table, folded

THREE_NUMBERS = re.compile(r"(\d{4}|\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d?)\.?(?:[ t,]+(.*))?")
YEAR_FIRST = re.compile(r"(?P<year>\d{4})(?:[ ./-]?(?:q(?P<quarter>[1-4])|m?(?P<month>\d\d|(?<=[./m-])\d)))?")
YEAR_LAST = re.compile(r"(?:q(?P<quarter>[1-4])[ ./-]?|(?P<month>\d\d?)[./-])(?P<year>\d{4})")
SPREADSHEET_ZERO, NO_YEAR = datetime(1899, 12, 30), datetime(4, 1, 1)
Readings = tuple[datetime | None, datetime | None]  # A cell's date with the month first, and with the day first.


def read_dates(table: Table, place: int, notes: list[str]) -> list[datetime]:
    """A column's dates. If both orders of day and month fit, the one that spaces them more evenly is used."""
    cells = [row[place] for row in table.rows]
    readings = {cell: readings_of(cell) for cell in dict.fromkeys(cells)}
    orders = [[both[order] for both in readings.values() if both[order]] for order in range(2)]
    order = int(len(orders[1]) > len(orders[0]))
    if len(orders[0]) == len(orders[1]) and orders[0] != orders[1]:
        order = int(_unevenness(orders[1]) <= _unevenness(orders[0]))
        notes.append(f"The dates of {table.title} were read with the {('month', 'day')[order]} first.")
    dates = []
    for row, cell in enumerate(cells):
        if not (date := readings[cell][order]):
            problem = "has day and month in another order than the others" if any(readings[cell]) else "is not a date"
            raise table.fault(row, place, f"'{cell[:40]}' {problem}. Write it like 2024-03-31.")
        dates.append(date)
    if len({date.utcoffset() for date in dates}) > 1 and len({date.time() for date in dates}) > 1:
        notes.append(f"The times of {table.title} have several offsets, and are shown in UTC.")
        dates = [date.astimezone(UTC) if date.tzinfo else date for date in dates]
    return [date.replace(tzinfo=None) for date in dates]


def is_date(cell: str) -> bool:
    return any(readings_of(cell))


def _unevenness(dates: Sequence[datetime | None]) -> float:
    ordered = sorted({date.replace(tzinfo=None) for date in dates if date})
    gaps = [later - earlier for earlier, later in pairwise(ordered)] or [timedelta(1)]
    return max(gaps) / min(gaps)


def readings_of(cell: str) -> Readings:
    text = re.sub(r"[年月]", "-", folded(cell)[:64]).replace("日", "").rstrip("-")
    if (found := THREE_NUMBERS.fullmatch(text)) is None:
        return (date := _date(text)), date
    first, second, third, time = found.groups("")
    if len(first) == 4:
        return (date := _date(f"{first}-{second:0>2}-{third:0>2} {time}")), date
    year = third if len(third) == 4 else _full_year(third)
    return _date(f"{year}-{first:0>2}-{second:0>2} {time}"), _date(f"{year}-{second:0>2}-{first:0>2} {time}")


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError, parser.UnknownTimezoneWarning):
        if found := YEAR_FIRST.fullmatch(text := text.strip()) or YEAR_LAST.fullmatch(text):
            month = 3 * int(found["quarter"]) - 2 if found["quarter"] else int(found["month"] or 1)
            return datetime(int(found["year"]), month, 1)
        if re.fullmatch(r"[1-7]\d{4}([.,]\d+)?", text):  # A spreadsheet's count of days.
            return SPREADSHEET_ZERO + timedelta(seconds=round(86_400 * float(text.replace(",", "."))))
        if re.fullmatch(r"\d{9,10}|\d{12,13}", text):  # Unix time, in seconds or milliseconds.
            return datetime(1970, 1, 1) + timedelta(seconds=int(text) / (1_000 if len(text) > 10 else 1))
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper())
        if re.match(r"\d{4}-\d\d-\d\d", text):  # The day is checked here, since the parser would swap it to fit.
            datetime.fromisoformat(text[:10])
        elif not re.search(r"[a-z]{3}", text):
            return None
        # Excel writes March 2024 as Mar-24.
        text = re.sub(r"^([a-z]{3,9})-(\d\d)$", lambda found: f"{found[1]} {_full_year(found[2])}", text)
        with warnings.catch_warnings(action="error"):
            date = parser.parse(text.upper(), default=NO_YEAR)
        return date if date.year != NO_YEAR.year else None
    return None


def _full_year(year: str) -> str:
    return f"{19 if int(year) > 50 else 20}{year:0>2}"
