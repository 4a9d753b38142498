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

BATCH_LEASES = 8  # For each replica. The rest of a table waits here, where it holds no slot.
SHUNNED_SECONDS = 30


class Deployment:
    def __init__(self, model: Model, make_room: Callable[[EngineProcess, int], Awaitable[None]]) -> None:
        self.model = model
        self.processes: list[EngineProcess] = []
        self.users = 0
        self.last_used = time.monotonic()
        self._make_room = make_room
        self._interactive = 0
        self._batch = asyncio.Semaphore(BATCH_LEASES * (len(model.urls) or model.replicas))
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
        return [
            process.state.model_copy(
                update={
                    "replica": None,  # It holds a token.
                    "memory": process.memory,
                    "requests": self.requests_at(process),
                    "restarts": len(process.restarts),
                }
            )
            for process in self.processes
        ]

    def start(self, replicas: int) -> None:
        """Start what is missing. While others serve, one that has just failed is left a while."""
        hopeless = all(process.state.state == "failed" for process in self.processes)
        for number, process in enumerate(self.processes):
            if process.state.state == "failed" and (hopeless or time.monotonic() - process.failed_at > SHUNNED_SECONDS):
                self.processes[number] = self._process(number)
        self.processes += [self._process(number) for number in range(len(self.processes), replicas)]
        self.last_used = time.monotonic()

    async def stop(self) -> None:
        self._stopped = True
        self._changed.set()
        await asyncio.gather(*(process.stop() for process in self.processes))

    @asynccontextmanager
    async def lease(self, *, batch: bool, failed: Sequence[str]) -> AsyncIterator[Replica]:
        """A request that is trying again has its place already."""
        counted = not (batch or failed)
        if counted and self._interactive >= settings.environment().queue * max(
            len(self.model.urls), len(self.processes)
        ):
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
        """The least busy of those that have not just failed, and among equals the one that has rested longest."""
        while self._stopped or not (ready := self._ready()):
            if self._stopped:
                raise EngineError(f"The engine of {self.model.name} was stopped.")
            if all(process.state.state == "failed" for process in self.processes):
                raise EngineError(self.processes[0].state.detail)
            self._changed.clear()
            await self._changed.wait()

        def cost(replica: Replica) -> tuple[float, ...]:
            shunned = replica.url in self._failed_at and now - self._failed_at[replica.url] < SHUNNED_SECONDS
            return failed.count(replica.url), shunned, self._requests[replica.url], self._chosen_at.get(replica.url, 0)

        now = time.monotonic()
        chosen = min(ready, key=cost)
        self._chosen_at[chosen.url] = now
        return chosen

    def _ready(self) -> list[Replica]:
        own = [process.state.replica for process in self.processes if process.state.replica]
        return own or [Replica(url=url) for url in self.model.urls]

    def _process(self, number: int) -> EngineProcess:
        return EngineProcess(self.model, number, self._make_room, self._note_change)

    def _note_change(self) -> None:
        self.last_used = time.monotonic()
        self._changed.set()
