"""A run's files: its uploads and what it produced. They lie in a local folder, or anywhere that fsspec reaches."""

import posixpath
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from steerboard.core import settings
from steerboard.core.errors import StoreError, first_line


def write(run_id: str, name: str, content: bytes) -> None:
    """Write a file atomically: a reader gets all of it, or none."""
    with _folder(run_id) as (files, folder):
        path = f"{folder}/{name}"
        draft = f"{path}.{secrets.token_hex(4)}.draft"
        files.makedirs(posixpath.dirname(path), exist_ok=True)
        try:
            files.pipe_file(draft, content)
            files.mv(draft, path)
        except OSError:
            with suppress(OSError):
                files.rm_file(draft)
            raise


def read(run_id: str, name: str) -> bytes:
    with _folder(run_id) as (files, folder):
        return files.cat_file(f"{folder}/{name}")


def delete(run_id: str) -> None:
    with _folder(run_id) as (files, folder):
        if files.exists(folder):
            files.rm(folder, recursive=True)


def every_file() -> Iterator[tuple[str, bytes]]:
    """The path and content of each run's and saved thing's file. One that is deleted meanwhile is left out."""
    with _folder("") as (files, top):
        for path in files.find(top) if files.exists(top) else []:
            if "/" in (name := posixpath.relpath(path, top)) and not (name.startswith(".") or name.endswith(".draft")):
                with suppress(FileNotFoundError):
                    yield name, files.cat_file(path)


@contextmanager
def _folder(run_id: str) -> Iterator[tuple[Any, str]]:
    import fsspec

    location = settings.files()
    try:
        # A connection of its own: some kinds are not safe to share, and another machine's writes would outdate a cache.
        files, root = fsspec.url_to_fs(location, skip_instance_cache=True, use_listings_cache=False)
        yield files, f"{root.rstrip('/')}/{run_id}"
    except Exception as error:  # Each kind of file system has errors of its own.
        cause = getattr(error, "strerror", None) or first_line(error)
        raise StoreError(f"The files at {settings.masked(location)} cannot be used: {cause}.") from error
