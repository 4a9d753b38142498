"""Workers as processes on this machine."""

import os
import subprocess
import sys
from collections.abc import Sequence

from steerboard.core import settings
from steerboard.core.errors import SteerboardError
from steerboard.runtime import worker
from steerboard.store.queue import Ending, Place, Task

KILLED = "This run's process was killed, perhaps for want of memory. What it had finished is kept."


class LocalWorkers:
    place: Place = "local"
    poll_seconds = 0.1
    attempts = 1  # Whatever killed a worker would kill the next, so resuming is left to the analyst.

    def __init__(self) -> None:
        self._processes: dict[str | None, subprocess.Popen[bytes]] = {}

    def width(self, task: Task) -> int:
        return settings.environment().workers

    def has_room(self, task: Task, busy: Sequence[Task]) -> bool:
        return len(busy) < settings.environment().workers

    def launch(self, task: Task, keys: dict[str, str]) -> None:
        task = task.model_copy(update={"cores": max(1, settings.threads() // settings.environment().workers)})
        orders = worker.config_for(task, keys)
        try:
            with (settings.home() / "workers.log").open("ab") as log:
                self._processes[task.claim] = subprocess.Popen(
                    [sys.executable, *worker.ARGUMENTS, task.run_id],
                    env=os.environ | worker.thread_variables(task.cores) | {worker.ORDERS_VARIABLE: orders},
                    stdin=subprocess.PIPE,  # It ends when this closes, so it never outlives the supervisor.
                    stdout=subprocess.PIPE,
                    stderr=log,
                )
        except OSError as error:
            raise SteerboardError(f"A process for this run could not be started: {error.strerror}.") from error

    def ending(self, task: Task) -> Ending | None:
        if (process := self._processes.get(task.claim)) is None:
            return Ending(status="lost", error=KILLED)
        if process.poll() is None or process.stdout is None:
            return worker.over_its_memory(task, process.pid)
        if said := worker.reported_ending(process.stdout.peek().decode(errors="replace")):  # type: ignore[attr-defined]
            return said
        if process.returncode < 0:
            return Ending(status="lost", error=KILLED)
        return Ending(
            status="failed", error="This run's process ended early. workers.log, in the home folder, says why."
        )

    def stop(self, task: Task) -> None:
        if process := self._processes.pop(task.claim, None):
            with process:
                process.kill()
