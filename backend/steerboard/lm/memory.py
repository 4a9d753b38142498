"""How much memory there is for models, and how much one takes. Nothing here loads torch."""

import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from steerboard.core import settings
from steerboard.core.errors import EngineError

BUDGET_SHARE = 0.85
SMALLEST_CACHE = 512 * 2**20


@cache
def gpus() -> dict[str, int]:
    """The memory of each NVIDIA GPU that this process may use, by its number."""
    if settings.environment().device == "cpu" or not (command := shutil.which("nvidia-smi")):
        return {}
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        query = [command, "--query-gpu=index,uuid,memory.total", "--format=csv,noheader,nounits"]
        lines = subprocess.run(query, capture_output=True, text=True, timeout=20, check=True).stdout.splitlines()
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        return {
            number: int(mebibytes) * 2**20
            for number, uuid, mebibytes in (line.split(", ") for line in lines)
            if visible is None or {number, uuid} & set(visible.split(","))
        }
    return {}


def budget() -> int:
    """The bytes that all loaded models may hold: most of the GPUs' memory or, with no GPU, of the machine's."""
    chosen = settings.environment().memory_gb
    return int(chosen * 1e9) if chosen else int(BUDGET_SHARE * (sum(gpus().values()) or _host()[0]))


def cache_bytes(weight_bytes: float) -> int:
    """The size of an engine's key-value cache."""
    return int(max(SMALLEST_CACHE, weight_bytes / 3))


def free_on_host(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    return _host(cgroup)[1]


def check_fit(source: str, needed: float, room: int, room_label: str) -> None:
    if needed > room:
        raise EngineError(
            f"{source} is too large for this machine's memory: it needs about {needed / 1e9:,.1f} GB, and {room_label} "
            f"{room / 1e9:,.1f} GB. Choose a smaller model, or serve it elsewhere and add it by URL."
        )


def _host(cgroup: Path = Path("/sys/fs/cgroup")) -> tuple[int, int]:
    """The machine's total and free memory, in bytes."""
    machine = psutil.virtual_memory()
    # A container sees its host's memory but is killed at its own limit. The page cache can be freed, so is not counted.
    with suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
        limit = int((cgroup / "memory.max").read_text())
        return min(machine.total, limit), min(machine.available, limit - int(used["anon"]))
    return machine.total, machine.available
