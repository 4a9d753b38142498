"""The privacy that has been spent on each table. An entry outlives its run, as what the run released may."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from steerboard.store.database import plain, transaction
from steerboard.store.tables import ledger


def enter(key: str, rows: str, account: str, charges: Sequence[float]) -> bool:
    """Whether the entry is new."""
    with transaction() as store:
        if store.scalar(sa.select(ledger.c.id).where(ledger.c.id == key)):
            return False
        entry = {"id": key, "rows": rows, "account": plain(account), "charges": list(charges), "created": time.time()}
        store.execute(ledger.insert().values(entry))
        return True


def withdraw(key: str) -> None:
    with transaction() as store:
        store.execute(ledger.delete().where(ledger.c.id == key))


def charges(rows: str, account: str) -> list[list[float]]:
    """Oldest first: those on these rows or this account, and on whatever has shared either with them."""
    with transaction() as store:
        links = store.execute(sa.select(ledger.c.rows, ledger.c.account).where(ledger.c.account != "").distinct()).all()
        tables, accounts = {rows}, {plain(account)}
        while joining := [link for link in links if (link.rows in tables) != (link.account in accounts)]:
            tables.update(link.rows for link in joining)
            accounts.update(link.account for link in joining)
        return list(
            store.scalars(sa.select(ledger.c.charges).where(ledger.c.rows.in_(tables)).order_by(ledger.c.created))
        )
