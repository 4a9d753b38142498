"""What analysts save under a name: models, dials, scorers, classifiers and calibrations. They share one table."""

import hashlib
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from steerboard.core.errors import InputError, NotFoundError, StoreError
from steerboard.store import artifacts
from steerboard.store.database import execute, plain
from steerboard.store.tables import assets

T = TypeVar("T")


class AssetStore(Generic[T]):
    """The saved things of one type. `record` builds one from its name, its time of creation and its definition."""

    def __init__(self, noun: str, record: Callable[..., T]) -> None:
        self.noun, self._record = noun, record

    def all(self) -> list[T]:
        """The oldest first."""
        return self._where()

    def get(self, name: str) -> T | None:
        return next(iter(self._where(assets.c.name == plain(name))), None)

    def find(self, name: str, if_empty: str = "none") -> T:
        if (found := self.get(name)) is None:
            names = ", ".join(row.name for row in execute(sa.select(assets.c.name).filter_by(type=self.noun)))
            raise NotFoundError(f"There is no saved {self.noun} '{name[:200]}'. There are: {names or if_empty}.")
        return found

    def add(self, name: str, definition: dict[str, Any], file: bytes | None = None) -> T:
        """A `file` is stored under its digest, which the definition then holds as `key`."""
        if file is not None:
            definition = definition | {"key": hashlib.sha256(file).hexdigest()[:32]}
            artifacts.write(f"{self.noun}s", definition["key"], file)
        row = {"type": self.noun, "name": plain(name), "definition": definition, "created": time.time()}
        try:
            execute(assets.insert().values(row))
        except StoreError as error:
            if isinstance(error.__cause__, sa.exc.IntegrityError):
                raise InputError(f"There is already a {self.noun} named {name}. Give this one another name.") from None
            raise
        return self.find(name)

    def replace(self, name: str, definition: dict[str, Any]) -> None:
        execute(assets.update().filter_by(type=self.noun, name=plain(name)).values(definition=definition))

    def remove(self, name: str) -> None:
        """Its file stays, because models and runs may still refer to it."""
        execute(assets.delete().filter_by(type=self.noun, name=plain(name)))

    def read_file(self, key: str) -> bytes:
        return artifacts.read(f"{self.noun}s", key)

    def delete_file(self, key: str) -> None:
        artifacts.delete(f"{self.noun}s/{key}")

    def _where(self, *conditions: sa.ColumnElement[bool]) -> list[T]:
        query = sa.select(assets).where(assets.c.type == self.noun, *conditions).order_by(assets.c.created)
        return [self._record(**{"name": row.name, "created": row.created, **row.definition}) for row in execute(query)]
