"""Continuous batching: one thread runs the model, and before each pass chooses which requests' tokens to read."""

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
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.embedded.sequence import PrefixCache, Span, Steps, T, TokenSequence
from steerboard.serving.protocol import SLOTS

SHARED_TOKENS = 8  # The most tokens that batch work may add to a pass that serves an interactive request.
STUCK_SECONDS = 600
TRIM_SECONDS = 2


@dataclass(eq=False)
class Task:
    steps: Steps[Any]
    deliver: Callable[[Any], object]
    batch: bool = False
    sequence: TokenSequence | None = None
    finished: bool = False


class Scheduler:
    def __init__(self, reader: ModelRunner, capacity: int, threads: Callable[[], int]) -> None:
        """`capacity` is how many tokens' keys and values may be cached."""
        self._reader, self._capacity, self._threads = reader, capacity, threads
        self._arrivals: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._urgent = threading.Event()
        self._tasks: list[Task] = []
        self._prefixes = PrefixCache()
        self._pass_began: float | None = None
        self._trimmed_at = time.monotonic()

    @property
    def healthy(self) -> bool:
        began = self._pass_began
        return began is None or time.monotonic() - began < STUCK_SECONDS

    async def run(self, steps: Steps[T], *, batch: bool = False) -> AsyncGenerator[T, None]:
        """Run a request and yield its results. If the caller stops listening, its slot is free by the next pass."""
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
            task.finished = True

    def work(self) -> NoReturn:
        """The scheduling loop. It runs on the main thread, so that a crash ends the process and gets it restarted."""
        while True:
            self._admit()
            use_threads(self._threads())
            if chosen := plan(self._tasks, self._reader.pass_tokens, self._capacity):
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
            if task.sequence and self._reader.batches:
                self._prefixes.lend(task.sequence)

    def _read(self, chosen: dict[Task, Span]) -> None:
        should_yield = self._urgent.is_set if all(task.batch for task in chosen) else None
        before = {task: span.sequence.read for task, span in chosen.items()}
        try:
            self._reader.read(list(chosen.values()), should_yield)
        except Exception as error:  # Such as running out of memory. Later requests may still succeed.
            for task in chosen:
                self._fail(task, error)
            return
        for task, span in chosen.items():
            if span.sequence.read > before[task]:
                self._advance(task)

    def _advance(self, task: Task) -> None:
        try:
            while not isinstance(step := next(task.steps), TokenSequence):
                task.deliver(step)
            task.sequence = step
        except (StopIteration, SteerboardError) as end:
            task.finished = True
            task.deliver(end)
        except Exception as error:
            self._fail(task, error)

    def _fail(self, task: Task, error: Exception) -> None:
        logging.error("A request failed", exc_info=error)
        task.finished, task.sequence = True, None
        task.deliver(EngineError(f"The model failed: {first_line(error)}"))

    def _retire(self) -> None:
        for task in (finished := [task for task in self._tasks if task.finished]):
            self._tasks.remove(task)
            if task.sequence and self._reader.batches:
                self._prefixes.keep(task.sequence)
        begun = [task.sequence for task in self._tasks if task.sequence and task.sequence.read]
        self._prefixes.shrink(self._capacity - sum(len(sequence.tokens) + GROWTH for sequence in begun))
        if finished and time.monotonic() - self._trimmed_at > TRIM_SECONDS:
            return_freed_memory()
            self._trimmed_at = time.monotonic()


def plan(tasks: Sequence[Task], pass_tokens: int, capacity: int) -> dict[Task, Span]:
    """Choose the requests for the next pass, and their tokens. Interactive requests go first, and then the oldest."""
    admitted: dict[Task, TokenSequence] = {}
    for task in sorted(tasks, key=lambda task: task.batch):
        if task.finished or (sequence := task.sequence) is None:
            continue
        capacity -= len(sequence.tokens) + GROWTH
        if admitted and capacity < 0:
            sequence.forget()
        elif len(admitted) < SLOTS:
            admitted[task] = sequence

    chosen = _allocate({task: sequence for task, sequence in admitted.items() if not task.batch}, pass_tokens)
    if any(span.count > 1 for span in chosen.values()):  # An interactive request still awaits its first token.
        return chosen
    waiting = {task: sequence for task, sequence in admitted.items() if task.batch}
    return chosen | _allocate(waiting, SHARED_TOKENS if chosen else pass_tokens)


def _allocate(sequences: dict[Task, TokenSequence], tokens: int) -> dict[Task, Span]:
    """Share out a pass's tokens, shortest first, so that a long prompt cannot delay decoding or a short prompt."""
    chosen = {}
    for task, sequence in sorted(sequences.items(), key=lambda entry: entry[1].unread):
        if count := min(sequence.unread, tokens):
            chosen[task] = Span(sequence, count)
            tokens -= count
    return chosen
