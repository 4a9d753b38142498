"""One thread runs the model, and the open requests take turns at it, a forward pass each."""

import asyncio
import logging
import queue
import threading
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any

from steerboard.errors import EngineError, SteerboardError, first_line
from steerboard.serving.embedded.hardware import use_threads
from steerboard.serving.embedded.model import Steps, T


@dataclass
class Task:
    steps: Steps[Any]
    deliver: Callable[[Any], object]
    abandoned: bool = False


class Scheduler:
    def __init__(self, threads: Callable[[], int]) -> None:
        self._threads = threads
        self._turns: queue.SimpleQueue[Task] = queue.SimpleQueue()
        threading.Thread(target=self._work, name="model", daemon=True).start()

    async def run(self, steps: Steps[T]) -> AsyncGenerator[T, None]:
        """What the steps yield. Once the caller stops listening, they take no more turns."""
        loop = asyncio.get_running_loop()
        results: asyncio.Queue[Any] = asyncio.Queue()
        task = Task(steps, lambda result: loop.call_soon_threadsafe(results.put_nowait, result))
        self._turns.put(task)
        try:
            while not isinstance(result := await results.get(), StopIteration):
                if isinstance(result, SteerboardError):
                    raise result
                yield result
        finally:
            task.abandoned = True

    def _work(self) -> None:
        while True:
            task = self._turns.get()
            use_threads(self._threads())
            if not task.abandoned:
                self._step(task)

    def _step(self, task: Task) -> None:
        try:
            if (result := next(task.steps)) is not None:
                task.deliver(result)
            self._turns.put(task)
        except (StopIteration, SteerboardError) as end:
            task.deliver(end)
        except Exception as error:
            logging.exception("A request failed")
            task.deliver(EngineError(f"The model failed: {first_line(error)}"))
