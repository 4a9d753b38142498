"""Finds the parts of a table of measurements that are not data: a row of totals, or a column of row numbers."""

from steerboard.files.numbers import is_missing
from steerboard.files.tables import Table, key_of

TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average")


def without_total(table: Table, notes: list[str]) -> Table:
    last = table.rows[-1]
    unlabelled = "label" not in table.roles or is_missing(last[table.roles["label"]])
    if len(table.rows) > 1 and unlabelled and key_of(last[table.roles.get("id", 0)]) in TOTALS:
        notes.append(f"The last row of {table.title} is a total or an average, and was left out.")
        return table.part(range(len(table.rows) - 1))
    return table


def counts_rows(table: Table, place: int) -> bool:
    """Whether the column only numbers the rows. In a file that is sorted by class, it would leak the label."""
    return table.columns[place].startswith("Unnamed: ") or any(
        all(cells[place].strip() == str(number) for number, cells in enumerate(table.rows, start)) for start in (0, 1)
    )
