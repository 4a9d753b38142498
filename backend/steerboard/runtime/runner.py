"""Starts, resumes and stops runs in the supervisor. Quick work runs in its event loop, and long work is queued."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Sequence
from typing import Any

from steerboard.core import settings
from steerboard.core.errors import InputError
from steerboard.kinds.base import Request
from steerboard.kinds.registry import AnyKind, kind_named
from steerboard.runtime.attempt import attempt
from steerboard.runtime.dispatcher import Dispatcher
from steerboard.serving.models import Model
from steerboard.serving.pool import EnginePool
from steerboard.store import queue, runs
from steerboard.store.queue import Ending, Task
from steerboard.supervisor_client import Order, Submission

SMALLEST_SHARE = 16  # Prompts or documents. Fewer are not worth loading a model on another node for.
MODEL_CORES = 8


class Runner:
    def __init__(self, pool: EnginePool) -> None:
        self.dispatcher = Dispatcher()
        self._pool = pool
        self._inside: dict[asyncio.Task[None], str] = {}
        self._wanted, self._closing = asyncio.Event(), False
        self._wanted.set()
        self._last_active = time.monotonic() + 5  # The client that started this process has yet to call.

    @property
    def idle_seconds(self) -> float:
        return 0 if self._inside or self._wanted.is_set() else time.monotonic() - self._last_active

    async def start(self, submission: Submission) -> None:
        self._begin(submission, await asyncio.to_thread(self._create, submission))

    async def resume(self, order: Order) -> None:
        self._begin(order, await asyncio.to_thread(self._reopen, order))

    async def stop(self, run_id: str) -> None:
        if attempts := [each for each, its_run in self._inside.items() if its_run == run_id]:
            for each in attempts:
                each.cancel()
            await asyncio.wait(attempts, timeout=3)
        await self._end(run_id, Ending(status="stopped"))

    async def tend(self) -> None:
        """Keep the queue moving until `close` is called."""
        while await self._wanted.wait() and not self._closing:
            began = self._last_active
            try:
                if not await asyncio.to_thread(self.dispatcher.tend) and began == self._last_active:
                    self._wanted.clear()
                    self._last_active = max(began, time.monotonic())
            except Exception:
                logging.exception("The queue met a fault")
            await asyncio.sleep(self.dispatcher.workers.poll_seconds)

    async def close(self, tending: asyncio.Task[None]) -> None:
        self._closing = True
        self._wake()
        await asyncio.gather(*map(self.stop, set(self._inside.values())))
        await asyncio.wait([tending], timeout=2)
        await asyncio.to_thread(self.dispatcher.close)

    def _create(self, submission: Submission) -> list[Task]:
        _check_places(submission)
        kind = kind_named(submission.columns["kind"])
        request = kind.request.model_validate(submission.columns["request"])
        work = self._tasks(submission, kind, request, submission.columns["models"], range(len(submission.items)))
        with self.dispatcher.lock:
            self._keep_keys(submission, request)
            queue.create(submission.run_id, submission.columns, submission.items, work)
        return work

    def _reopen(self, order: Order) -> list[Task]:
        _check_places(order)
        self.dispatcher.record()
        run = runs.load(order.run_id)
        kind = kind_named(run.kind)
        request = kind.request.model_validate(run.request)
        items = [kind.item.model_validate(content) for content in run.items]
        blanks = {position: item.blank().model_dump() for position, item in enumerate(items) if not item.done}
        work = self._tasks(order, kind, request, run.models, list(blanks) or [0])  # It may lack only its ending.
        with self.dispatcher.lock:
            self._keep_keys(order, request)
            return work if queue.reopen(run.id, blanks, work) else []

    def _keep_keys(self, order: Order, request: Request) -> None:
        if order.api_keys and request.queues:
            self.dispatcher.keys[order.run_id] = order.api_keys

    def _tasks(
        self, order: Order, kind: AnyKind, request: Request, models: dict[str, Any], positions: Sequence[int]
    ) -> list[Task]:
        """Where there are several workers, the items are shared out among them."""
        together = (needs := kind.needs(request)).together
        starts = sorted({position - position % together for position in positions})
        place, stop = self.dispatcher.workers.place, starts[-1] + together
        whole = Task(run_id=order.run_id, start=starts[0], stop=stop, place=place, memory_mb=order.memory_mb)
        if not request.queues:
            return [whole.model_copy(update={"place": "supervisor", "claim": secrets.token_hex(8)})]

        if any(not Model(**model).url for model in models.values()):
            whole.cores, whole.gpus = MODEL_CORES, 1
        whole.cores, whole.gpus = max(whole.cores, needs.cores), max(whole.gpus, needs.gpus)
        if (width := self.dispatcher.workers.width(whole)) == 1:
            return [whole]
        size = 1 if needs.one_by_one else max(SMALLEST_SHARE, math.ceil(len(starts) / max(width, 1)))
        shares = [starts[first : first + size] for first in range(0, len(starts), size)]
        return [whole.model_copy(update={"start": share[0], "stop": share[-1] + together}) for share in shares]

    def _begin(self, order: Order, work: list[Task]) -> None:
        for task in work:
            if task.place == "supervisor":
                self._inside[running := asyncio.create_task(self._attempt(task, order.api_keys))] = task.run_id
                running.add_done_callback(self._inside.pop)
        self._wake()

    async def _attempt(self, task: Task, keys: dict[str, str]) -> None:
        if ending := await attempt(task, self._pool.lease, keys):
            await self._end(task.run_id, ending)

    async def _end(self, run_id: str, ending: Ending) -> None:
        await asyncio.to_thread(self.dispatcher.end, run_id, ending)
        self._wake()

    def _wake(self) -> None:
        self._last_active = time.monotonic()
        self._wanted.set()


def _check_places(order: Order) -> None:
    if changed := [name for name, value in settings.places().items() if order.places.get(name) != value]:
        raise InputError(
            f"{changed[0]} is not what it was when Steerboard's background process started. "
            "Set it as before, or run 'steerboard shutdown'."
        )
