"""A worker: the process that does one queued task, on this machine or on a Ray node."""

import asyncio
import base64
import os
import re
import socket
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from pydantic import BaseModel

from steerboard import logs, settings
from steerboard.service import leases
from steerboard.service.work.attempt import attempt
from steerboard.serving.pool import EnginePool
from steerboard.store.queue import Ending, Task

ARGUMENTS = ["-P", "-m", "steerboard.service.work.worker"]
ORDERS_VARIABLE = "STEERBOARD_ORDERS"
LAST_WORDS = re.compile(r"^Steerboard ends the run: (.+)$", re.MULTILINE)


class Orders(BaseModel):
    task: Task
    keys: dict[str, str]
    variables: dict[str, str]
    host: str
    version: str


def environment(task: Task, keys: dict[str, str]) -> dict[str, str]:
    """What a worker must be started with."""
    variables = settings.places() | ({} if settings.database() else {"STEERBOARD_HOME": str(settings.home())})
    orders = Orders(task=task, keys=keys, variables=variables, host=socket.gethostname(), version=version("steerboard"))
    threads = ("STEERBOARD_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    # In base64, since Ray would expand a $ in a password.
    packed = base64.b64encode(orders.model_dump_json().encode()).decode()
    return {ORDERS_VARIABLE: packed, **dict.fromkeys(threads, str(task.cores))}


def last_words(output: str) -> Ending | None:
    """How a worker said that its run must end, if it did."""
    return Ending.model_validate_json(said[-1]) if (said := LAST_WORDS.findall(output)) else None


def _unfit(orders: Orders) -> Ending | None:
    if orders.version != (own := version("steerboard")):
        return Ending(status="failed", error=f"The worker's machine has Steerboard {own}, and needs {orders.version}.")
    if not settings.database() and orders.task.place == "ray" and orders.host != socket.gethostname():
        error = "A Ray node on another machine cannot share an SQLite store. Set STEERBOARD_DATABASE to PostgreSQL."
        return Ending(status="failed", error=error)
    return None


async def _work(orders: Orders) -> Ending | None:
    if orders.task.place == "local":
        return await attempt(orders.task, leases.lease, orders.keys)
    pool = EnginePool()  # The supervisor's engines listen on its own machine only.
    try:
        return await attempt(orders.task, pool.lease, orders.keys)
    finally:
        await pool.close()


def _end_with_supervisor() -> None:
    os.read(0, 1)
    os._exit(1)


def _be_killed_first() -> None:
    """Short of memory, Linux would kill the largest process, which may be an engine that others are using."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def main() -> NoReturn:
    logs.begin()
    _be_killed_first()
    orders = Orders.model_validate_json(base64.b64decode(os.environ.pop(ORDERS_VARIABLE)))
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
