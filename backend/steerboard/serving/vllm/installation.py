"""Finding vLLM, and deciding whether it is the default engine."""

import shutil
import sys
from pathlib import Path

from steerboard.core import settings
from steerboard.core.errors import InputError
from steerboard.lm import memory
from steerboard.serving.connection import SUPPORTED_VLLM
from steerboard.serving.models import ABILITIES, EngineName


def find() -> str | None:
    """The vllm command: the one that STEERBOARD_VLLM names, or else one beside Python or on the path."""
    if named := settings.environment().vllm:
        path = Path(named).expanduser()
        return shutil.which(path / "bin" / "vllm" if path.is_dir() else path)
    return shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")


def command() -> str:
    if found := find():
        return str(Path(found).absolute())
    if named := settings.environment().vllm:
        raise InputError(f"STEERBOARD_VLLM is '{named}', where there is no vllm command.")
    raise InputError(
        f"vLLM is not installed. Install vLLM {SUPPORTED_VLLM} in any environment, set STEERBOARD_VLLM to its "
        "vllm command, and run 'steerboard shutdown'. The embedded engine needs nothing."
    )


def default_engine() -> EngineName:
    if chosen := settings.environment().engine:
        return checked_engine(chosen, "STEERBOARD_ENGINE")
    return "vllm" if find() and memory.gpus() else "embedded"


def checked_engine(name: str, what: str = "The engine") -> EngineName:
    for engine in ABILITIES:
        if engine == name.lower():
            return engine
    raise InputError(f"{what} is '{name}'. Use {' or '.join(ABILITIES)}.")
