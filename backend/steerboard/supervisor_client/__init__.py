"""The client of a home folder's supervisor: it finds that process, starts it if need be, and calls it."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from steerboard.core import settings
from steerboard.core.errors import InputError, SteerboardError
from steerboard.store import database

START_SECONDS = 60
EXIT_SECONDS = 15


class Address(BaseModel):
    url: str
    token: str
    pid: int


class Order(BaseModel):
    """A run to start or resume. The front end looks up its keys, since the supervisor has another environment."""

    run_id: str
    api_keys: dict[str, str]
    places: dict[str, str]
    memory_mb: int | None = None  # The most that each of its workers may take.


class Submission(Order):
    columns: dict[str, Any]  # Of the run's row: its kind, request, models, owner and so on.
    items: list[dict[str, Any]]


def address_file() -> Path:
    return settings.home() / "supervisor.json"


def life_lock() -> FileLock:
    """The lock that the supervisor holds while it lives. The system frees it however the process ends."""
    return FileLock(settings.home() / "supervisor.lock")


def publish(address: Address) -> None:
    draft = address_file().with_suffix(".draft")
    draft.touch(mode=0o600)
    draft.write_text(address.model_dump_json())
    draft.replace(address_file())


@contextmanager
def vacancy() -> Iterator[bool]:
    """Yields whether there is no supervisor. If so, none can start before the block ends."""
    # Clients test the lock one at a time, or one would mistake another's test for a live supervisor.
    with FileLock(settings.home() / "look.lock", poll_interval=0.005):
        lock = life_lock()
        with suppress(Timeout):
            lock.acquire(blocking=False)
        try:
            if lock.is_locked:
                address_file().unlink(missing_ok=True)
            yield lock.is_locked
        finally:
            lock.release()


def ask(path: str, body: Any = None) -> Any:
    """Call the supervisor if one is running, and return its reply. Otherwise return None."""
    with suppress(httpx.ConnectError):
        if address := _find():
            return _post(address, path, body)
    return None


def order(path: str, body: Any) -> Any:
    """Call the supervisor, starting one if need be, and return its reply."""
    deadline, child = time.monotonic() + START_SECONDS, None
    with FileLock(settings.home() / "start.lock"):
        while time.monotonic() < deadline and (child is None or child.poll() is None):
            with suppress(httpx.ConnectError):  # A supervisor that is exiting has closed its port.
                if address := _find():
                    return _post(address, path, body)
            with vacancy() as vacant:
                if vacant and child is None:
                    child = _spawn()
            time.sleep(0.05)
    if shutil.disk_usage(settings.home()).free < 1_000_000:
        raise SteerboardError(f"Steerboard's background process cannot start: the disk of {settings.home()} is full.")
    raise SteerboardError(f"Steerboard's background process did not start. See {settings.home() / 'supervisor.log'}.")


def reach() -> Address:
    """Where the supervisor listens. Starts one if need be."""
    while (address := _find()) is None:
        order("/replicas", None)
    return address


def shutdown() -> bool:
    """Stop this home's supervisor and engines, and wait for them to end. False if none was running."""
    if (address := _find()) is None:
        database.checkpoint()
        return False
    with suppress(psutil.NoSuchProcess):
        supervisor = psutil.Process(address.pid)
        with suppress(httpx.ConnectError, SteerboardError):
            _post(address, "/shutdown", None, seconds=EXIT_SECONDS)
        deadline = time.monotonic() + EXIT_SECONDS
        while supervisor.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                supervisor.kill()
            time.sleep(0.05)
    database.checkpoint()
    return True


def _find() -> Address | None:
    with vacancy() as vacant, suppress(FileNotFoundError):
        return None if vacant else Address.model_validate_json(address_file().read_bytes())
    return None


def _spawn() -> subprocess.Popen[bytes]:
    home = settings.home()
    settings.environment()
    with (home / "supervisor.log").open("ab") as log:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "steerboard.runtime.supervisor"],
            # It only coordinates; the cores are for the engines, which set their own counts.
            env=os.environ | {"STEERBOARD_HOME": str(home), "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    threading.Thread(target=child.wait, daemon=True).start()  # Leaves no zombie behind a long-lived client.
    return child


def _post(address: Address, path: str, body: Any, seconds: float = START_SECONDS) -> Any:
    headers = {"Authorization": f"Bearer {address.token}"}
    try:
        # Plain HTTP on loopback: no proxy, and no certificates to load.
        reply = httpx.post(
            address.url + path, json=body, headers=headers, timeout=seconds, trust_env=False, verify=False
        )
    except httpx.ConnectError:
        raise
    except httpx.HTTPError as error:
        raise SteerboardError("Steerboard's background process did not answer. Try again.") from error
    if reply.is_success:
        return reply.json()
    try:
        message = reply.json()["error"]["message"]
    except (ValueError, KeyError):
        message = f"Steerboard's background process failed (HTTP {reply.status_code}). Run 'steerboard shutdown'."
    raise (InputError if reply.status_code == 400 else SteerboardError)(message)
