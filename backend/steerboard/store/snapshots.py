"""The store's rows as one SQLite file, whichever database holds them. Migrations open an old one like any store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from steerboard.core.errors import InputError
from steerboard.store import tables
from steerboard.store.database import errors_named, open_sqlite, transaction
from steerboard.store.runs import LIVE

ROWS_AT_ONCE = 200
UNDER_WAY = {"status": "lost", "error": "This run was under way when its backup was made. What it had written is kept."}
Row = dict[str, Any]


def write(path: Path) -> int:
    """Write the store as it stood at one moment, while work goes on. Returns the number of runs."""
    with _opened(path) as snapshot, transaction() as store:
        is_sqlite = store.dialect.name == "sqlite"
        store.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        return _copy(store, snapshot, lambda model: model)


@contextmanager
def restoring(path: Path, moved: Callable[[Row], Row]) -> Iterator[int]:
    """Checks the file, and adds its rows once the block has ended well. `moved` rewrites a model's definition."""
    with _opened(path) as snapshot:
        yield _count(snapshot, tables.runs)
        with transaction() as store:
            _copy(snapshot, store, moved)


def require_empty() -> None:
    with transaction() as store:
        if filled := [table.name for table in tables.schema.sorted_tables if _count(store, table)]:
            raise InputError(
                f"This store already holds {filled[0]}, and a backup is restored only into an empty one. Set "
                "STEERBOARD_HOME to a new folder, and any STEERBOARD_DATABASE to a new database."
            )


def _copy(source: sa.Connection, target: sa.Connection, moved: Callable[[Row], Row]) -> int:
    """Copy every table but the queue, whose workers do not move with it. Returns the number of runs."""
    for table in (table for table in tables.schema.sorted_tables if table is not tables.tasks):
        for rows in source.execute(sa.select(table).execution_options(yield_per=ROWS_AT_ONCE)).mappings().partitions():
            target.execute(table.insert(), [_carried(table, dict(row), moved) for row in rows])
    return _count(target, tables.runs)


def _carried(table: sa.Table, row: Row, moved: Callable[[Row], Row]) -> Row:
    if table is tables.assets and row["type"] == "model":
        return row | {"definition": moved(row["definition"])}
    if table is tables.runs:
        row["models"] = {name: moved(model) for name, model in row["models"].items()}
        return row | UNDER_WAY if row["status"] in LIVE else row
    return row


def _count(store: sa.Connection, table: sa.Table) -> int:
    return store.scalar(sa.select(sa.func.count()).select_from(table)) or 0


@contextmanager
def _opened(path: Path) -> Iterator[sa.Connection]:
    with errors_named("in the backup"):
        engine = open_sqlite(path, "in the backup")
        try:
            with engine.begin() as connection:
                yield connection
        finally:
            engine.dispose()  # Which folds its log into the one file.
