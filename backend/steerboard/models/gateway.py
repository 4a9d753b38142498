"""Answers for programs, which are streamed from the engine to the caller and not stored."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from steerboard.access.limits import charge_generation
from steerboard.models import keys, steering
from steerboard.models.best_of import BestOfEngine
from steerboard.safety.dial import GateReading, read_gate
from steerboard.serving.client import Engine, connect
from steerboard.serving.models import Model
from steerboard.serving.protocol import Chunk, GenerationRequest, PromptScores
from steerboard.supervisor_client import leases


@dataclass
class Update:
    index: int  # Of the question.
    piece: Chunk
    gate: GateReading | None
    scores: PromptScores | None


async def answers(
    model: Model, questions: Sequence[GenerationRequest], strength: float = 0, alternatives: int | None = None
) -> AsyncGenerator[Update, None]:
    """All the questions' pieces as they come. With `alternatives`, each prompt's log-probabilities come too."""
    key, strength = keys.key_for(model), max(strength, model.strength)  # No caller can lower a saved setting.
    charge_generation(model, questions)
    if strength:
        await asyncio.to_thread(steering.check, model)
    updates: asyncio.Queue[Update | Exception | None] = asyncio.Queue()

    async def answer(index: int, question: GenerationRequest) -> None:
        try:
            async with (
                connect(leases.lease, model, key, kind=BestOfEngine) as engine,
                aclosing(_updates(engine, index, question, strength, alternatives)) as own,
            ):
                async for update in own:
                    updates.put_nowait(update)
        except Exception as error:  # Raised again below, where the caller is.
            updates.put_nowait(error)
        updates.put_nowait(None)

    tasks = [asyncio.create_task(answer(index, question)) for index, question in enumerate(questions)]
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


async def _updates(
    engine: Engine, index: int, question: GenerationRequest, strength: float, alternatives: int | None
) -> AsyncGenerator[Update, None]:
    scores = None if alternatives is None else await engine.prompt_scores(str(question.prompt), alternatives)
    gate = None
    if strength:
        gating = await read_gate(engine, question.folded().prompt)
        gate, question = gating.at(strength), question.model_copy(update={"shift": gating.shift_at(strength)})
    async with aclosing(engine.stream(question)) as pieces:
        async for piece in pieces:
            yield Update(index, piece, gate, scores)
