"""The command line and environment of one vLLM server."""

import os
import shlex
import shutil
import tomllib
from pathlib import Path

from steerboard.core import settings
from steerboard.core.errors import InputError
from steerboard.lm import adapters, memory
from steerboard.serving.child import EngineConfig
from steerboard.serving.protocol import SLOTS

RUNTIME_BYTES = 2.5e9  # vLLM's three processes on a CPU, and their activations.
CPU_STEP_TOKENS = 64  # Kept small, because a new request waits for the current step.


class Launch:
    def __init__(self, orders: EngineConfig, parameters: int) -> None:
        self.orders, gpus = orders, list(memory.gpus())
        self.gpu = gpus[orders.number % len(gpus)] if gpus else None  # Its number. Replicas are spread round-robin.
        self.dtype = settings.environment().dtype or ("auto" if self.gpu or _has_bfloat16() else "float32")
        weight_bytes = parameters * settings.DTYPE_BYTES.get(self.dtype, 2)
        self.cache_bytes = memory.cache_bytes(weight_bytes)
        self.memory = weight_bytes + self.cache_bytes + RUNTIME_BYTES

    def arguments(self, folder: Path, socket: Path, *, lora: bool) -> list[str]:
        options = {
            "served-model-name": self.orders.model.source,
            "uds": socket,  # On a port, some routes would ignore the key. Only this user can reach the socket.
            "dtype": self.dtype,
            "load-format": "safetensors",
            "generation-config": "vllm",  # Sampling is what the request says, as on the embedded engine.
            "max-model-len": "auto",
            "max-num-seqs": SLOTS,
            "kv-cache-memory-bytes": self.cache_bytes,
            "scheduling-policy": "priority",
            "structured-outputs-config.backend": "guidance",
        }
        if self.gpu:  # vLLM will not start unless this share is free, even with the cache's size given.
            options["gpu-memory-utilization"] = round(min(0.95, self.memory / memory.gpus()[self.gpu]), 3)
        else:
            options["max-num-batched-tokens"] = CPU_STEP_TOKENS
        if lora:
            options |= {"max-lora-rank": adapters.LARGEST_RANK, "max-loras": 4}
        flags = ["--enforce-eager", "--disable-uvicorn-access-log", *(["--enable-lora"] if lora else [])]
        return ["serve", str(folder), *(f"--{name}={value}" for name, value in options.items()), *flags, *_extra()]

    def environment(self, plugin: Path) -> dict[str, str]:
        threads = max(1, settings.threads() // self.orders.model.replicas)
        defaults = {
            "VLLM_NO_USAGE_STATS": "1",
            "DO_NOT_TRACK": "1",
            "VLLM_HOST_IP": "127.0.0.1",
            "GLOO_SOCKET_IFNAME": "lo",
            "VLLM_CPU_OMP_THREADS_BIND": "nobind",  # With binding, every server would take the same cores.
            "NO_COLOR": "1",
        }
        own = {
            "OMP_NUM_THREADS": str(threads),
            "HF_HUB_OFFLINE": "1",
            "PYTHONPATH": str(plugin),  # Only the plugin: Steerboard's own path would mix two environments.
            "VLLM_PLUGINS": ",".join(filter(None, [os.environ.get("VLLM_PLUGINS"), "steerboard"])),
            "VLLM_API_KEY": self.orders.token,
            "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1",
        }
        if self.gpu:  # Numbered as nvidia-smi does.
            own |= {"CUDA_VISIBLE_DEVICES": self.gpu, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
        return defaults | dict(os.environ) | own


def stage_plugin(folder: Path) -> Path:
    """Lay the plugin out as pip would, so that vLLM finds it with nothing installed into its environment."""
    source = settings.bundled("plugin")
    project = tomllib.loads((source / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    shutil.copytree(source / "steerboard_vllm", folder / "steerboard_vllm")
    (record := folder / f"steerboard_vllm-{project['version']}.dist-info").mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")
    groups = project["entry-points"].items()
    (record / "entry_points.txt").write_text(
        "".join(f"[{group}]\nsteerboard = {points['steerboard']}\n" for group, points in groups)
    )
    return folder


def _extra() -> list[str]:
    try:
        return shlex.split(settings.environment().vllm_args)
    except ValueError as error:
        raise InputError(f"STEERBOARD_VLLM_ARGS cannot be read: {error}.") from error


def _has_bfloat16() -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "avx512_bf16" in processor.read_text()
