"""Choosing the device and dtype for this machine."""

import ctypes
from contextlib import suppress

import torch

from steerboard.core import settings
from steerboard.lm import memory

DTYPES: dict[str, torch.dtype] = {name: getattr(torch, name) for name in settings.DTYPE_BYTES}
LARGE_MODEL = 2e9  # Parameters.


def pick_device(replica: int = 0) -> str:
    if chosen := settings.environment().device:
        return chosen
    if torch.cuda.is_available():
        return f"cuda:{replica % torch.cuda.device_count()}"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def pick_dtype(device: str, parameters: int) -> torch.dtype:
    """Use bfloat16 only where the hardware supports it natively, since emulation scores text five times slower.

    A small model on a CPU stays in float32, so its answers are repeatable. Its weights are still stored in 16 bits.
    """
    if chosen := settings.environment().dtype:
        return DTYPES[chosen]
    if device.startswith("cuda"):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device == "cpu" and parameters > LARGE_MODEL and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def has_packed_kernels(device: str, dtype: torch.dtype) -> bool:
    """Whether FBGEMM's kernels are available, which multiply float32 inputs by 16-bit or 8-bit weights."""
    return (device, dtype) == ("cpu", torch.float32) and torch.backends.quantized.engine in ("x86", "fbgemm")


def use_threads(count: int) -> None:
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def free_memory(device: str) -> int:
    return torch.cuda.mem_get_info(device)[0] if device.startswith("cuda") else memory.free_on_host()


def return_freed_memory() -> None:
    """Return free heap pages to the system. glibc would keep the gaps that caches of varying length leave."""
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
