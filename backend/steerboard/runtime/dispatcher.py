"""Deals this home's queued tasks to workers, in order, and records how each worker ended."""

import logging
import secrets
import threading
import time
from collections.abc import Iterable

from steerboard.core import settings
from steerboard.core.errors import SteerboardError, StoreError
from steerboard.runtime.cluster import RayWorkers, UnreachableError
from steerboard.runtime.local import LocalWorkers
from steerboard.store import ledger, queue
from steerboard.store.queue import Ending, Task

HEARTBEAT_SECONDS = 10
MOVED = Ending(status="lost", error="STEERBOARD_RAY changed during this run. What it had finished is kept.")


class Dispatcher:
    """Its state is all in the store, so a new supervisor can take over the queue and the jobs on Ray."""

    def __init__(self) -> None:
        address = settings.environment().ray
        self.workers: RayWorkers | LocalWorkers = RayWorkers(address) if address else LocalWorkers()
        self.keys: dict[str, dict[str, str]] = {}  # By run. They are never stored.
        self.unrecorded: dict[str, Ending] = {}  # Endings that could not be stored. Front ends ask for them.
        self.lock = threading.RLock()  # Held to change a run's status.
        self._launched: dict[str, Task] = {}
        self._last_heartbeat = time.monotonic()
        self._silent_since: float | None = None  # When Ray last stopped answering.

    def end(self, run_id: str, ending: Ending) -> None:
        with self.lock:
            self.unrecorded.setdefault(run_id, ending)
            # Its workers go first, since one that hangs may be holding the store's lock. Ray may be slow to answer.
            claims = [claim for claim, task in list(self._launched.items()) if task.run_id == run_id]
            (dismissal := threading.Thread(target=self._dismiss, args=[claims], daemon=True)).start()
            dismissal.join(2)
            try:
                self.record()
            except StoreError as error:
                logging.warning("%s", error)

    def record(self) -> None:
        with self.lock:
            for run_id, ending in list(self.unrecorded.items()):
                queue.end(run_id, ending)
                del self.unrecorded[run_id]

    def tend(self) -> bool:
        """One round of checking workers and starting tasks. Returns False if no task is left."""
        try:
            tasks = [task for task in queue.open_tasks() if task.run_id not in self.unrecorded]
            if ended := set(self._launched) - {task.claim for task in tasks}:
                self._dismiss(ended)
                ledger.copy_out()  # A worker on another machine has left its copy there.
            self._advance([task for task in tasks if task.place != "supervisor"])
            with self.lock:
                self.record()
                if self.keys:
                    live = {task.run_id for task in queue.open_tasks()}
                    self.keys = {run_id: keys for run_id, keys in self.keys.items() if run_id in live}
            if time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS:
                queue.heartbeat()
                self._last_heartbeat = time.monotonic()
        except StoreError:
            time.sleep(0.5)  # Front ends meet the same error, and show it.
            return True
        return bool(tasks)

    def close(self) -> None:
        try:
            for run_id in {task.run_id for task in queue.open_tasks()}:
                self.end(run_id, Ending(status="stopped"))
        finally:
            self._dismiss(list(self._launched))

    def _advance(self, tasks: list[Task]) -> None:
        try:
            busy = [task for task in tasks if (task.claim or task.place != self.workers.place) and self._alive(task)]
            for task in tasks:
                if task.claim is None and task.place == self.workers.place and task.run_id not in self.unrecorded:
                    if not self.workers.has_room(task, busy):
                        break
                    busy += self._launch(task)
            self._silent_since = None
        except UnreachableError as error:
            self._silent_since = self._silent_since or time.monotonic()
            if time.monotonic() - self._silent_since > queue.SILENT_SECONDS:
                for task in tasks:
                    self.end(task.run_id, Ending(status="lost", error=str(error)))

    def _alive(self, task: Task) -> bool:
        if task.claim:
            self._launched.setdefault(task.claim, task)
        if (ending := self.workers.ending(task) if task.place == self.workers.place else MOVED) is None:
            return True
        with self.lock:
            if ending.status == "lost" and ending is not MOVED and task.attempts < self.workers.attempts:
                queue.hand_over(task, None)
                return True  # Its room is kept, so that it does not lose its turn.
            if queue.holds(task):  # If not, the worker completed it, or the run was stopped.
                self.end(task.run_id, ending)
        return False

    def _launch(self, waiting: Task) -> list[Task]:
        claim = f"steerboard-{waiting.run_id}-{secrets.token_hex(6)}"
        try:
            if task := queue.hand_over(waiting, claim):
                self.workers.launch(task, self.keys.get(task.run_id, {}))
                self._launched[claim] = task
                return [task]
        except UnreachableError:
            raise
        except SteerboardError as error:
            self.end(waiting.run_id, Ending(status="failed", error=str(error)))
        return []

    def _dismiss(self, claims: Iterable[str]) -> None:
        for claim in claims:
            if task := self._launched.pop(claim, None):
                self.workers.stop(task)
