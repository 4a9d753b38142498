"""One zip of all that users have stored: the rows, the runs' files and the saved adapters."""

import json
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, Field

from steerboard.core import settings
from steerboard.core.errors import InputError, StoreError
from steerboard.files.grids import damage_named
from steerboard.kinds.registry import all_kinds
from steerboard.store import artifacts, ledger, snapshots
from steerboard.store import runs as stored

MANIFEST, ROWS, FILES, ADAPTERS = "steerboard-backup.json", "steerboard.db", "files", "adapters"
DAY = 86_400


class Contents(BaseModel):
    runs: int
    files: int
    private_left_out: int = Field(0, exclude=True)
    ledger_entries_added: int = Field(0, exclude=True)


def back_up(path: Path, *, private: bool = False) -> Contents:
    """Write a backup, whole or not at all, that only its owner can read. Private uploads are left out by default."""
    if path.exists():
        raise InputError(f"{path} exists already. Give the backup a new name.")
    adapters = settings.home() / ADAPTERS
    with _scratch(path.parent) as scratch:
        # Rows first: a run's files are written before the rows that name them.
        made, runs, files = time.time(), snapshots.write(scratch / ROWS), 0
        known, withheld = stored.ids(), set(_private_uploads())
        (draft := scratch / "backup.zip").touch(0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            manifest = {"version": version("steerboard"), "made": made, ADAPTERS: str(adapters)}
            archive.writestr(MANIFEST, json.dumps(manifest))
            archive.write(scratch / ROWS, ROWS)
            for name, content in artifacts.every_file():
                begun_since = re.fullmatch(r"[0-9a-f]{20}", folder := name.partition("/")[0]) and folder not in known
                if private or not (name in withheld or begun_since):
                    archive.writestr(f"{FILES}/{name}", content)
                    files += 1
            for file in filter(Path.is_file, adapters.glob("*/**/*")):
                archive.write(file, f"{ADAPTERS}/{file.relative_to(adapters).as_posix()}")
                files += 1
        draft.replace(path)
    return Contents(runs=runs, files=files, private_left_out=0 if private else len(withheld))


def restore(path: Path) -> Contents:
    """Fill an empty store. The rows come last and all at once, so that a failed restore can be tried again."""
    snapshots.require_empty()
    archive, before = _checked(path)
    now = settings.home() / ADAPTERS

    def moved(model: dict[str, Any]) -> dict[str, Any]:
        adapter = PureWindowsPath(model.get("adapter") or "")  # It reads either kind of slash.
        return model | {"adapter": str(now / adapter.name)} if adapter.parent == before else model

    with archive, _scratch(settings.home()) as scratch:
        with archive.open(ROWS) as packed, (scratch / ROWS).open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
        files = [name for name in archive.namelist() if name.startswith((f"{FILES}/", f"{ADAPTERS}/"))]
        files = [name for name in files if not name.endswith("/")]
        with snapshots.restoring(scratch / ROWS, moved) as runs:
            for name in files:
                if name.startswith(ADAPTERS):
                    archive.extract(name, settings.home())
                else:
                    folder, _, file = name.removeprefix(f"{FILES}/").partition("/")
                    artifacts.write(folder, file, archive.read(name))
        # An earlier release's manifest has no time, and a zip's own is local and coarse.
        made = (
            json.loads(archive.read(MANIFEST)).get("made")
            or datetime(*archive.getinfo(MANIFEST).date_time).timestamp() - DAY
        )
    return Contents(runs=runs, files=len(files), ledger_entries_added=ledger.catch_up(made))


def _private_uploads() -> Iterator[str]:
    for kind in all_kinds():
        for run_id, request in stored.requests_of(kind.name):
            yield from (f"{run_id}/{file}" for file in kind.private_files(request))


def _checked(path: Path) -> tuple[zipfile.ZipFile, PureWindowsPath]:
    """The archive, and the folder where its adapters lay."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    with damage_named(str(path), "a backup"):
        archive = zipfile.ZipFile(path)
        if not {MANIFEST, ROWS} <= set(names := archive.namelist()):
            raise InputError(f"{path} is not a backup that 'steerboard backup' wrote.")
        if escaping := [name for name in names if ".." in PureWindowsPath(name).parts or "//" in name]:
            raise InputError(f"{path} holds the path {escaping[0][:80]}, which leads out of it.")
        if damaged := archive.testzip():
            raise InputError(f"{path} is damaged at {damaged}. Nothing was restored.")
        return archive, PureWindowsPath(json.loads(archive.read(MANIFEST))[ADAPTERS])


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix=".steerboard-", dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise StoreError(f"The folder {folder} cannot be written to: {error.strerror}.") from error
