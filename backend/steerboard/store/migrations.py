"""Builds a new store, and brings one of any earlier format up to the current one.

Every format so far has added tables, columns and indexes, so whatever a store lacks of `tables.schema` is added to it.
Only a change to stored rows needs a step of its own in `upgrade`.
"""

import re

import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from steerboard.store.tables import assets, items, runs, schema

UNDONE = (None, "waiting", "stopped", "lost", "error")
# The format that gave each type of saved thing a table of its own.
ASSET_TABLES = {"model": 1, "calibration": 3, "dial": 4, "scorer": 6, "classifier": 6}
# The jobs have no downloads, and multiview's classifier is in a format that only that method reads.
SKIPPED = ("multiview", "compare", "evaluate", "review", "rank", "steer", "curve", "detect")
ASSET_FILE = re.compile(r"(adapter).*\.zip|(scorer)\.safetensors|(classifier).*\.safetensors")


def upgrade(store: sa.Connection, old: int) -> None:
    """`old` is the store's format, or 0 for a new store."""
    if not old:
        schema.create_all(store, checkfirst=False)  # Another program's table of the same name is an error.
        return
    _add_what_is_missing(store)
    if old < 2:
        _mark_done_items(store)
    if old < 9:
        _join_asset_tables(store, [noun for noun, since in ASSET_TABLES.items() if since <= old])
        _give_downloads_types(store)


def _add_what_is_missing(store: sa.Connection) -> None:
    schema.create_all(store)
    operations = Operations(MigrationContext.configure(store))
    for table in schema.sorted_tables:
        present = {column["name"] for column in sa.inspect(store).get_columns(table.name)}
        for column in table.columns:
            if column.name not in present:
                operations.add_column(table.name, column)
        for index in table.indexes:
            index.create(store, checkfirst=True)


def _mark_done_items(store: sa.Connection) -> None:
    for row in store.execute(items.select()).all():
        if row.content.get("finish_reason", row.content.get("status")) not in UNDONE:  # An answer's, or a document's.
            store.execute(items.update().filter_by(run_id=row.run_id, position=row.position).values(progress=1))


def _join_asset_tables(store: sa.Connection, nouns: list[str]) -> None:
    for noun in nouns:
        table = sa.Table(f"{noun}s", sa.MetaData(), autoload_with=store)
        for row in store.execute(table.select()).all():
            definition = {"calibration": row.definition, "run": row.run_id} if noun == "calibration" else row.definition
            store.execute(assets.insert().values(type=noun, name=row[0], definition=definition, created=row.created))
        table.drop(store)


def _give_downloads_types(store: sa.Connection) -> None:
    for row in store.execute(sa.select(items).join(runs).where(runs.c.kind.not_in(SKIPPED))).all():
        for download in row.content.get("downloads", []):
            found = ASSET_FILE.fullmatch(download["name"])
            download["type"] = found and found[found.lastindex or 0]
        store.execute(items.update().filter_by(run_id=row.run_id, position=row.position).values(content=row.content))
