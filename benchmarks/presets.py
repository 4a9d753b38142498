"""The time and peak memory of each `quick` example: `python -m benchmarks.presets [METHOD ...]`."""

import sys
import time
from contextlib import suppress

import psutil

import steerboard
from benchmarks.machine import scratch_home
from steerboard import runs
from steerboard.core import settings
from steerboard.methods import registry


def memory() -> int:
    """Of every process that serves this home: the supervisor, the worker and the engines."""
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            total += process.memory_info().rss * (process.environ().get("STEERBOARD_HOME") == str(settings.home()))
    return total


def measure(name: str) -> None:
    began, readings = time.perf_counter(), [0]
    result = runs.follow(runs.start(name, {}), lambda _: readings.append(memory()))
    print(f"{name}: {result.status}, {time.perf_counter() - began:.0f} s, {max(readings) / 1e9:.1f} GB", flush=True)
    steerboard.shutdown()  # So that the next one loads its own models.


def main() -> None:
    with scratch_home():
        for name in sys.argv[1:] or [method.name for method in registry.all_methods()]:
            measure(name)


if __name__ == "__main__":
    main()
