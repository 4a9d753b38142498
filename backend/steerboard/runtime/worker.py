"""A worker: the process that does one queued task, on this machine or on a Ray node."""

import asyncio
import os
import re
import socket
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

import psutil
from pydantic import BaseModel

from steerboard.core import logs, settings
from steerboard.runtime.attempt import attempt
from steerboard.serving.pool import EnginePool
from steerboard.store.queue import Ending, Task
from steerboard.supervisor_client import leases

ARGUMENTS = ["-P", "-m", "steerboard.runtime.worker"]
ORDERS_VARIABLE, ORDERS_FILE = "STEERBOARD_ORDERS", "orders.json"  # On this machine, and on Ray.
WATCH_SECONDS = 0.2
ENDING_LINE = re.compile(r"^Steerboard ends the run: (.+)$", re.MULTILINE)


class WorkerConfig(BaseModel):
    task: Task
    keys: dict[str, str]
    variables: dict[str, str]
    host: str
    version: str


def config_for(task: Task, keys: dict[str, str]) -> str:
    """A worker's orders as JSON. They hold keys and the store's password, so no one else may read them."""
    variables = settings.places() | (
        {} if settings.environment().database else {"STEERBOARD_HOME": str(settings.home())}
    )
    orders = WorkerConfig(
        task=task, keys=keys, variables=variables, host=socket.gethostname(), version=version("steerboard")
    )
    return orders.model_dump_json()


def thread_variables(cores: int) -> dict[str, str]:
    return dict.fromkeys(
        ("STEERBOARD_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(cores)
    )


def over_its_memory(task: Task, pid: int) -> Ending | None:
    """How the run must end, if that worker has taken more than its task allows."""
    with suppress(psutil.Error):
        if task.memory_mb and psutil.Process(pid).memory_info().rss > task.memory_mb * 10**6:
            error = (
                f"This run needed more than the {task.memory_mb:,} MB of memory that it may have here. Try less data."
            )
            return Ending(status="failed", error=error)
    return None


def reported_ending(output: str) -> Ending | None:
    """The ending that a worker printed for its run, if it printed one."""
    return Ending.model_validate_json(said[-1]) if (said := ENDING_LINE.findall(output)) else None


def _unfit(orders: WorkerConfig) -> Ending | None:
    if orders.version != (own := version("steerboard")):
        return Ending(status="failed", error=f"The worker's machine has Steerboard {own}, and needs {orders.version}.")
    if not settings.environment().database and orders.task.place == "ray" and orders.host != socket.gethostname():
        error = "A Ray node on another machine cannot share an SQLite store. Set STEERBOARD_DATABASE to PostgreSQL."
        return Ending(status="failed", error=error)
    return None


async def _work(orders: WorkerConfig) -> Ending | None:
    if orders.task.place == "local":
        return await attempt(orders.task, leases.lease, orders.keys)
    pool = EnginePool()  # The supervisor's engines listen on its own machine only.
    work = asyncio.ensure_future(attempt(orders.task, pool.lease, orders.keys))
    try:
        while not (await asyncio.wait([work], timeout=WATCH_SECONDS))[0]:
            if ending := over_its_memory(orders.task, os.getpid()):
                return ending
        return work.result()
    finally:
        work.cancel()
        await pool.close()


def _end_with_supervisor() -> None:
    os.read(0, 1)
    os._exit(1)


def _be_killed_first() -> None:
    """Ask Linux to kill this worker first when memory runs out, and not an engine that others use."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _take_orders() -> WorkerConfig:
    if given := os.environ.pop(ORDERS_VARIABLE, None):
        return WorkerConfig.model_validate_json(given)
    orders = WorkerConfig.model_validate_json(Path(ORDERS_FILE).read_bytes())
    Path(ORDERS_FILE).unlink()
    return orders


def main() -> NoReturn:
    logs.begin()
    _be_killed_first()
    orders = _take_orders()
    os.environ.update(orders.variables)
    report = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # What a method prints goes to the log.
    if orders.task.place == "local":
        threading.Thread(target=_end_with_supervisor, daemon=True).start()

    # Neither asyncio.run nor a normal exit, since both would wait for a stopped method's thread.
    if ending := _unfit(orders) or asyncio.new_event_loop().run_until_complete(_work(orders)):
        shortened = ending.model_copy(update={"error": ending.error and ending.error[:2000]})
        print(f"\nSteerboard ends the run: {shortened.model_dump_json()}", file=report, flush=True)
    if sys.stdout:
        sys.stdout.flush()
    os._exit(1 if ending else 0)


if __name__ == "__main__":
    main()
