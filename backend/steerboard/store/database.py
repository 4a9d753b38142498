"""The store's tables, and a connection to it at the current format."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock

from steerboard import settings
from steerboard.errors import SteerboardError

schema = sa.MetaData()

runs = sa.Table(
    "runs",
    schema,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("kind", sa.String(64), nullable=False),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("models", sa.JSON, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("version", sa.String(32), nullable=False),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("updated", sa.Double, nullable=False),
)

items = sa.Table(
    "items",
    schema,
    sa.Column("run_id", sa.String(32), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("content", sa.JSON, nullable=False),
)

models = sa.Table(
    "models",
    schema,
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("definition", sa.JSON, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
)


@contextmanager
def transaction() -> Iterator[sa.Connection]:
    path = settings.home() / "steerboard.db"
    try:
        with _open(path).begin() as connection:
            yield connection
    except sa.exc.DatabaseError as error:
        raise SteerboardError(f"The store {path} cannot be used: {error.orig}.") from error


@cache
def _open(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), connect_args={"timeout": 30}, hide_parameters=True
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sa.engine.interfaces.DBAPIConnection, _record: object) -> None:
        connection.cursor().execute("PRAGMA foreign_keys = ON")
        connection.cursor().execute("PRAGMA synchronous = NORMAL")

    with FileLock(path.with_suffix(".lock")), engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")  # Pages read while the supervisor writes.
        connection.exec_driver_sql("BEGIN")  # The driver would commit each schema change on its own.
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "steerboard.store:migrations")
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise SteerboardError(f"The store {path} was written by a newer Steerboard. Upgrade to open it.") from error
        connection.commit()
    return engine
