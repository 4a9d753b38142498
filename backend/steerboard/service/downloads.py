"""What a method's trial gives to take away, and its example as files to copy."""

import io
from typing import TYPE_CHECKING

from steerboard.errors import UnknownError
from steerboard.files.pictures import Pictures
from steerboard.files.tables import Table
from steerboard.files.writing import csv_of, zip_of
from steerboard.service.results import MethodResult, Result
from steerboard.store import artifacts

if TYPE_CHECKING:
    import pyarrow as pa


def download(result: Result, trial: int, name: str) -> bytes:
    offered = result.trials[trial].downloads if isinstance(result, MethodResult) and 0 <= trial < result.total else []
    if (found := next((each for each in offered if each.name == name), None)) is None:
        names = ", ".join(each.name for each in offered) or "none"
        raise UnknownError(f"Trial {trial} of this run has no file '{name[:80]}'. It has: {names}.")
    if found.rows is None:
        return artifacts.read(result.run, f"{trial}/{name}")
    table = sheet(result.run, trial, name)
    return csv_of(table.column_names, zip(*(column.to_pylist() for column in table.columns), strict=True))


def sheet(run_id: str, trial: int, name: str) -> "pa.Table":
    """A table that the trial lists. It is stored as Parquet, which keeps its types."""
    import pyarrow.parquet as pq

    content = artifacts.read(run_id, f"{trial}/{name.removesuffix('.csv')}.parquet")
    return pq.ParquetFile(io.BytesIO(content)).read(use_threads=False)


def example_file(table: Table) -> bytes:
    return zip_of(table.contents) if isinstance(table, Pictures) else csv_of(table.columns, table.rows)
