"""The embedded engines' processes: one for each model, started when first needed."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from steerboard import settings
from steerboard.errors import EngineError
from steerboard.serving.client import Engine
from steerboard.serving.models import Model
from steerboard.serving.protocol import EngineState

# How a job gets a model's engine, for as long as it needs it.
Connect = Callable[[Model], AbstractAsyncContextManager[Engine]]

QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false"}


class EngineProcess:
    def __init__(self, source: str) -> None:
        self.source = source
        self.token = secrets.token_urlsafe()
        self.state = EngineState(state="loading")
        self.users = 0
        self.settled = asyncio.Event()  # Ready, or never will be.
        self._process: asyncio.subprocess.Process | None = None
        self._threads = settings.threads()
        self._life = asyncio.create_task(self._live())

    def give_threads(self, count: int) -> None:
        self._threads = count
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(f"{count}\n".encode())

    async def stop(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._life])

    async def _live(self) -> None:
        ending = "was unloaded"
        try:
            # -P keeps the working folder off the import path.
            self._process = process = await asyncio.create_subprocess_exec(
                *[sys.executable, "-P", "-m", "steerboard.serving.embedded", self.source],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | QUIET,
            )
            assert process.stdin and process.stdout
            process.stdin.write(f"{self.token}\n{self._threads}\n".encode())
            async for line in process.stdout:
                self.state = EngineState.model_validate_json(line)
                if self.state.state in ("ready", "failed"):
                    self.settled.set()
            killed = await process.wait() == -getattr(signal, "SIGKILL", 9)
            ending = "was killed, most often for lack of memory" if killed else "stopped unexpectedly"
        finally:
            if self.state.state != "failed":
                detail = f"The engine of {self.source} {ending}. It starts again when it is next used."
                self.state = EngineState(state="failed", detail=detail)
            self.settled.set()
            if self._process and self._process.returncode is None:
                self._process.kill()
                await self._process.wait()


class EnginePool:
    def __init__(self) -> None:
        self._processes: dict[str, EngineProcess] = {}

    @property
    def busy(self) -> bool:
        return not all(process.settled.is_set() for process in self._processes.values())

    def states(self) -> dict[str, EngineState]:
        return {source: process.state for source, process in self._processes.items()}

    @asynccontextmanager
    async def connect(self, model: Model, key: str | None = None) -> AsyncIterator[Engine]:
        if model.url:
            yield Engine(model, model.url, key)
            return
        process = self._processes.get(model.source)
        if process is None or process.state.state == "failed":
            process = self._processes[model.source] = EngineProcess(model.source)
        process.users += 1
        self._share_threads()
        try:
            await process.settled.wait()
            if process.state.url is None:
                raise EngineError(process.state.detail)
            yield Engine(model, process.state.url, process.token, process.state.revision)
        finally:
            process.users -= 1
            self._share_threads()

    async def unload(self, source: str) -> None:
        if process := self._processes.pop(source, None):
            await process.stop()

    async def close(self) -> None:
        await asyncio.gather(*map(self.unload, list(self._processes)))

    def _share_threads(self) -> None:
        """Busy engines split the cores: two that each take all of them run many times slower."""
        busy = [process for process in self._processes.values() if process.users]
        for process in busy:
            process.give_threads(max(1, settings.threads() // len(busy)))
