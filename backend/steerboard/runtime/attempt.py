"""One attempt at one task, in a worker or in the supervisor. It stores what changes, ten times a second."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager

from steerboard.core.errors import OWN_FAULT, SteerboardError, StoreError
from steerboard.kinds.base import Item
from steerboard.kinds.contract import Job
from steerboard.kinds.registry import kind_named
from steerboard.models import keys
from steerboard.models.best_of import BestOfEngine
from steerboard.safety.dial import SteeredEngine
from steerboard.serving import client
from steerboard.serving.models import Model
from steerboard.store import queue, runs
from steerboard.store.queue import Changes, ClaimLostError, Ending, Task
from steerboard.store.traces import TraceBuffer

SAVE_SECONDS = 0.1
CHECK_SECONDS = 0.5  # How often an attempt with nothing to store checks that it still holds its claim.
PATIENCE_SECONDS = 5  # How long a store that cannot be written is retried.


class _Steered(SteeredEngine, BestOfEngine):
    """The client of a saved dial. Its gate reads the prompt once, for all of a best-of-N model's candidates."""


async def attempt(task: Task, lease: client.Lease, known_keys: Mapping[str, str]) -> Ending | None:
    """Do a task. If the run cannot go on, return its ending for the caller to record, since the store may be full."""

    def connect(model: Model, *, batch: bool = False) -> AbstractAsyncContextManager[client.Engine]:
        """A client that applies the dial and the best-of-N that were saved with the model's name."""
        key, kind = known_keys.get(model.name) or keys.key_for(model), _Steered if model.strength else BestOfEngine
        return client.connect(lease, model, key, batch=batch, kind=kind)

    try:
        await asyncio.to_thread(queue.begin, task)
        await _work_on(task, await asyncio.to_thread(runs.load, task.run_id), connect)
    except ClaimLostError:
        return None
    except SteerboardError as error:
        return Ending(status="failed", error=str(error))
    except Exception:
        logging.exception("Run %s failed", task.run_id)
        return Ending(status="failed", error=OWN_FAULT)
    return None


async def _work_on(task: Task, run: runs.Run, connect: client.Connect) -> None:
    kind = kind_named(run.kind)
    stored = {position: kind.item.model_validate(run.items[position]) for position in range(task.start, task.stop)}
    items = {position: item.blank() for position, item in stored.items() if not item.done}
    request = kind.request.model_validate(run.request)
    models = {name: Model(**model) for name, model in run.models.items()}

    recorder = Recorder(task, items)
    work = asyncio.ensure_future(
        kind.run(Job(run.id, request, models, items, connect, recorder.changed.add, recorder.traces))
    )
    try:
        while not (await asyncio.wait([work], timeout=SAVE_SECONDS))[0]:
            await recorder.save()
    finally:
        work.cancel()
        await asyncio.wait([work])

    while not await recorder.save(last=work.exception() is None):
        await asyncio.sleep(SAVE_SECONDS)
    work.result()


class Recorder:
    def __init__(self, task: Task, items: Mapping[int, Item]) -> None:
        self.changed: set[int] = set()
        self.traces = TraceBuffer()
        self._task, self._items = task, items
        self._unsaved = Changes()
        self._last_success = time.monotonic()
        self._first_failure: float | None = None

    async def save(self, last: bool = False) -> bool:
        """Store what has changed. Returns False if the store failed, and should be tried again."""
        # Items first: whatever steps and points an item counts on are then in the same write.
        while self.changed:
            item = self._items[position := self.changed.pop()]
            progress = 1 if item.done else getattr(item, "progress", 0)
            self._unsaved.items[position] = (item.model_dump(), progress)
        steps, blocks = self.traces.drain()
        self._unsaved.steps += steps
        self._unsaved.blocks |= blocks
        if not (last or self._unsaved) and time.monotonic() - self._last_success < CHECK_SECONDS:
            return True
        try:
            await asyncio.to_thread(self._write, last)
        except StoreError:
            self._first_failure = self._first_failure or time.monotonic()
            if time.monotonic() - self._first_failure > PATIENCE_SECONDS:
                raise
            return False
        self._unsaved, self._last_success, self._first_failure = Changes(), time.monotonic(), None
        return True

    def _write(self, last: bool) -> None:
        if last:
            errors = dict.fromkeys(item.error for item in self._items.values() if item.error)
            queue.complete(self._task, self._unsaved, " ".join(list(errors)[:4]))
        elif self._unsaved:
            queue.save(self._task, self._unsaved)
        elif not queue.holds(self._task):
            raise ClaimLostError
