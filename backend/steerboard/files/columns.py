"""A table's columns by role, for files of millions of rows whose cells mostly repeat.

A large file that a program wrote is read by Arrow. Any other, and any that Arrow finds fault with, goes to `tables`.
"""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from steerboard.core.errors import InputError
from steerboard.files.grids import MOST_INFLATED, SEPARATORS
from steerboard.files.tables import Role, Sheets, Table, key_of, open_table
from steerboard.files.text import MAX_BYTES, MAX_LARGE_BYTES, unpacked
from steerboard.files.writing import unguarded

LARGE = 1_000_000  # Bytes.
MOST_ROWS = 5_000_000
HEAD = 20


@dataclass
class Columns:
    table: Table  # Of a large file, only the first rows.
    cells: pd.DataFrame  # A categorical column for each role. The index holds the file's row numbers.

    @classmethod
    def of(cls, table: Table) -> "Columns":
        cells = {role: coded(table.column(role)) for role in table.roles}
        return cls(table, pd.DataFrame(cells, index=table.row_numbers))

    def header(self, role: str) -> str:
        return key_of(self.table.columns[self.table.roles[role]])

    def refuse(self, wrong: Any, role: str, problem: str) -> None:
        """Name the first row at which `wrong` holds, if there is one. {} in `problem` stands for its cell."""
        if (wrong := np.asarray(wrong)).any():
            row, column = self.cells.index[place := wrong.argmax()], self.table.columns[self.table.roles[role]]
            said = problem.format(self.cells[role].iloc[place][:40])
            raise InputError(f"{self.table.title}, row {row}, column '{column}': {said}")


def coded(texts: Any) -> pd.Categorical:
    codes, distinct = pd.factorize(np.array(texts, object))
    return pd.Categorical.from_codes(codes, pd.Index(distinct, object))


def mapped(column: Any, change: Callable[[str], str]) -> pd.Categorical:
    """Each distinct cell is changed once."""
    column = pd.Categorical(column)
    changed = coded([change(text) for text in column.categories])
    return pd.Categorical.from_codes(changed.codes[column.codes], changed.categories)


def values(column: Any, read: Callable[[str], Any]) -> Any:
    column = pd.Categorical(column)
    return np.array([read(text) for text in column.categories])[column.codes]


def open_columns(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], sheet: str | None, sheets: Sheets
) -> Columns:
    if (large := large_columns(name, content, roles, chosen)) is not None:
        return large
    return Columns.of(open_table(name, content, roles, chosen, sheet, sheets))


def large_columns(name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str]) -> Columns | None:
    import pyarrow as pa

    content = unpacked(name, content, MAX_LARGE_BYTES)
    if len(content) < LARGE and not content.startswith(b"PAR1"):
        return None
    with suppress(pa.ArrowException, OSError, ValueError, csv.Error):
        read, separator = _arrow_table(name, content)
        _check_rows(name, read.num_rows)
        head = [["" if cell is None else str(cell) for cell in row.values()] for row in read[:HEAD].to_pylist()]
        table = Table(name, [header.strip() for header in read.column_names], head, separator=separator)
        try:
            table.cast(roles, chosen)
        except InputError:
            if len(content) > MAX_BYTES:
                raise
            return None
        cells = pd.DataFrame({role: _coded(read[place], separator) for role, place in table.roles.items()})
        cells.index += 2 if separator else 1
        for spare in (dict.fromkeys(table.roles, ""), {role: table.columns[n] for role, n in table.roles.items()}):
            if (found := np.all([cells[role] == text for role, text in spare.items()], axis=0)).any():
                cells = cells[~found]  # Blank rows, and the header again where files were joined.
        return Columns(table, cells) if len(cells) else None
    return None


def _arrow_table(name: str, content: bytes) -> tuple[Any, str | None]:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv
    from pyarrow import json as arrow_json
    from pyarrow import parquet

    source = pa.BufferReader(content)
    if content.startswith(b"PAR1"):
        about = parquet.read_metadata(source)
        _check_rows(name, about.num_rows)
        if sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups)) > MOST_INFLATED:
            raise ValueError("the other reader says so")
        texts = [about.schema.column(place).path for place in range(about.num_columns)]
        return parquet.ParquetFile(source, read_dictionary=texts).read(use_threads=False), None
    _check_rows(name, content.count(b"\n") - 1)
    line = io.BytesIO(content).readline(LARGE).decode("utf-8-sig")
    if re.fullmatch(r"\{.*\}\s+", line):
        return arrow_json.read_json(source, arrow_json.ReadOptions(use_threads=False, block_size=2**24)), None
    separator = max(SEPARATORS, key=line.count)
    if re.match(r"\s*[\[{]", line) or f"{separator} " in line or content.count(b'"') % 2:
        raise ValueError("not as a program writes a table")
    text = pa.dictionary(pa.int32(), pa.string())
    return arrow_csv.read_csv(
        source,
        arrow_csv.ReadOptions(use_threads=False, block_size=2**24),
        arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(next(csv.reader([line], delimiter=separator)), text)),
    ), separator


def _coded(column: Any, separator: str | None) -> pd.Categorical:
    import pyarrow as pa

    if pa.types.is_timestamp(column.type):
        raise ValueError("Arrow took text for a date, and would spell it anew")
    column = column if pa.types.is_dictionary(column.type) else column.cast(pa.string()).dictionary_encode()
    column = column.unify_dictionaries().combine_chunks()
    texts = [str(text) for text in column.dictionary.to_pylist()]
    distinct = coded([*(map(unguarded, texts) if separator else texts), ""])
    places = column.indices.cast(pa.int32()).fill_null(len(texts)).to_numpy()
    return pd.Categorical.from_codes(distinct.codes[places], distinct.categories)


def _check_rows(name: str, rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"{name} has more than {MOST_ROWS:,} rows, which is the limit. Split it.")
