"""Dated tables as people keep them."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from steerboard.core.errors import InputError
from steerboard.files.dates import read_dates
from steerboard.files.tables import Table, open_table
from steerboard.methods.fsca.calendar import Calendar
from steerboard.methods.fsca.series import ROLES, read_series
from tests.support.vision import csv, daily

DAY, TIME = datetime(2024, 3, 31), datetime(2024, 3, 31, 18)
SPELLINGS = {
    DAY: ["2024-03-31", "2024/3/31", "31.03.2024", "31. 3. 2024", "3/31/24", "31-Mar-24", "20240331", "45382"],
    TIME: ["2024-03-31T18:00:00Z", "3/31/2024 6:00 PM", "31/03/2024, 18:00", "45382.75", "1711908000", "1711908000000"],
    datetime(2024, 4, 1): ["2024-04", "2024M04", "04/2024", "Apr-24", "April 2024", "2024 Q2", "Q2-2024", "2024-W14"],
    datetime(2024, 3, 4): ["Monday, March 4th, 2024", "4 Mar 2024", "2024年3月4日"],
    datetime(2024, 1, 1): ["2024"],
}


def dates(*cells):
    return read_dates(Table("t.csv", ["date"], [[cell] for cell in cells]), 0, [])


def series(rows, header=("date", "sales"), **options):
    return read_series(open_table("t.csv", csv(rows, header).encode(), ROLES), **options)


@pytest.mark.parametrize(("cell", "date"), [(cell, date) for date, cells in SPELLINGS.items() for cell in cells])
def test_each_spelling(cell, date):
    assert dates(cell) == [date]


@pytest.mark.parametrize("cell", ["", "soon", "2024-13-01", "2024-13-01 6:00 PM", "30/02/2024", "March 4", "17", "3.5"])
def test_what_is_no_date_is_named(cell):
    with pytest.raises(InputError, match=r"row 3, column 'date'.*is not a date"):
        dates("2024-01-01", cell)


def test_the_order_of_day_and_month_comes_from_the_whole_column():
    firsts = [datetime(2020 + n // 12, 1 + n % 12, 1) for n in range(30)]
    assert [dates(*(own.strftime(form) for own in firsts)) for form in ("%d/%m/%Y", "%m/%d/%Y")] == [firsts] * 2
    with pytest.raises(InputError, match="another order"):
        dates("31/01/2024", "30/01/2024", "01/29/2024")


def test_a_change_of_clocks_makes_no_gap():
    assert np.diff(dates("2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00")) == timedelta(hours=1)
    assert np.diff(dates("2024-03-31T00:00+01:00", "2024-04-01T00:00+02:00")) == timedelta(days=1)


@pytest.mark.parametrize(
    ("cells", "season", "following"),
    [
        (["2023-11-30", "2023-12-31", "2024-01-31"], 12, "2024-02-29"),
        (["2024 Q2", "2024 Q3", "2024 Q4"], 4, "2025-01-01"),
        (["2021", "2022", "2023"], 1, "2024-01-01"),
        (["2024-03-27", "2024-03-28", "2024-03-29"], 5, "2024-04-01"),
        (["2024-03-03", "2024-03-10", "2024-03-17"], 52, "2024-03-24"),
        (["2024-03-03 00:00", "2024-03-03 00:59:58", "2024-03-03 02:00:03"], 24, "2024-03-03 03:00:00"),
    ],
)
def test_the_calendar_goes_on_as_it_began(cells, season, following):
    calendar = Calendar.of(read := dates(*cells))
    assert ([*map(calendar.place, read)], calendar.season, calendar.text(3)) == ([0, 1, 2], season, following)


def test_a_messy_table_reads_like_a_clean_one_and_says_what_was_mended():
    rows, expected = daily(spelling="%d.%m.%Y"), series(daily()).values
    rows[20][1], expected[[10, 20]] = "n/a", np.nan
    messy = series([*rows[:10:-1], *rows[:10], rows[5], ["01.01.2025", ""], ["Total", "1"]], ("When", "sales"))
    np.testing.assert_equal(messy.values, expected)
    assert messy.filled[10] == messy.scaled[9]
    for said in ("total", "missing from t.csv: 2, first 2024-01-11", "put in order", "copies, and count once"):
        assert said in " ".join(messy.notes)


def test_rows_of_one_date_are_series_or_are_merged_when_asked():
    rows = [[date, shop, str(float(value) + more)] for date, value in daily() for shop, more in (("A", 0), ("B", 2))]
    apart = series(rows, ("date", "shop", "sales"))
    assert apart.names == ["A · sales", "B · sales"] and np.diff(apart.values) == pytest.approx(2)
    with pytest.raises(InputError, match="share their date"):
        series([row[::2] for row in rows])
    assert series([row[::2] for row in rows], repeats="sum").values[:, 0] == pytest.approx(apart.values.sum(1))


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (daily(39), "takes 40 to 200,000 dates"),
        ([*daily(), ["2204-07-19", "1"]], "longest gap is from 2024-07-18 to 2204-07-19"),
        ([*daily(), ["2024-07-19", "lots"]], "row 202, column 'sales'"),
        ([[date, "7"] for date, _ in daily()], "never varying"),
        ([[date, ""] for date, _ in daily()], "no column of numbers"),
    ],
    ids=range(5),
)
def test_what_cannot_be_forecast_is_refused_with_its_cause(rows, said):
    with pytest.raises(InputError, match=said):
        series(rows)
