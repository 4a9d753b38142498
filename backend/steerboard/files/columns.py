"""A table's columns as pandas categoricals, so that work on millions of rows is done once for each distinct cell."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steerboard.files.cells import Cells
from steerboard.files.tables import Table, key_of


@dataclass
class Columns:
    table: Table
    cells: pd.DataFrame  # A categorical column for each role. The index holds the file's row numbers.

    @classmethod
    def of(cls, table: Table) -> "Columns":
        cells = {role: _categorical(table, role) for role in table.roles}
        return cls(table, pd.DataFrame(cells, index=table.row_numbers))

    def header(self, role: str) -> str:
        return key_of(self.table.columns[self.table.roles[role]])

    def refuse(self, wrong: Any, role: str, problem: str) -> None:
        """Raise an error for the first row at which `wrong` holds, if any. {} in `problem` stands for its cell."""
        if (wrong := np.asarray(wrong)).any():
            row = int(wrong.argmax())
            raise self.table.fault(row, self.table.roles[role], problem.format(self.cells[role].iloc[row][:40]))


def coded(texts: Any) -> pd.Categorical:
    codes, distinct = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, object))


def mapped(column: Any, change: Callable[[str], str]) -> pd.Categorical:
    """The column with `change` applied, once for each distinct cell."""
    column = pd.Categorical(column)
    changed = coded([change(text) for text in column.categories])
    return pd.Categorical.from_codes(changed.codes[column.codes], changed.categories)


def values(column: Any, read: Callable[[str], Any]) -> Any:
    """An array of what `read` gives for each cell. It is called once for each distinct cell."""
    column = pd.Categorical(column)
    return np.array([read(text) for text in column.categories])[column.codes]


def _categorical(table: Table, role: str) -> pd.Categorical:
    if not isinstance(table.rows, Cells):
        return coded(table.column(role))
    codes, distinct = pd.factorize(table.rows.codes[:, table.roles[role]])
    return coded(table.rows.texts[distinct])[codes]
