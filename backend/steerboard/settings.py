"""What the environment decides. docs/reference.md lists the variables."""

import hashlib
import os
import re
import socket
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs
import psutil

from steerboard.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
DTYPE_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}


def home() -> Path:
    """The folder that holds runs, added models and logs. Only its owner can open it."""
    folder = Path(os.environ.get("STEERBOARD_HOME") or platformdirs.user_data_dir("steerboard")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (mode := folder.stat().st_mode) & 0o077:
            if not mode & stat.S_ISVTX and _closed(folder):
                return folder.resolve()
            for name in ("files", "adapters"):  # The folder is someone else's, or everyone's as /tmp is.
                (folder / name).mkdir(mode=0o700, exist_ok=True)
                _closed(folder / name)
    except OSError as error:
        raise InputError(f"The home folder {folder} cannot be made: {error.strerror}. Set STEERBOARD_HOME.") from error
    return folder.resolve()


def database() -> str | None:
    """The PostgreSQL URL of the store, if it is not the SQLite file in the home folder."""
    if (url := os.environ.get("STEERBOARD_DATABASE", "").strip()) and not re.match(r"postgres(ql)?(\+\w+)?://", url):
        raise InputError("STEERBOARD_DATABASE must read postgresql://user:password@host:port/database.")
    return url or None


def files() -> str:
    """The folder or fsspec URL of runs' files."""
    location = os.environ.get("STEERBOARD_FILES", "").strip() or str(home() / "files")
    return location if "://" in location else str(Path(location).expanduser().resolve())


def ray_address() -> str | None:
    return os.environ.get("STEERBOARD_RAY", "").strip() or None


def public_url() -> str | None:
    """Where visitors find the dashboard, if that is a proxy's address."""
    if (url := os.environ.get("STEERBOARD_URL", "").strip().rstrip("/")) and not re.fullmatch(
        r"https?://[^\s?#]+", url
    ):
        raise InputError("STEERBOARD_URL must read like https://example.org/steerboard.")
    return url or None


def more_methods() -> Path | None:
    """A folder of method modules, beside those that are built in."""
    if not (given := os.environ.get("STEERBOARD_METHODS")):
        return None
    if not (folder := Path(given).expanduser().resolve()).is_dir():
        raise InputError(f"STEERBOARD_METHODS names {folder}, which is not a folder.")
    return folder


def workers() -> int:
    """How many queued tasks run at once on this machine."""
    return max(1, int(_number("STEERBOARD_WORKERS") or 1))


def home_id() -> str:
    """Tells apart the homes that share one PostgreSQL store."""
    return hashlib.sha256(f"{socket.gethostname()} {home()}".encode()).hexdigest()[:32] if database() else "home"


def places() -> dict[str, str]:
    """The variables that a door, its supervisor and every worker must agree on."""
    named = {"DATABASE": database(), "FILES": files(), "RAY": ray_address(), "METHODS": more_methods()}
    return {f"STEERBOARD_{name}": str(value or "") for name, value in named.items()}


def masked(url: str) -> str:
    """Without its password, and without the options, which may hold another."""
    return re.sub(r"(://[^:/@]*):.*@", r"\1:***@", url).partition("?")[0]


def data_folder() -> Path:
    """The public data that refitting, benchmarks and some tests read."""
    return Path(os.environ.get("STEERBOARD_DATA") or "../shared/data").resolve()


def threads() -> int:
    """How many threads the engines may use between them."""
    if chosen := _number("STEERBOARD_THREADS"):
        return max(1, int(chosen))
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def idle_seconds() -> float:
    """How long a model stays loaded after its last request, and the supervisor after its last work."""
    return _number("STEERBOARD_IDLE_SECONDS") or 900


def memory_budget() -> int | None:
    """The bytes that loaded models may hold between them, if the host has said."""
    return int(gigabytes * 1e9) if (gigabytes := _number("STEERBOARD_MEMORY_GB")) else None


def queue_length() -> int:
    """How many interactive requests one replica may have open before more are told that it is busy."""
    return max(1, int(_number("STEERBOARD_QUEUE") or 64))


def dtype() -> str | None:
    if (chosen := os.environ.get("STEERBOARD_DTYPE")) and chosen not in DTYPE_BYTES:
        raise InputError(f"STEERBOARD_DTYPE is '{chosen}'. Use one of {', '.join(DTYPE_BYTES)}.")
    return chosen or None


def check() -> None:
    """Name a bad setting now, and not later in a log."""
    threads(), idle_seconds(), memory_budget(), queue_length(), dtype(), workers(), places(), public_url()


def bundled(name: str) -> Path:
    """A file or folder that lies at the top of a checkout, and inside the package once that is installed."""
    package = Path(__file__).resolve().parent
    installed = package / "_app" / name
    return installed if installed.exists() else package.parents[1] / name


def url_of(host: str, port: int) -> str:
    """Where a browser on this machine finds a server that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _closed(folder: Path) -> bool:
    with suppress(PermissionError):
        folder.chmod(0o700)
        return True
    return False


def _number(variable: str) -> float | None:
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not re.fullmatch(r"\d+(\.\d+)?", text) or float(text) == 0:
        raise InputError(f"{variable} must be a number above 0, not '{text}'.")
    return float(text)
