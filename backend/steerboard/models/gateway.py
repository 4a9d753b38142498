"""Answers for programs, which are streamed from the engine to the caller and not stored."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from steerboard.access.limits import charge_generation
from steerboard.models import keys, steering
from steerboard.models.best_of import BestOfEngine
from steerboard.safety.dial import GateReading, read_gate
from steerboard.serving.client import connect
from steerboard.serving.models import Model
from steerboard.serving.protocol import Chunk, GenerationRequest, PromptScores
from steerboard.supervisor_client import leases


@dataclass
class Update:
    index: int  # Of the request.
    chunk: Chunk
    gate: GateReading | None
    scores: PromptScores | None


async def answers(
    model: Model, requests: Sequence[GenerationRequest], strength: float = 0, alternatives: int | None = None
) -> AsyncGenerator[Update, None]:
    """Every request's chunks as they come. With `alternatives`, each prompt's log-probabilities come too."""
    key, strength = keys.key_for(model), max(strength, model.strength)  # No caller can lower a saved setting.
    charge_generation(model, requests)
    if strength:
        await asyncio.to_thread(steering.check, model)
    updates: asyncio.Queue[Update | Exception | None] = asyncio.Queue()

    async def answer(index: int, request: GenerationRequest) -> None:
        try:
            async with connect(leases.lease, model, key, kind=BestOfEngine) as engine:
                scores = None if alternatives is None else await engine.prompt_scores(str(request.prompt), alternatives)
                gate = None
                if strength:
                    gating = await read_gate(engine, request.folded().prompt)
                    gate, request = gating.at(strength), request.model_copy(update={"shift": gating.shift_at(strength)})
                async with aclosing(engine.stream(request)) as chunks:
                    async for chunk in chunks:
                        updates.put_nowait(Update(index, chunk, gate, scores))
        except Exception as error:  # Raised again below, where the caller is.
            updates.put_nowait(error)
        updates.put_nowait(None)

    tasks = [asyncio.create_task(answer(index, request)) for index, request in enumerate(requests)]
    try:
        for _ in tasks:
            while (update := await updates.get()) is not None:
                if isinstance(update, Exception):
                    raise update
                yield update
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
