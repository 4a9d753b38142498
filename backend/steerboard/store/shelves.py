"""Trained things that are kept by name. Each has one file, which goes by its digest."""

import hashlib
import time
from typing import Any

import sqlalchemy as sa

from steerboard.store import artifacts, tables
from steerboard.store.database import transaction


class Shelf:
    """Its files lie in a folder of the table's name, beside the runs' folders."""

    def __init__(self, table: sa.Table) -> None:
        self._table = table

    def add(self, name: str, file: bytes, definition: dict[str, Any]) -> None:
        artifacts.write(self._table.name, key := hashlib.sha256(file).hexdigest()[:32], file)
        with transaction() as store:
            row = {"name": name, "definition": definition | {"key": key}, "created": time.time()}
            store.execute(self._table.insert().values(row))

    def remove(self, name: str) -> None:
        """The file stays, for the models and runs that refer to it."""
        with transaction() as store:
            store.execute(self._table.delete().where(self._table.c.name == name))

    def shred(self, key: str) -> None:
        """Delete a file, unless a name still stands for it."""
        if all(each["key"] != key for each in self.definitions()):
            artifacts.delete(f"{self._table.name}/{key}")

    def definitions(self) -> list[dict[str, Any]]:
        with transaction() as store:
            rows = store.execute(sa.select(self._table).order_by(self._table.c.created))
            return [{"name": row.name, "created": row.created, **row.definition} for row in rows]

    def content(self, key: str) -> bytes:
        return artifacts.read(self._table.name, key)


scorers, classifiers = Shelf(tables.scorers), Shelf(tables.classifiers)
