"""The tokens that browsers and scripts sign in with, by their digests."""

import time
from typing import Any

import sqlalchemy as sa

from steerboard.store.database import execute, plain, transaction
from steerboard.store.tables import tokens

Row = dict[str, Any]


def add(row: Row) -> None:
    with transaction() as store:
        store.execute(tokens.delete().where(tokens.c.expires < time.time()))
        store.execute(tokens.insert().values(row))


def valid(**wanted: str | None) -> list[Row]:
    """The unexpired tokens whose columns have these values, the oldest first."""
    query = sa.select(tokens).filter_by(**wanted).where(tokens.c.expires >= time.time()).order_by(tokens.c.created)
    return [row._asdict() for row in execute(query)]


def remove(token_id: str) -> None:
    execute(tokens.delete().where(tokens.c.id == plain(token_id)))
