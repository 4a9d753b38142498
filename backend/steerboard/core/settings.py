"""Settings from the environment. docs/reference.md lists the variables."""

import hashlib
import os
import re
import socket
import stat
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import psutil
from pydantic import AfterValidator, BeforeValidator, DirectoryPath, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from steerboard.core.errors import InputError

LOOPBACK = ("127.0.0.1", "localhost", "::1")
DTYPE_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}


def _split(text: Any) -> Any:
    return re.findall(r"[^\s,]+", text) if isinstance(text, str) else text


def _absolute(path: Path) -> Path:
    return path.expanduser().resolve()


Count = Annotated[int, Field(gt=0, description="be a number above 0")]
Amount = Annotated[float, Field(gt=0, description="be a number above 0")]
Switch = Annotated[bool, Field(description="be 1 or 0")]
Names = Annotated[list[str], BeforeValidator(_split)]
Folder = Annotated[DirectoryPath, BeforeValidator(lambda text: _absolute(Path(text)))]


class Environment(BaseSettings):
    """The STEERBOARD_* variables. A field's description finishes the error "STEERBOARD_X must …"."""

    model_config = SettingsConfigDict(env_prefix="STEERBOARD_", enable_decoding=False, allow_inf_nan=False)

    home: Path | None = None
    data: Path = Path("../shared/data")
    database: str | None = Field(
        None, pattern=r"^postgres(ql)?(\+\w+)?://", description="read postgresql://user:password@host:port/database"
    )
    files: str | None = None
    ray: str | None = None
    url: Annotated[str, AfterValidator(lambda url: url.rstrip("/"))] | None = Field(
        None, pattern=r"^https?://[^\s?#]+$", description="read like https://example.org/steerboard"
    )
    methods: Folder | None = Field(None, description="name a folder")
    extensions: Folder | None = Field(None, description="name a folder")
    workers: Count = 1
    threads: Count | None = Field(None, description="be a number above 0")
    queue: Count = 64
    idle_seconds: Amount = 900
    memory_gb: Amount | None = Field(None, description="be a number above 0")
    dtype: Literal["float32", "bfloat16", "float16"] | None = Field(None, description="be float32, bfloat16 or float16")
    device: str = ""
    engine: str = ""
    vllm: str = ""
    vllm_args: str = ""
    debug: str = ""
    demo: Switch = False
    no_sign_in: Switch = False
    limits: Names = []
    admins: Names = []
    members: Names = []
    oidc_issuer: str = ""
    oidc_client_id: str = ""
    oidc_client_secret: str = Field("", repr=False)

    @model_validator(mode="before")
    @classmethod
    def drop_blanks(cls, given: dict[str, str]) -> dict[str, str]:
        return {name: text.strip() for name, text in given.items() if text.strip()}


def environment() -> Environment:
    return _parsed(tuple((name, os.environ[name]) for name in os.environ if name.startswith("STEERBOARD_")))


@lru_cache(1)
def _parsed(_variables: object) -> Environment:
    """Parsing takes a millisecond, so it is repeated only when a variable has changed."""
    try:
        return Environment()
    except ValidationError as error:
        name, value = str(error.errors()[0]["loc"][0]), error.errors()[0]["input"]
        given = "" if name in ("database", "url") else f", not '{value}'"  # A URL may hold a password.
        raise InputError(
            f"STEERBOARD_{name.upper()} must {Environment.model_fields[name].description}{given}."
        ) from None


def home() -> Path:
    """The folder that holds runs, added models and logs. Only its owner can open it."""
    folder = Path(environment().home or platformdirs.user_data_dir("steerboard")).expanduser()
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


def files() -> str:
    """The folder or fsspec URL of runs' files."""
    location = environment().files or str(home() / "files")
    return location if "://" in location else str(_absolute(Path(location)))


def home_id() -> str:
    """An id that tells apart the homes which share one PostgreSQL store."""
    if not environment().database:
        return "home"
    return hashlib.sha256(f"{socket.gethostname()} {home()}".encode()).hexdigest()[:32]


def places() -> dict[str, str]:
    """The variables that a front end, its supervisor and every worker must agree on."""
    named = environment().model_dump(include={"database", "ray", "methods", "extensions"}) | {"files": files()}
    return {f"STEERBOARD_{name.upper()}": str(value or "") for name, value in named.items()}


def extensions(subfolder: str) -> Path | None:
    """Where more "kinds" or "checks" may lie."""
    return folder / subfolder if (folder := environment().extensions) else None


def data_folder() -> Path:
    """The public data that refitting, benchmarks and some tests read."""
    return environment().data.resolve()


def masked(url: str) -> str:
    """The URL without its password, and without the options, which may hold another."""
    return re.sub(r"(://[^:/@]*):.*@", r"\1:***@", url).partition("?")[0]


def threads() -> int:
    """How many threads the engines may use between them."""
    if chosen := environment().threads:
        return chosen
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def bundled(name: str) -> Path:
    """A file or folder that lies at the top of a checkout, and inside the package once that is installed."""
    package = Path(__file__).resolve().parents[1]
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
