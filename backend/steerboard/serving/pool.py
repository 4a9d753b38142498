"""The engine pool: each model's replicas, which of them gets a request, and the memory and cores that they share."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext

from steerboard.core import settings
from steerboard.core.errors import BusyError, EngineError
from steerboard.lm import memory
from steerboard.serving.models import Model
from steerboard.serving.process import EngineProcess
from steerboard.serving.protocol import EngineState, Replica

BATCH_LEASES = 8  # Per replica. Further batch work queues here, where it holds none of the engine's slots.
COOLDOWN_SECONDS = 30
ROOM_SECONDS = 180  # How long a model waits for busy ones to free enough memory.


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


class EnginePool:
    def __init__(self) -> None:
        self._deployments: dict[str, Deployment] = {}
        self._stopping: dict[Deployment, asyncio.Task[None]] = {}

    @property
    def empty(self) -> bool:
        return not self._deployments

    def states(self) -> dict[str, list[EngineState]]:
        return {key: deployment.states() for key, deployment in self._deployments.items() if deployment.processes}

    def start(self, model: Model) -> Deployment:
        if (deployment := self._deployments.get(model.deployment)) is None:
            deployment = self._deployments[model.deployment] = Deployment(model, self._make_room)
        deployment.start(0 if model.url else model.replicas)
        return deployment

    @asynccontextmanager
    async def lease(self, model: Model, *, batch: bool = False, failed: Sequence[str] = ()) -> AsyncIterator[Replica]:
        try:
            async with self.start(model).lease(batch=batch, failed=failed) as replica:
                self._share_threads()
                yield replica
        finally:
            self._share_threads()

    async def unload(self, key: str) -> None:
        if deployment := self._deployments.pop(key, None):
            self._stopping[deployment] = stopping = asyncio.create_task(deployment.stop())
            stopping.add_done_callback(lambda _: self._stopping.pop(deployment))
            await asyncio.shield(stopping)

    async def unload_idle(self, seconds: float) -> None:
        for key, deployment in list(self._deployments.items()):
            if deployment.idle and time.monotonic() - deployment.last_used > seconds:
                await self.unload(key)

    async def close(self) -> None:
        await asyncio.gather(*map(self.unload, list(self._deployments)), *self._stopping.values())

    async def _make_room(self, process: EngineProcess, needed: int) -> None:
        """Unload idle models, least recently used first, and wait for busy ones, until this one fits the budget."""
        model, budget, deadline = process.model, memory.budget(), time.monotonic() + ROOM_SECONDS
        memory.check_fit(model.source, needed, budget, "the budget (STEERBOARD_MEMORY_GB) is")
        process.memory = 0
        while sum(each.memory for each in [*self._deployments.values(), *self._stopping]) + needed > budget:
            others = {key: each for key, each in self._deployments.items() if each.memory and key != model.deployment}
            if idle := [key for key, each in others.items() if each.idle]:
                await self.unload(min(idle, key=lambda key: others[key].last_used))
            elif not others and not self._stopping:
                raise EngineError(
                    f"Another replica of {model.source} does not fit the memory budget of {budget / 1e9:,.1f} GB."
                )
            elif time.monotonic() > deadline:
                holders = " and ".join(each.model.name for each in others.values())
                raise BusyError(
                    f"{model.name} cannot load while the memory budget of {budget / 1e9:,.1f} GB is busy with "
                    f"{holders}. Try again later, or raise STEERBOARD_MEMORY_GB."
                )
            else:
                await asyncio.sleep(0.2)
        process.memory = needed

    def _share_threads(self) -> None:
        """Split the cores among the busy engines. Two engines that each use every core run many times slower."""
        busy = [
            process
            for deployment in self._deployments.values()
            for process in deployment.processes
            if deployment.requests_at(process)
        ]
        for process in busy:
            process.give_threads(max(1, settings.threads() // len(busy)))
