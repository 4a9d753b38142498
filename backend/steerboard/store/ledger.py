"""The privacy that has been spent on each table. An entry outlives its run, as what the run released may.

Each entry is also copied to a folder outside the home, so that restoring an older backup cannot take spending back.
"""

import json
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs
import sqlalchemy as sa

from steerboard.store.database import execute, plain, transaction
from steerboard.store.tables import ledger

SKETCHED = 512  # How many digests of a table's parts an entry keeps.


def enter(key: str, rows: str, account: str, charges: Sequence[float], marks: Collection[str] = ()) -> bool:
    """Record spending, and return whether it is new. `rows` is the table's digest, and `marks` its parts' digests."""
    with transaction() as store:
        if store.scalar(sa.select(ledger.c.id).where(ledger.c.id == key)):
            return False
        entry = {"id": key, "rows": rows, "account": plain(account), "charges": list(charges), "created": time.time()}
        store.execute(ledger.insert().values(entry | {"sketch": sorted(marks)[:SKETCHED]}))
    copy_out()
    return True


def withdraw(key: str) -> None:
    execute(ledger.delete().where(ledger.c.id == key))
    with suppress(OSError):
        (_copies() / f"{key}.json").unlink()


def charges(rows: str, account: str, marks: Collection[str] = ()) -> list[list[float]]:
    """All spending that bears on a table: on tables that overlap it, and on any that are linked by an account."""
    entries = execute(sa.select(ledger).order_by(ledger.c.created))
    tables = {rows, *(entry.rows for entry in entries if any(mark in marks for mark in entry.sketch or ()))}
    links, accounts = [entry for entry in entries if entry.account], {plain(account)}
    while joining := [link for link in links if (link.rows in tables) != (link.account in accounts)]:
        tables.update(link.rows for link in joining)
        accounts.update(link.account for link in joining)
    return [entry.charges for entry in entries if entry.rows in tables]


def copy_out() -> None:
    """Copy new entries to the folder outside the home. It is skipped where this user has no such folder."""
    with transaction() as store, suppress(OSError):
        for key in store.scalars(sa.select(ledger.c.id)).all():
            if not (path := _copies() / f"{key}.json").exists():
                entry = store.execute(sa.select(ledger).where(ledger.c.id == key)).mappings().one()
                path.write_text(json.dumps(dict(entry)), encoding="utf-8")


def catch_up(since: float) -> int:
    """Enter what was spent on this machine after a backup was made. Returns how many entries that is."""
    later = []
    with suppress(OSError):
        for path in _copies().glob("*.json"):
            with suppress(ValueError):
                later += [entry for entry in [json.loads(path.read_bytes())] if entry["created"] > since]
    with transaction() as store:
        known = set(store.scalars(sa.select(ledger.c.id)))
        if missing := [entry for entry in later if entry["id"] not in known]:
            store.execute(ledger.insert(), missing)
    return len(missing)


def _copies() -> Path:
    # Not under "steerboard", which on some systems is the home folder itself.
    (folder := platformdirs.user_state_path("steerboard-ledger")).mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
