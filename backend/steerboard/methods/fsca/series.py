"""Reads a dated table as evenly spaced series, with a note for everything that had to be mended."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.files.dates import is_date, read_dates
from steerboard.files.features import counts_rows, without_total
from steerboard.files.numbers import MISSING, is_number, read_numbers
from steerboard.files.tables import Role, Table, first_spelling, folded, key_of
from steerboard.methods.fsca.calendar import Calendar

ROLES = (
    Role("date", "Date", ("datetime", "timestamp", "ds", "period")),
    Role("series", "Series, if rows share a date", ("unique_id", "series_id", "group")),
)
FEWEST_DATES, MOST_DATES, MOST_SERIES, FEW_REPEATS, SAMPLED, LARGEST = 40, 200_000, 50, 0.02, 200, 1e100
TRAINING_SHARE, VALIDATION_SHARE = 0.6, 0.2
CALENDAR_PARTS = {"year", "quarter", "month", "week", "day", "weekday", "hour", "id"}
Values = NDArray[np.float64]
Repeats = Literal["auto", "mean", "sum"]


@dataclass
class Series:
    names: list[str]
    values: Values  # A row for each step and a column for each series, with NaN in a gap.
    calendar: Calendar
    notes: list[str]

    @property
    def training_end(self) -> int:
        return round(TRAINING_SHARE * len(self.values))

    @property
    def test_start(self) -> int:
        return round((TRAINING_SHARE + VALIDATION_SHARE) * len(self.values))

    @cached_property
    def scales(self) -> tuple[Values, Values]:
        """Each series' mean and standard deviation in the training rows."""
        training = self.values[: self.training_end]
        varies = np.nanmax(training, 0) > np.nanmin(training, 0)
        return np.nanmean(training, 0), np.where(varies, np.nanstd(training, 0), np.nanstd(self.values, 0))

    @cached_property
    def scaled(self) -> Values:
        return (self.values - self.scales[0]) / self.scales[1]

    @cached_property
    def filled(self) -> Values:
        """Scaled values, with gaps filled forward so that nothing leaks back. A late start takes its first value."""
        known = ~np.isnan(self.values)
        sources = np.where(known, np.arange(len(known))[:, None], known.argmax(0))
        return np.take_along_axis(self.scaled, np.maximum.accumulate(sources), 0)


def read_series(table: Table, repeats: Repeats = "auto", only: Sequence[str] = ()) -> Series:
    notes = list(table.notes)
    table = without_total(table, notes)
    dated = table.roles["date"] if "date" in table.roles else _date_column(table)
    places = _number_columns(table, dated, only, notes)
    numbers = read_numbers(table, places)
    for row, column in np.argwhere(abs(numbers) > LARGEST)[:1]:
        raise table.fault(row, places[column], "the number is too large to forecast.")
    rows = np.flatnonzero(~np.isnan(numbers).all(1))  # Dates that have no values yet are not part of the history.
    table, numbers = table.part(rows.tolist()), numbers[rows]
    dates = read_dates(table, dated, notes)
    if not FEWEST_DATES <= (count := len(set(dates))) <= MOST_DATES:
        raise InputError(f"A forecast takes {FEWEST_DATES} to {MOST_DATES:,} dates, and {table.title} has {count:,}.")
    calendar, steps = _steps(table, dates, notes)

    groups = _groups(table, dated, dates)
    if (count := len(kinds := list(dict.fromkeys(groups))) * len(places)) > MOST_SERIES:
        raise InputError(f"{table.title} holds {count:,} series, and the limit is {MOST_SERIES}. Choose fewer columns.")
    names = [" · ".join(filter(None, (kind, table.columns[place]))) for kind in kinds for place in places]
    names = [f"{name} ({number + 1})" if names.count(name) > 1 else name for number, name in enumerate(names)]
    keys = np.column_stack([steps, [*map(kinds.index, groups)]])
    values = _merged(table, keys, numbers, repeats, notes)
    return _usable(table, Series(names, values, calendar, notes))


def _date_column(table: Table) -> int:
    """Find the first column of dates. Plain numbers, such as years, count as dates only in the first column."""
    for place in table.others:
        cells = [row[place] for row in table.rows[:SAMPLED] if row[place].strip()]
        if 2 * sum(is_date(cell) and not (place and is_number(cell)) for cell in cells) > len(cells):
            return place
    raise InputError(f"No column of {table.title} holds dates. Name one 'date', and write them like 2024-03-31.")


def _number_columns(table: Table, dated: int, only: Sequence[str], notes: list[str]) -> list[int]:
    def holds_numbers(place: int) -> bool:
        cells = [row[place] for row in table.rows if folded(row[place]) not in MISSING][:SAMPLED]
        is_part = key_of(table.columns[place]) in CALENDAR_PARTS or counts_rows(table, place)
        return 2 * sum(map(is_number, cells)) > len(cells) and not is_part

    others = [place for place in table.others if place != dated]
    if only:
        keys = {key_of(table.columns[place]): place for place in others}
        if lacking := [name for name in only if key_of(name) not in keys]:
            raise InputError(f"{table.title} has no column '{lacking[0]}' to forecast.")
        return list(dict.fromkeys(keys[key_of(name)] for name in only))
    if not (places := list(filter(holds_numbers, others))):
        raise InputError(f"{table.title} has no column of numbers to forecast.")
    if unused := [table.columns[place] for place in others if place not in places]:
        notes.append(f"Columns of {table.title} that are not forecast: {', '.join(unused[:12])}.")
    return places


def _steps(table: Table, dates: list[datetime], notes: list[str]) -> tuple[Calendar, list[int]]:
    calendar = Calendar.of(dates)
    places = {date: calendar.place(date) for date in set(dates)}
    taken = sorted(set(places.values()))
    if (gaps := taken[-1] + 1 - len(taken)) > len(taken):
        before = int(np.diff(taken).argmax())
        raise InputError(
            f"The dates of {table.title} are mostly {calendar.span(1)} apart, but over half of those steps are "
            f"missing. The longest gap is from {calendar.text(taken[before])} to {calendar.text(taken[before + 1])}."
        )
    if gaps:
        first = calendar.text(int(np.setdiff1d(range(taken[-1]), taken)[0]))
        notes.append(
            f"Dates missing from {table.title}: {gaps:,}, first {first}. They are gaps, and are not taken as 0."
        )
    if moved := sum(calendar.date(place) != date for date, place in places.items()):
        notes.append(f"Dates of {table.title} moved to the nearest step of {calendar.span(1)}: {moved:,}.")
    if (seen := list(dict.fromkeys(dates))) != sorted(seen):
        notes.append(f"The rows of {table.title} were put in order of date.")
    return calendar, [places[date] for date in dates]


def _groups(table: Table, dated: int, dates: list[datetime]) -> list[str]:
    """Name each row's series. With no series column, use a text column that tells apart the rows of one date."""
    if "series" in table.roles:
        return list(map(first_spelling(), table.column("series")))
    if len(set(dates)) < 0.75 * len(dates):
        for place in table.others:
            cells = list(map(first_spelling(), (row[place] for row in table.rows)))
            tells_apart = len(set(zip(dates, cells, strict=True))) >= (1 - FEW_REPEATS) * len(dates)
            holds_names = len(set(cells)) <= MOST_SERIES and not any(map(is_number, set(cells)))
            if place != dated and tells_apart and holds_names:
                return cells
    return [""] * len(dates)


def _merged(table: Table, keys: NDArray[np.int64], numbers: Values, repeats: Repeats, notes: list[str]) -> Values:
    """Lay the numbers out by step and series, and merge rows that share both. `keys` has each row's step and group."""
    counted = Counter(map(tuple, keys.tolist()))
    if repeated := [row for row, key in enumerate(keys.tolist()) if counted[tuple(key)] > 1]:
        distinct = len(np.unique(np.column_stack([keys, np.nan_to_num(numbers, nan=np.inf)]), axis=0))
        first = f"first in row {table.row_numbers[repeated[0]]}"
        if repeats == "auto" and distinct - len(counted) > max(2, FEW_REPEATS * len(counted)):
            raise InputError(
                f"{len(repeated):,} rows of {table.title} share their date with another, {first}. Choose the column "
                "that tells their series apart, or set 'Rows of one date' to mean or sum."
            )
        done = "added up" if repeats == "sum" else "copies, and count once" if distinct == len(counted) else "averaged"
        notes.append(f"Rows of {table.title} that share a date: {len(repeated):,}, {first}. They are {done}.")
    totals, counts = np.zeros((2, *(keys.max(0) + 1), numbers.shape[1]))
    np.add.at(totals, tuple(keys.T), np.nan_to_num(numbers))
    np.add.at(counts, tuple(keys.T), ~np.isnan(numbers))
    if blanks := np.isnan(numbers).sum():
        notes.append(f"Blank values in {table.title}: {blanks:,}. They are gaps, and are not taken as 0.")
    return np.where(counts, totals / (1 if repeats == "sum" else counts.clip(1)), np.nan).reshape(len(totals), -1)


def _usable(table: Table, series: Series) -> Series:
    parts = np.split(~np.isnan(series.values), [series.training_end, series.test_start])
    usable = np.min([part.mean(0) for part in parts], 0) >= 0.25
    usable &= np.fmax.reduce(series.values) > np.fmin.reduce(series.values)
    why = "as never varying, or as mostly blank for a fifth of the time or more"
    if not usable.any():
        raise InputError(f"Every series of {table.title} is left out {why}.")
    if not usable.all():
        series.notes.append(f"Left out {why}: {', '.join(np.compress(~usable, series.names)[:12])}.")
    return Series(np.compress(usable, series.names).tolist(), series.values[:, usable], series.calendar, series.notes)
