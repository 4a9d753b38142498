"""Continuous batching. One thread runs the model, and before each pass chooses anew whose tokens it reads."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from steerboard.core.errors import EngineError, SteerboardError, first_line
from steerboard.lm.hardware import return_freed_memory, use_threads
from steerboard.serving.embedded.attention import GROWTH
from steerboard.serving.embedded.prefixes import Prefixes
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.embedded.sequence import Span, Steps, T, TokenSequence
from steerboard.serving.protocol import SLOTS

SHARED_TOKENS = 8  # What batch work may add to a pass that an analyst is watching.
STUCK_SECONDS = 600
TIDY_SECONDS = 2


@dataclass(eq=False)
class Task:
    steps: Steps[Any]
    deliver: Callable[[Any], object]
    batch: bool = False
    passage: TokenSequence | None = None
    over: bool = False


class Scheduler:
    def __init__(self, reader: Reader, room: int, threads: Callable[[], int]) -> None:
        """`room` is how many tokens' keys and values may be held."""
        self._reader, self._room, self._threads = reader, room, threads
        self._arrivals: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._urgent = threading.Event()
        self._tasks: list[Task] = []
        self._prefixes = Prefixes()
        self._pass_began: float | None = None
        self._tidied = time.monotonic()

    @property
    def healthy(self) -> bool:
        began = self._pass_began
        return began is None or time.monotonic() - began < STUCK_SECONDS

    async def run(self, steps: Steps[T], *, batch: bool = False) -> AsyncGenerator[T, None]:
        """The steps' results. Once the caller stops listening, their slot is free for the next pass."""
        loop = asyncio.get_running_loop()
        results: asyncio.Queue[Any] = asyncio.Queue()
        task = Task(steps, lambda result: loop.call_soon_threadsafe(results.put_nowait, result), batch)
        self._arrivals.put(task)
        if not batch:
            self._urgent.set()
        try:
            while not isinstance(result := await results.get(), StopIteration):
                if isinstance(result, SteerboardError):
                    raise result
                yield result
        finally:
            task.over = True

    def work(self) -> NoReturn:
        """The process's main thread runs this, so that a fault here ends the process, which is then restarted."""
        while True:
            self._admit()
            use_threads(self._threads())
            if chosen := plan(self._tasks, self._reader.pass_tokens, self._room):
                self._pass_began = time.monotonic()
                self._read(chosen)
                self._pass_began = None
            self._retire()

    def _admit(self) -> None:
        self._urgent.clear()
        while not (self._tasks and self._arrivals.empty()):
            task = self._arrivals.get()
            self._tasks.append(task)
            self._advance(task)
            if task.passage and self._reader.batches:
                self._prefixes.lend(task.passage)

    def _read(self, chosen: dict[Task, Span]) -> None:
        gives_way = self._urgent.is_set if all(task.batch for task in chosen) else None
        before = {task: span.passage.read for task, span in chosen.items()}
        try:
            self._reader.read(list(chosen.values()), gives_way)
        except Exception as error:  # Such as running out of memory. Later requests may still succeed.
            for task in chosen:
                self._fail(task, error)
            return
        for task, span in chosen.items():
            if span.passage.read > before[task]:
                self._advance(task)

    def _advance(self, task: Task) -> None:
        try:
            while not isinstance(step := next(task.steps), TokenSequence):
                task.deliver(step)
            task.passage = step
        except (StopIteration, SteerboardError) as end:
            task.over = True
            task.deliver(end)
        except Exception as error:
            self._fail(task, error)

    def _fail(self, task: Task, error: Exception) -> None:
        logging.error("A request failed", exc_info=error)
        task.over, task.passage = True, None
        task.deliver(EngineError(f"The model failed: {first_line(error)}"))

    def _retire(self) -> None:
        for task in (over := [task for task in self._tasks if task.over]):
            self._tasks.remove(task)
            if task.passage and self._reader.batches:
                self._prefixes.keep(task.passage)
        begun = [task.passage for task in self._tasks if task.passage and task.passage.read]
        self._prefixes.shrink(self._room - sum(len(passage.tokens) + GROWTH for passage in begun))
        if over and time.monotonic() - self._tidied > TIDY_SECONDS:
            return_freed_memory()
            self._tidied = time.monotonic()


def plan(tasks: Sequence[Task], pass_tokens: int, room: int) -> dict[Task, Span]:
    """Who is read in the next pass, and how far. Interactive requests come first, and then the oldest."""
    seated: dict[Task, TokenSequence] = {}
    for task in sorted(tasks, key=lambda task: task.batch):
        if task.over or (passage := task.passage) is None:
            continue
        room -= len(passage.tokens) + GROWTH
        if seated and room < 0:
            passage.forget()
        elif len(seated) < SLOTS:
            seated[task] = passage

    chosen = _share({task: passage for task, passage in seated.items() if not task.batch}, pass_tokens)
    if any(span.count > 1 for span in chosen.values()):  # Someone is waiting for a first token.
        return chosen
    waiting = {task: passage for task, passage in seated.items() if task.batch}
    return chosen | _share(waiting, SHARED_TOKENS if chosen else pass_tokens)


def _share(passages: dict[Task, TokenSequence], tokens: int) -> dict[Task, Span]:
    """Shortest first: answers under way get their token, and a long prompt cannot hold up a short one."""
    chosen = {}
    for task, passage in sorted(passages.items(), key=lambda entry: entry[1].unread):
        if count := min(passage.unread, tokens):
            chosen[task] = Span(passage, count)
            tokens -= count
    return chosen
