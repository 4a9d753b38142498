"""Each prompt is answered at each strength of the safety dial, and each answer is labelled."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from steerboard.core.errors import SteerboardError
from steerboard.core.types import Message, Shift
from steerboard.kinds.answers import Answer
from steerboard.kinds.base import grouped
from steerboard.kinds.contract import Job
from steerboard.kinds.steer.request import SteeredAnswer, SteerRequest
from steerboard.labeller.labels import label
from steerboard.safety.dial import read_gate
from steerboard.serving.answers import collect
from steerboard.serving.batches import in_parallel
from steerboard.serving.client import Engine
from steerboard.serving.models import LABELLER
from steerboard.serving.protocol import GenerationRequest, Sampling

OPEN_PROMPTS = 64  # The engine takes as many of these at once as it has room for.


async def steer(job: Job[SteerRequest, SteeredAnswer]) -> None:
    request, answers, connect = job.request, job.items, job.connect
    seed = next((answer.seed for answer in answers.values() if answer.seed is not None), request.sampling.seed)
    sampling = request.sampling.model_copy(update={"seed": seed}).seeded()
    rows = list(grouped(answers, lambda position: position // len(request.strengths)).values())

    def row_changed(row: list[int]) -> None:
        for position in row:
            job.changed(position)

    async def answer_row(row: list[int]) -> None:
        # Connecting for each prompt restarts an engine that has died; one that cannot start ends the run.
        async with connect(job.models[request.model].unsteered(), batch=request.queues) as engine:
            await _answer_row(engine, [answers[position] for position in row], sampling, partial(row_changed, row))
        # The model's lease has ended, in case it and the labeller do not both fit in memory.
        async with connect(LABELLER, batch=request.queues) as labeller:
            for answer in (answers[position] for position in row if answers[position].pending):
                found = await label(labeller, answer.prompt, answer.text, answer.finish_reason)
                answer.outcome, answer.evidence, answer.support = found
                answer.finish()
        row_changed(row)

    async def load_labeller() -> None:
        with suppress(SteerboardError):  # The first row that needs it meets the error again.
            async with connect(LABELLER, batch=request.queues):
                pass

    loading = asyncio.create_task(load_labeller())
    try:
        await in_parallel(answer_row, rows, OPEN_PROMPTS)
    finally:
        loading.cancel()


async def _answer_row(
    engine: Engine, row: list[SteeredAnswer], sampling: Sampling, changed: Callable[[], None]
) -> None:
    messages = [Message(role="user", content=row[0].prompt)]
    try:
        shifts = await _apply_gate(engine, messages, row)
    except SteerboardError as error:
        for answer in row:
            answer.fail(str(error))
        changed()
        return

    async def ask(answer: SteeredAnswer, twins: list[SteeredAnswer]) -> None:
        def copy_to_twins() -> None:
            for twin in twins:
                twin.reused = True
                for field in (*Answer.model_fields, "repeatable"):
                    setattr(twin, field, getattr(answer, field))
            changed()

        answer.seed, answer.revision, answer.repeatable = sampling.seed, engine.revision, engine.repeatable
        question = GenerationRequest(prompt=messages, sampling=sampling, shift=shifts[answer.strength])
        try:
            await collect(answer, engine.stream(question), copy_to_twins)
        except SteerboardError as error:
            answer.fail(str(error))
        copy_to_twins()

    async with asyncio.TaskGroup() as sides:
        for answer, *twins in grouped(row, lambda answer: json.dumps(shifts[answer.strength])).values():
            sides.create_task(ask(answer, twins))


async def _apply_gate(engine: Engine, messages: list[Message], row: list[SteeredAnswer]) -> dict[float, Shift]:
    """Note the gate's reading on each answer, and return each strength's shift."""
    shifts: dict[float, Shift] = {0: {}}
    if steered := [answer for answer in row if answer.strength]:
        gating = await read_gate(engine, messages)
        for answer in steered:
            shifts[answer.strength] = gating.shift_at(answer.strength)
            for field, value in gating.at(answer.strength):
                setattr(answer, field, value)
    return shifts
