"""One zip of all that users have stored: the rows, the runs' files and the saved adapters."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel

from steerboard import settings
from steerboard.errors import InputError, StoreError
from steerboard.files.grids import damage_named
from steerboard.store import artifacts, snapshots

MANIFEST, ROWS, FILES, ADAPTERS = "steerboard-backup.json", "steerboard.db", "files", "adapters"


class Contents(BaseModel):
    runs: int
    files: int


def back_up(path: Path) -> Contents:
    """It appears whole or not at all, and only its owner can read it."""
    if path.exists():
        raise InputError(f"{path} exists already. Give the backup a new name.")
    adapters = settings.home() / ADAPTERS
    with _scratch(path.parent) as scratch:
        # Rows first: a run's files are written before the rows that name them.
        runs, files = snapshots.write(scratch / ROWS), 0
        (draft := scratch / "backup.zip").touch(0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(MANIFEST, json.dumps({"version": version("steerboard"), ADAPTERS: str(adapters)}))
            archive.write(scratch / ROWS, ROWS)
            for name, content in artifacts.every_file():
                archive.writestr(f"{FILES}/{name}", content)
                files += 1
            for file in filter(Path.is_file, adapters.glob("*/**/*")):
                archive.write(file, f"{ADAPTERS}/{file.relative_to(adapters).as_posix()}")
                files += 1
        draft.replace(path)
    return Contents(runs=runs, files=files)


def restore(path: Path) -> Contents:
    """Into an empty store. The rows come last and all at once, so that a restore which fails can be tried again."""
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
    return Contents(runs=runs, files=len(files))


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
