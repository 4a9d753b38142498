"""The models that analysts have added."""

import time
from typing import Any

import sqlalchemy as sa

from steerboard.store.database import transaction
from steerboard.store.tables import models


def add(name: str, definition: dict[str, Any]) -> None:
    with transaction() as store:
        store.execute(models.insert().values(name=name, definition=definition, created=time.time()))


def remove(name: str) -> None:
    with transaction() as store:
        store.execute(models.delete().where(models.c.name == name))


def definitions() -> list[dict[str, Any]]:
    with transaction() as store:
        return list(store.scalars(sa.select(models.c.definition).order_by(models.c.created)))
