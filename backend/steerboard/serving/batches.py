"""Long work is done in pieces, which are stored one by one and can be done again."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from steerboard.core.errors import SteerboardError
from steerboard.serving.client import Connect, Engine
from steerboard.serving.deployment import BATCH_LEASES
from steerboard.serving.models import Model
from steerboard.serving.protocol import SLOTS

SPARE_SLOTS = 1  # Left free on vLLM, which seats no one at a batch's expense.
TURNS = 8  # Pieces for each seat, after which the lease goes back so that other runs get their turn.

T = TypeVar("T")


async def in_parallel(work: Callable[[T], Awaitable[None]], pieces: Sequence[T], at_once: int) -> None:
    """In their order. An error that `work` lets through ends them all."""
    waiting = iter(pieces)

    async def worker() -> None:
        for piece in waiting:
            await work(piece)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(at_once, len(pieces))):
                workers.create_task(worker())
    except* SteerboardError as errors:
        raise errors.exceptions[0] from None


def evenly(total: int, sample: int | None) -> list[int]:
    """The places of a sample that is spread evenly, or of all."""
    count = min(sample or total, total)
    return [place * total // count for place in range(count)]


def at_once(model: Model) -> int:
    """The requests that a batch keeps open. Someone else's server gets fewer, since it may limit their rate."""
    slots = BATCH_LEASES * len(model.urls) or (SLOTS - SPARE_SLOTS * (model.engine == "vllm")) * model.replicas
    return max(1, slots // (model.best_of.candidates if model.best_of else 1))


async def keep_busy(
    connect: Connect,
    model: Model,
    pieces: Sequence[T],
    work: Callable[[Engine, T], Awaitable[None]],
    failed: Callable[[T, str], None],
    *,
    batch: bool = True,
) -> None:
    """Fill one model's engine. A piece's error is its own, and an engine that cannot start fails all that wait."""
    waiting = list(reversed(pieces))
    queue = iter(lambda: waiting.pop() if waiting else None, None)

    async def seat(engine: Engine, share: Iterator[T]) -> None:
        for piece in share:
            try:
                await work(engine, piece)
            except SteerboardError as error:
                failed(piece, str(error))

    async def holder(seats: int) -> None:
        while waiting:
            try:
                async with connect(model, batch=batch) as engine:
                    await in_parallel(partial(seat, engine), [islice(queue, TURNS * seats)] * seats, seats)
            except SteerboardError as error:
                for piece in queue:
                    failed(piece, str(error))

    total, leases = min(at_once(model), len(pieces)), BATCH_LEASES * (len(model.urls) or model.replicas)
    await in_parallel(holder, [len(range(first, total, leases)) for first in range(min(leases, total))], leases)


async def model_by_model(work: Callable[[T], Awaitable[None]], models: Sequence[tuple[T, Model]]) -> None:
    """Hosted models work at once. Our own take turns, so that each is timed alone and only one must fit in memory."""

    async def in_turn(line: list[T]) -> None:
        for each in line:
            await work(each)

    lines = [[each for each, model in models if not model.url], *([each] for each, model in models if model.url)]
    await in_parallel(in_turn, lines, len(lines))
