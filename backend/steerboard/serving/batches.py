"""Running many work items concurrently, and keeping a model's engine busy with them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from steerboard.core.errors import SteerboardError
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import Model
from steerboard.serving.pool import BATCH_LEASES
from steerboard.serving.protocol import SLOTS

SPARE_SLOTS = 1  # Left free for interactive requests, since vLLM does not evict batch work for them.
ITEMS_PER_SLOT = 8  # After this many, the lease is returned so that other runs get a turn.

T = TypeVar("T")


async def in_parallel(work: Callable[[T], Awaitable[None]], items: Sequence[T], at_once: int) -> None:
    """Start the items in order, `at_once` at a time. An error from `work` cancels all of them."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(at_once, len(items))):
                workers.create_task(worker())
    except* SteerboardError as errors:
        raise errors.exceptions[0] from None


def evenly(total: int, sample: int | None) -> list[int]:
    """The indices of an evenly spaced sample, or every index if `sample` is None."""
    count = min(sample or total, total)
    return [place * total // count for place in range(count)]


def at_once(model: Model) -> int:
    """How many requests a batch keeps open. A remote server gets fewer, since it may limit their rate."""
    own_slots = SLOTS - SPARE_SLOTS if model.engine == "vllm" else SLOTS
    slots = (BATCH_LEASES if model.url else own_slots) * model.copies
    return max(1, slots // (model.best_of.candidates if model.best_of else 1))


async def keep_busy(
    connect: Connect,
    model: Model,
    items: Sequence[T],
    work: Callable[[Engine, T], Awaitable[None]],
    failed: Callable[[T, str], None],
    *,
    batch: bool = True,
) -> None:
    """Run the items on one model. An item's error fails only that item, but a failed engine fails all that are left."""
    waiting = list(reversed(items))
    queue = iter(lambda: waiting.pop() if waiting else None, None)

    async def fill_slot(engine: Engine, share: Iterator[T]) -> None:
        for item in share:
            try:
                await work(engine, item)
            except SteerboardError as error:
                failed(item, str(error))

    async def hold_lease(slots: int) -> None:
        while waiting:
            try:
                async with connect(model, batch=batch) as engine:
                    share = islice(queue, ITEMS_PER_SLOT * slots)
                    await in_parallel(partial(fill_slot, engine), [share] * slots, slots)
            except SteerboardError as error:
                for item in queue:
                    failed(item, str(error))

    total, leases = min(at_once(model), len(items)), BATCH_LEASES * model.copies
    await in_parallel(hold_lease, [len(range(first, total, leases)) for first in range(min(leases, total))], leases)


async def model_by_model(work: Callable[[T], Awaitable[None]], models: Sequence[tuple[T, Model]]) -> None:
    """Hosted models run concurrently. Local ones take turns, so each is timed alone and only one must fit in memory."""

    async def in_turn(queue: list[T]) -> None:
        for each in queue:
            await work(each)

    queues = [[each for each, model in models if not model.url], *([each] for each, model in models if model.url)]
    await in_parallel(in_turn, queues, len(queues))
