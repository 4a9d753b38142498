"""Saved reward models. Their files go by their digest: models and runs refer to that, so a file outlives its name."""

import hashlib
import time
from typing import Any

import sqlalchemy as sa

from steerboard.store import artifacts
from steerboard.store.database import transaction
from steerboard.store.tables import scorers

FOLDER = "scorers"  # Beside the runs' folders.


def add(name: str, file: bytes, definition: dict[str, Any]) -> None:
    artifacts.write(FOLDER, key := hashlib.sha256(file).hexdigest()[:32], file)
    with transaction() as store:
        store.execute(scorers.insert().values(name=name, definition=definition | {"key": key}, created=time.time()))


def remove(name: str) -> None:
    with transaction() as store:
        store.execute(scorers.delete().where(scorers.c.name == name))


def definitions() -> list[dict[str, Any]]:
    with transaction() as store:
        rows = store.execute(sa.select(scorers).order_by(scorers.c.created))
        return [{"name": row.name, "created": row.created, **row.definition} for row in rows]


def content(key: str) -> bytes:
    return artifacts.read(FOLDER, key)
