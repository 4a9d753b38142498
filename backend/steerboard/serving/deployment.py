"""A model's replicas, and which of them gets the next request."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext

from steerboard.core import settings
from steerboard.core.errors import BusyError, EngineError
from steerboard.serving.models import Model
from steerboard.serving.process import EngineProcess
from steerboard.serving.protocol import EngineState, Replica

BATCH_LEASES = 8  # Per replica. Further batch work queues here, where it holds none of the engine's slots.
COOLDOWN_SECONDS = 30


class Deployment:
    def __init__(self, model: Model, make_room: Callable[[EngineProcess, int], Awaitable[None]]) -> None:
        self.model = model
        self.processes: list[EngineProcess] = []
        self.users = 0
        self.last_used = time.monotonic()
        self._make_room = make_room
        self._interactive = 0
        self._batch = asyncio.Semaphore(BATCH_LEASES * model.copies)
        self._requests: Counter[str] = Counter()  # These three are by URL.
        self._chosen_at: dict[str, float] = {}
        self._failed_at: dict[str, float] = {}
        self._changed = asyncio.Event()
        self._stopped = False

    @property
    def memory(self) -> int:
        return sum(process.memory for process in self.processes)

    @property
    def idle(self) -> bool:
        return not self.users and all(process.state.state in ("ready", "failed") for process in self.processes)

    def requests_at(self, process: EngineProcess) -> int:
        return self._requests[process.state.replica.url] if process.state.replica else 0

    def states(self) -> list[EngineState]:
        def public_state(process: EngineProcess) -> EngineState:
            usage = {"memory": process.memory, "requests": self.requests_at(process), "restarts": len(process.restarts)}
            return process.state.model_copy(update=usage | {"replica": None})  # The replica holds a secret token.

        return [public_state(process) for process in self.processes]

    def start(self, replicas: int) -> None:
        """Start any missing replicas. One that has just failed is left to cool down, unless all have failed."""
        all_failed, now = self._all_failed(), time.monotonic()
        for number, process in enumerate(self.processes):
            if process.state.state == "failed" and (all_failed or now - process.failed_at > COOLDOWN_SECONDS):
                self.processes[number] = self._process(number)
        self.processes += [self._process(number) for number in range(len(self.processes), replicas)]
        self.last_used = time.monotonic()

    async def stop(self) -> None:
        self._stopped = True
        self._changed.set()
        await asyncio.gather(*(process.stop() for process in self.processes))

    @asynccontextmanager
    async def lease(self, *, batch: bool, failed: Sequence[str]) -> AsyncIterator[Replica]:
        """Reserve a replica. A retry, which has `failed` URLs, was admitted already and skips the queue limits."""
        counted = not (batch or failed)
        limit = settings.environment().queue * max(len(self.model.urls), len(self.processes))
        if counted and self._interactive >= limit:
            raise BusyError(f"{self.model.name} is busy: {self._interactive} requests are open. Try again in a moment.")
        self._failed_at |= dict.fromkeys(failed[-1:], time.monotonic())
        self.users += 1
        self._interactive += counted
        try:
            async with self._batch if batch and not failed else nullcontext():
                replica = await self._choose(failed)
                self._requests[replica.url] += 1
                try:
                    yield replica
                finally:
                    self._requests[replica.url] -= 1
        finally:
            self.users -= 1
            self._interactive -= counted
            self.last_used = time.monotonic()

    async def _choose(self, failed: Sequence[str]) -> Replica:
        """Pick the least busy replica that has not just failed. Ties go to the one that was chosen longest ago."""
        while self._stopped or not (ready := self._ready()):
            if self._stopped:
                raise EngineError(f"The engine of {self.model.name} was stopped.")
            if self._all_failed():
                raise EngineError(self.processes[0].state.detail)
            self._changed.clear()
            await self._changed.wait()

        def cost(replica: Replica) -> tuple[float, ...]:
            just_failed = replica.url in self._failed_at and now - self._failed_at[replica.url] < COOLDOWN_SECONDS
            return (
                failed.count(replica.url),
                just_failed,
                self._requests[replica.url],
                self._chosen_at.get(replica.url, 0),
            )

        now = time.monotonic()
        chosen = min(ready, key=cost)
        self._chosen_at[chosen.url] = now
        return chosen

    def _all_failed(self) -> bool:
        return all(process.state.state == "failed" for process in self.processes)

    def _ready(self) -> list[Replica]:
        own = [process.state.replica for process in self.processes if process.state.replica]
        return own or [Replica(url=url) for url in self.model.urls]

    def _process(self, number: int) -> EngineProcess:
        return EngineProcess(self.model, number, self._make_room, self._note_change)

    def _note_change(self) -> None:
        self.last_used = time.monotonic()
        self._changed.set()
