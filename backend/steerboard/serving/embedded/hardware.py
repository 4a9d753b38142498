"""The device and number type for the processor at hand, and whether a model fits in its memory."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from steerboard.errors import EngineError

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}
WORKING_ROOM = 1.2  # Activations and the attention cache, beside the weights.


def pick_device() -> str:
    if chosen := os.environ.get("STEERBOARD_DEVICE"):
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def pick_dtype(device: str) -> torch.dtype:
    """bfloat16 only where the hardware has instructions for it: emulated, it scores text five times slower."""
    if chosen := os.environ.get("STEERBOARD_DTYPE"):
        if chosen not in DTYPES:
            raise EngineError(f"STEERBOARD_DTYPE is '{chosen}'. Use one of {', '.join(DTYPES)}.")
        return DTYPES[chosen]
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def use_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def check_fit(source: str, parameters: int, device: str, dtype: torch.dtype) -> None:
    needed, free = parameters * dtype.itemsize * WORKING_ROOM, free_memory(device)
    if needed > free:
        raise EngineError(
            f"{source} is too large for this machine's memory: it needs about {needed / 1e9:,.1f} GB and "
            f"{free / 1e9:,.1f} GB is free. Choose a smaller model, or serve it elsewhere and add it by URL."
        )


def free_memory(device: str, cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    if device.startswith("cuda"):
        return torch.cuda.mem_get_info(device)[0]
    free = psutil.virtual_memory().available
    # A container sees its host's memory but is killed at its own limit. Cached files give way, so they don't count.
    with suppress(OSError, ValueError, KeyError):
        used = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
        free = min(free, int((cgroup / "memory.max").read_text()) - int(used["anon"]))
    return free
