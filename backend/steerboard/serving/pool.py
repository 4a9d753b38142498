"""All deployments of one home folder, and the memory and cores that they share."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from steerboard.core import settings
from steerboard.core.errors import BusyError, EngineError
from steerboard.lm import memory
from steerboard.serving.deployment import Deployment
from steerboard.serving.models import Model
from steerboard.serving.process import EngineProcess
from steerboard.serving.protocol import EngineState, Replica

ROOM_SECONDS = 180  # How long a model waits for busy ones to free enough memory.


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
