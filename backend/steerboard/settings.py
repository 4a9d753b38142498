"""What the environment decides. docs/reference.md lists the variables."""

import os
import re
from pathlib import Path

import platformdirs
import psutil

from steerboard.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def home() -> Path:
    """The folder that holds runs, added models and logs."""
    folder = Path(os.environ.get("STEERBOARD_HOME") or platformdirs.user_data_dir("steerboard")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The home folder {folder} cannot be made: {error.strerror}. Set STEERBOARD_HOME.") from error
    return folder.resolve()


def data_folder() -> Path:
    """The public data that refitting, benchmarks and some tests read."""
    return Path(os.environ.get("STEERBOARD_DATA") or "../shared/data").resolve()


def threads() -> int:
    """How many threads the embedded engines may use between them."""
    if chosen := _number("STEERBOARD_THREADS"):
        return max(1, int(chosen))
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def idle_seconds() -> float:
    """How long the supervisor keeps models loaded after its last run."""
    return _number("STEERBOARD_IDLE_SECONDS") or 900


def url_of(host: str, port: int) -> str:
    """Where a browser on this machine finds a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _number(variable: str) -> float | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) == 0:
        raise InputError(f"{variable} must be a number above 0, not '{text}'.")
    return float(text)
