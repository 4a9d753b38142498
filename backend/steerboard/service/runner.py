"""Runs a job inside the supervisor, and stores its items as they change."""

import asyncio
import logging
import time
from contextlib import AbstractAsyncContextManager

from steerboard.errors import SteerboardError
from steerboard.service.jobs import JOBS, Item, Submission
from steerboard.serving import client
from steerboard.serving.models import Model
from steerboard.serving.pool import EnginePool
from steerboard.store import runs

SAVE_SECONDS = 0.1
TITLE_CHARACTERS = 120


class LiveRun:
    def __init__(self, submission: Submission, pool: EnginePool) -> None:
        job, models = JOBS[submission.kind], submission.models
        request = job.request.model_validate(submission.request)
        self._items: list[Item] = job.plan(request, models)
        self._changed: set[int] = set()
        self.id = runs.create(
            submission.kind,
            " ".join(request.title[:TITLE_CHARACTERS].split()),
            submission.request,
            {name: model.model_dump() for name, model in models.items()},
            [item.model_dump() for item in self._items],
        )

        def connect(model: Model, *, batch: bool = False) -> AbstractAsyncContextManager[client.Engine]:
            return client.connect(pool.lease, model, submission.keys.get(model.name), batch=batch)

        self._work = asyncio.ensure_future(job.run(request, models, self._items, connect, self._changed.add))
        self.task = asyncio.create_task(self._record())

    async def stop(self) -> None:
        self._work.cancel()
        await asyncio.wait([self.task])

    async def _record(self) -> None:
        while not (await asyncio.wait([self._work], timeout=SAVE_SECONDS))[0]:
            if self._changed:
                await self._save("running")
        status, error = self._ending()
        for position, item in enumerate(self._items):
            if item.pending:
                if error:
                    item.fail(error)
                else:
                    item.interrupt("stopped")
                self._changed.add(position)
        while not await self._save(status, error):  # A full disk must not leave it running for ever.
            await asyncio.sleep(1)

    def _ending(self) -> tuple[runs.Status, str | None]:
        if self._work.cancelled():
            return "stopped", None
        if isinstance(fault := self._work.exception(), SteerboardError):
            return "failed", str(fault)
        if fault:
            logging.error("Run %s failed", self.id, exc_info=fault)
            return "failed", "Steerboard met a fault of its own. supervisor.log, in its home folder, has the details."
        if all(item.error for item in self._items):
            return "failed", " ".join(dict.fromkeys(str(item.error) for item in self._items[:4]))
        return "finished", None

    async def _save(self, status: runs.Status, error: str | None = None) -> bool:
        contents = {position: self._items[position].model_dump() for position in self._changed}
        self._changed.clear()
        try:
            await asyncio.to_thread(runs.save, self.id, contents, status, error)
        except SteerboardError as fault:
            logging.warning("%s", fault)
            self._changed.update(contents)
            return False
        return True


class Runner:
    def __init__(self, pool: EnginePool) -> None:
        self._pool = pool
        self._live: dict[str, LiveRun] = {}
        self._last_active = time.monotonic() + 5  # The door that started this process has yet to call.

    @property
    def idle_seconds(self) -> float:
        return 0 if self._live else time.monotonic() - self._last_active

    def start(self, submission: Submission) -> str:
        run = LiveRun(submission, self._pool)
        self._live[run.id] = run
        run.task.add_done_callback(lambda _: self._forget(run.id))
        return run.id

    async def stop(self, run_id: str) -> None:
        if run := self._live.get(run_id):
            await run.stop()

    async def close(self) -> None:
        await asyncio.gather(*map(self.stop, list(self._live)))

    def _forget(self, run_id: str) -> None:
        del self._live[run_id]
        self._last_active = time.monotonic()
