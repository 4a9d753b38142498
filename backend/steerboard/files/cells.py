"""A grid of text cells, stored as indices into a list of texts so that millions of repeated cells cost little."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from steerboard.files.formats import value_text
from steerboard.files.text import MAX_LARGE_BYTES

BLOCK = 2**24  # Bytes that Arrow parses at a time. No row may be longer.
MARKDOWN_RULE = re.compile(r"^[ :|]*-[-:| ]*\r?$", re.MULTILINE)


@dataclass
class Cells(Sequence[list[str]]):
    texts: NDArray[Any]  # The first is "", and pads short rows.
    codes: NDArray[Any]  # [rows, columns]: each cell's index in `texts`.
    numbers: Any  # An array of each row's number in the file.

    @classmethod
    def of_rows(cls, rows: Sequence[list[str]], numbers: Sequence[int]) -> Self:
        lengths = np.array([len(row) for row in rows], int)
        present = np.arange(lengths.max(initial=0)) < lengths[:, None]
        codes = np.where(present, present.cumsum(dtype=np.int32).reshape(present.shape), 0)
        return cls(np.array(["", *chain.from_iterable(rows)], object), codes, np.array(numbers, int))

    @classmethod
    def of_arrow(cls, table: Any, *, with_names: bool) -> Self:
        """With `with_names`, the columns' names become row 0. Blank rows are dropped."""
        while (flat := table.flatten()).column_names != table.column_names:
            table = flat
        texts, codes = [""], np.empty((table.num_rows + 1, table.num_columns), np.int32, order="F")
        for place, column in enumerate(table.columns):
            distinct, indices = _encoded(column)
            codes[0, place], codes[1:, place] = len(texts), len(texts) + 1 + indices
            texts += [table.column_names[place], *distinct]
        first = 0 if with_names else 1
        cells = cls(np.array(texts, object), codes[first:], np.arange(first, len(codes)))
        return cells.take(cells.filled().any(axis=1))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        return self.texts[self.codes[rows]].tolist()

    def filled(self) -> NDArray[np.bool_]:
        """Whether each cell holds more than white space, as [rows, columns]."""
        return np.fromiter(map(bool, map(str.strip, self.texts)), bool)[self.codes]

    def find(self, column: int, test: Callable[[str], bool]) -> NDArray[np.intp]:
        """The rows whose cell in that column passes the test, which is run once for each of the column's texts."""
        codes = self.codes[:, column]
        passing = [code for code in np.flatnonzero(np.bincount(codes)) if test(self.texts[code])]
        return np.flatnonzero(np.isin(codes, passing))

    def take(self, rows: Any) -> Self:
        """Only the rows at which the mask is true."""
        return self if rows.all() else type(self)(self.texts, self.codes[rows], self.numbers[rows])


def if_regular(parse: Callable[[], Cells]) -> Cells | None:
    """What one of the parsers below gives, or None if it rejects the file."""
    from pyarrow import ArrowException

    with suppress(ArrowException, OSError, ValueError):
        return parse()
    return None


def from_csv(text: str, separator: str, spaced: bool) -> Cells:
    import pyarrow as pa
    from pyarrow import csv

    if spaced or (separator == "|" and MARKDOWN_RULE.search(text)) or text.count('"') % 2:
        raise ValueError("Arrow would misread spaces after separators, a Markdown rule or an unclosed quote.")
    most_columns = text[:BLOCK].partition("\n")[0].count(separator) + 1
    types = {f"f{place}": pa.dictionary(pa.int32(), pa.string()) for place in range(most_columns)}
    table = csv.read_csv(
        pa.BufferReader(text.encode()),
        csv.ReadOptions(use_threads=False, block_size=BLOCK, autogenerate_column_names=True),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=types),
    )
    return Cells.of_arrow(table, with_names=False)


def from_jsonl(text: str) -> Cells:
    import pyarrow as pa
    from pyarrow import json

    if not re.match(r"\{.*\}\s*\n\s*\{", text):
        raise ValueError("Arrow reads JSON only with one object on each line.")
    content, options = text.encode(), json.ReadOptions(use_threads=False, block_size=BLOCK)
    table = json.read_json(pa.BufferReader(content), options)
    # Arrow takes some texts for times, and would spell them differently.
    if times := [(field.name, pa.string()) for field in table.schema if pa.types.is_timestamp(field.type)]:
        table = json.read_json(pa.BufferReader(content), options, json.ParseOptions(pa.schema(times)))
    return Cells.of_arrow(table, with_names=True)


def from_parquet(content: bytes) -> Cells:
    from pyarrow import BufferReader, parquet

    paths = [column.path for column in parquet.read_metadata(BufferReader(content)).schema]
    table = parquet.ParquetFile(BufferReader(content), read_dictionary=paths).read(use_threads=False)
    return Cells.of_arrow(table, with_names=True)


def _encoded(column: Any) -> tuple[list[str], NDArray[Any]]:
    """An Arrow column's texts, and each cell's index in them."""
    import pyarrow as pa

    if pa.types.is_nested(column.type):
        texts, characters = [], 0
        for cell in column:
            texts.append(value_text(cell.as_py()))
            if (characters := characters + len(texts[-1])) > MAX_LARGE_BYTES:
                raise ValueError("Parquet stores a repeated text once, so its lists can unpack to any size.")
        return texts, np.arange(len(texts))
    column = column.dictionary_encode().unify_dictionaries().combine_chunks()
    distinct = column.dictionary
    if pa.types.is_string(distinct.type) or pa.types.is_integer(distinct.type) or pa.types.is_floating(distinct.type):
        texts = distinct.cast(pa.string()).to_pylist()  # Much faster than converting each value in Python.
    else:
        texts = [value_text(value) for value in distinct.to_pylist()]
    return [*texts, ""], column.indices.cast(pa.int32()).fill_null(len(texts)).to_numpy()
