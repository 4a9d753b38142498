"""The safety calibrations behind named models. Runs refer to them too, so they outlive the name."""

import hashlib
import json
import time
from typing import Any

import sqlalchemy as sa

from steerboard.errors import StoreError, UnknownError
from steerboard.store.database import transaction
from steerboard.store.tables import dials


def keep(definition: dict[str, Any]) -> str:
    """Returns its key. Equal calibrations are stored once."""
    key = hashlib.sha256(json.dumps(definition, sort_keys=True).encode()).hexdigest()[:32]
    try:
        with transaction() as store:
            store.execute(dials.insert().values(key=key, definition=definition, created=time.time()))
    except StoreError as error:
        if not isinstance(error.__cause__, sa.exc.IntegrityError):
            raise
    return key


def get(key: str) -> dict[str, Any]:
    with transaction() as store:
        if (definition := store.scalar(sa.select(dials.c.definition).where(dials.c.key == key))) is None:
            raise UnknownError("This model's safety calibration is missing from the store.")
        return definition
