"""A connection to the store, SQLite or PostgreSQL, at the current format."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from filelock import FileLock

from steerboard.core import settings
from steerboard.core.errors import InputError, StoreError, first_line

FORMAT = "9"  # Raise it with any change to `tables.schema`, so that older stores are migrated.
STAMP = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))
FILE = "steerboard.db"
CHECKPOINT_SECONDS = 3
MIGRATION_LOCK = 0x5713  # Any number that no other program on the database uses.


@contextmanager
def transaction() -> Iterator[sa.Connection]:
    where = settings.environment().database or settings.home() / FILE
    with errors_named(str(where)), _open(where).begin() as connection:
        yield connection


def execute(statement: sa.Executable) -> Sequence[Any]:
    """Run one statement in a transaction of its own, and return any rows that it gives."""
    with transaction() as store:
        result = store.execute(statement)
        return result.all() if result.returns_rows else []


@contextmanager
def errors_named(store: str) -> Iterator[None]:
    """Turn the database's errors into a StoreError that names the store."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = first_line(error.orig or error).rstrip(".")
        hint = " (is the disk full?)" if cause == "disk I/O error" else ""
        raise StoreError(f"The store {settings.masked(store)} cannot be used: {cause}{hint}.") from error


def checkpoint() -> None:
    """Move SQLite's log into the database file and empty it, so that it keeps no copy of what was deleted."""
    if not settings.environment().database and (path := settings.home() / FILE).exists():
        # A reader that outlasts the wait, such as a backup, leaves it to the next call.
        with suppress(sqlite3.Error), closing(sqlite3.connect(path, timeout=CHECKPOINT_SECONDS)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def plain(text: str) -> str:
    """The text without NULs or lone surrogates, which a text column may refuse. JSON columns take them."""
    return text.replace("\0", "").encode("utf-8", "replace").decode()


@cache
def _open(where: Path | str) -> sa.Engine:
    return open_sqlite(where, str(where)) if isinstance(where, Path) else _open_postgresql(where)


def open_sqlite(path: Path, name: str) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.create_function("lower", 1, lambda text: text and text.lower())  # SQLite's knows only ASCII.

    with FileLock(path.with_suffix(".lock")), engine.connect() as connection:
        with suppress(OSError):
            path.chmod(0o600)  # SQLite gives its log the same mode.
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # Pages read while workers write.
        connection.exec_driver_sql("BEGIN")  # The driver would commit each schema change on its own.
        _migrate(connection, name)
    return engine


def _open_postgresql(url: str) -> sa.Engine:
    try:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            # A worker that vanishes in mid-write must not keep its run locked.
            connect_args={"connect_timeout": 5, "options": "-c idle_in_transaction_session_timeout=20s"},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise InputError("PostgreSQL needs its driver. Install Steerboard with its extra 'postgres'.") from None
    except (sa.exc.ArgumentError, ValueError):
        raise InputError("STEERBOARD_DATABASE must read postgresql://user:password@host:port/database.") from None
    with engine.connect() as connection:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
        _migrate(connection, settings.masked(url))
    return engine


def _migrate(connection: sa.Connection, name: str) -> None:
    stamped = sa.inspect(connection).has_table(STAMP.name)
    if (old := connection.scalar(STAMP.select()) if stamped else None) == FORMAT:
        return
    if old and old not in map(str, range(1, int(FORMAT))):
        raise StoreError(f"The store {name} was written by a newer Steerboard. Upgrade to open it.")
    from steerboard.store import migrations  # Slow to import, and needed once in a store's life.

    migrations.upgrade(connection, int(old or 0))
    STAMP.create(connection, checkfirst=True)
    connection.execute((STAMP.update() if old else STAMP.insert()).values(version_num=FORMAT))
    connection.commit()
