"""One engine process, as the supervisor sees it: started, health-checked, restarted if it dies or hangs, stopped."""

import asyncio
import hashlib
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import psutil

from steerboard.core import settings
from steerboard.core.errors import SteerboardError
from steerboard.serving.child import EngineConfig
from steerboard.serving.connection import Connection
from steerboard.serving.models import Model
from steerboard.serving.protocol import EngineState, Replica

QUIET = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "TOKENIZERS_PARALLELISM": "false"}
# OpenMP threads that busy-wait any longer gain nothing, and starve the other processes.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "5000"}
HEALTH_SECONDS, MOST_MISSES = 10.0, 4
MOST_RESTARTS, RESTART_WINDOW = 3, 600
EXIT_SECONDS = 8
LARGEST_LOG = 2_000_000


def log_file(model: Model, number: int) -> Path:
    digest = hashlib.sha256(model.deployment.encode()).hexdigest()[:8]
    return settings.home() / "logs" / f"{model.engine}-{digest}-{number + 1}.log"


class EngineProcess:
    def __init__(
        self,
        model: Model,
        number: int,
        make_room: Callable[["EngineProcess", int], Awaitable[None]],
        changed: Callable[[], None],
    ) -> None:
        self.model, self.number = model, number
        self.state = EngineState(state="loading")
        self.memory = 0
        self.restarts: list[float] = []
        self.failed_at = 0.0
        self._make_room, self._changed = make_room, changed
        self._orders = EngineConfig(
            model=model, number=number, token=secrets.token_urlsafe(), threads=settings.threads()
        )
        self._process: asyncio.subprocess.Process | None = None
        self._exit_reason = ""
        self._task = asyncio.create_task(self._keep_running())

    def give_threads(self, count: int) -> None:
        if count != self._orders.threads:
            self._orders.threads = count
            self._send_orders()

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _keep_running(self) -> None:
        source = self.model.source
        failure = f"The engine of {source} was stopped."
        try:
            while await self._run():
                recent = [moment for moment in self.restarts if time.monotonic() - moment < RESTART_WINDOW]
                if len(recent) >= MOST_RESTARTS:
                    break
                self.restarts.append(time.monotonic())
            failure = f"The engine of {source} {self._exit_reason}. It starts again when it is next used."
        except (SteerboardError, OSError) as error:
            failure = str(error)
        finally:
            self.memory, self.failed_at = 0, time.monotonic()
            self._set_state(EngineState(state="failed", detail=failure))

    async def _run(self) -> bool:
        """Run one process until it exits. Returns whether it had become ready, and so is worth restarting."""
        self._exit_reason, self._orders.may_load = "", False
        self._process = process = await self._spawn()
        assert process.stdout
        watcher, descendants = None, []
        try:
            self._send_orders()
            async for line in process.stdout:
                state = EngineState.model_validate_json(line)
                if state.state == "failed":
                    raise SteerboardError(state.detail)
                self._set_state(state)
                if state.state == "waiting":
                    await self._make_room(self, state.memory)
                    self._orders.may_load = True
                    self._send_orders()
                elif state.replica:
                    watcher = asyncio.create_task(self._watch(process, state.replica))
                    descendants = _descendants(process.pid)
            killed = await process.wait() == -getattr(signal, "SIGKILL", 9)
            if not self._exit_reason:
                self._exit_reason = "was killed, most often for lack of memory" if killed else "stopped unexpectedly"
            self._set_state(EngineState(state="loading", detail=f"It {self._exit_reason}, and is starting again."))
            return watcher is not None
        finally:
            if watcher:
                watcher.cancel()
            await _kill(process, descendants)

    async def _spawn(self) -> asyncio.subprocess.Process:
        log = log_file(self.model, self.number)
        log.parent.mkdir(exist_ok=True)
        with log.open("wb" if log.exists() and log.stat().st_size > LARGEST_LOG else "ab") as errors:
            # -P keeps the working folder off the import path. The source is passed only so that `ps` shows it.
            return await asyncio.create_subprocess_exec(
                *[sys.executable, "-P", "-m", f"steerboard.serving.{self.model.engine}", self.model.source],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=BRIEF_SPIN | dict(os.environ) | QUIET,
            )

    async def _watch(self, process: asyncio.subprocess.Process, replica: Replica) -> None:
        connection, misses = Connection(self.model, replica), 0
        while misses < MOST_MISSES:
            await asyncio.sleep(HEALTH_SECONDS)
            misses = 0 if await connection.healthy(HEALTH_SECONDS) else misses + 1
        self._exit_reason = "stopped answering"
        with suppress(ProcessLookupError):
            process.kill()

    def _send_orders(self) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            self._process.stdin.write(self._orders.model_dump_json().encode() + b"\n")

    def _set_state(self, state: EngineState) -> None:
        self.state = state
        self._changed()


def _descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).children(recursive=True)
    return []


async def _kill(process: asyncio.subprocess.Process, descendants: list[psutil.Process]) -> None:
    """Kill an engine and wait for its descendants, which exit by themselves. Only then is its memory free."""
    if process.returncode is None:
        descendants = [*descendants, *_descendants(process.pid)]
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    deadline = time.monotonic() + EXIT_SECONDS
    while any(map(_alive, descendants)) and time.monotonic() < deadline:
        await asyncio.sleep(0.05)


def _alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
