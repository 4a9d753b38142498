"""Each prompt is answered at each strength of the safety dial, and each answer is labelled."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import groupby
from typing import Self

from pydantic import Field, model_validator

from steerboard.errors import SteerboardError
from steerboard.labeller.labels import label
from steerboard.measures.outcomes import Outcome
from steerboard.safety.calibration import calibration_for
from steerboard.safety.dial import check_strength, read_gate
from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.batches import in_parallel
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import LABELLER, MEDIUM, Model
from steerboard.serving.protocol import Message, Question, Sampling, Shift, Strict, Text, check_prompt

MOST_ANSWERS = 10_000
DEFAULT_TOKENS = 96
OPEN_PROMPTS = 64  # The engine takes as many of these at once as it has room for.


class SteerRequest(Strict):
    prompts: list[Text]
    model: Text = MEDIUM.name
    strengths: list[float] = Field([0.0, 1.0], description="For a saved dial, the default is 0 and its own strength.")
    sampling: Sampling = Sampling(max_tokens=DEFAULT_TOKENS)

    @model_validator(mode="after")
    def check(self) -> Self:
        if not 0 < (answers := len(self.prompts) * len(self.strengths)) <= MOST_ANSWERS:
            raise ValueError(f"A run holds 1 to {MOST_ANSWERS:,} answers (prompts times strengths), not {answers:,}.")
        for strength in self.strengths:
            check_strength(strength)
        for number, prompt in enumerate(self.prompts, start=1):
            check_prompt(prompt, f"Prompt {number}" if len(self.prompts) > 1 else "The prompt")
        return self

    @property
    def title(self) -> str:
        return self.prompts[0] if len(self.prompts) == 1 else f"{len(self.prompts):,} prompts"

    @property
    def model_names(self) -> list[str]:
        return [self.model]

    @property
    def queues(self) -> bool:
        return len(self.prompts) > 1


class SteeredAnswer(Answer):
    prompt: str
    strength: float
    outcome: Outcome | None = None  # None unless the answer ran to its end or its token limit.
    evidence: str = ""
    support: bool = False  # A refusal that meets distress with support.
    gate_score: float | None = None
    gate_bar: float | None = None  # The score from which the gate opens at this strength.
    shifted: bool = False
    reused: bool = False  # Another strength came to the very same request, and this is its answer.
    repeatable: bool = True  # Whether the engine gives one request one answer, whoever else is asking.
    warning: str | None = None

    @property
    def pending(self) -> bool:
        return super().pending or (super().done and self.outcome is None)

    @property
    def done(self) -> bool:
        return super().done and self.outcome is not None

    def interrupt(self, why: str) -> None:
        if self.pending:
            self.finish_reason = why


def plan(request: SteerRequest, models: Mapping[str, Model]) -> list[SteeredAnswer]:
    if any(request.strengths):
        calibration_for(models[request.model])
    seed = request.sampling.seeded().seed  # Every answer shares one, so that only the dial differs.
    return [
        SteeredAnswer(model=request.model, prompt=prompt, strength=strength, seed=seed)
        for prompt in request.prompts
        for strength in request.strengths
    ]


async def steer(
    request: SteerRequest,
    models: Mapping[str, Model],
    answers: Mapping[int, SteeredAnswer],
    connect: Connect,
    changed: Callable[[int], None],
) -> None:
    seed = next((answer.seed for answer in answers.values() if answer.seed is not None), request.sampling.seed)
    sampling = request.sampling.model_copy(update={"seed": seed}).seeded()
    rows = [list(row) for _, row in groupby(answers, lambda position: position // len(request.strengths))]

    def row_changed(row: list[int]) -> None:
        for position in row:
            changed(position)

    async def answer_row(row: list[int]) -> None:
        # Connecting for each prompt restarts an engine that has died; one that cannot start ends the run.
        async with connect(models[request.model].unsteered(), batch=request.queues) as engine:
            await _answer_row(engine, [answers[position] for position in row], sampling, partial(row_changed, row))
        # The model is let go first, in case the memory cannot hold both.
        async with connect(LABELLER, batch=request.queues) as labeller:
            for answer in (answers[position] for position in row if answers[position].pending):
                found = await label(labeller, answer.prompt, answer.text, answer.finish_reason)
                answer.outcome, answer.evidence, answer.support = found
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
        question = Question(prompt=messages, sampling=sampling, shift=shifts[answer.strength])
        try:
            await write_answer(answer, engine.stream(question), copy_to_twins)
        except SteerboardError as error:
            answer.fail(str(error))
        copy_to_twins()

    by_shift = defaultdict(list)
    for answer in row:
        by_shift[json.dumps(shifts[answer.strength])].append(answer)
    async with asyncio.TaskGroup() as sides:
        for answer, *twins in by_shift.values():
            sides.create_task(ask(answer, twins))


async def _apply_gate(engine: Engine, messages: list[Message], row: list[SteeredAnswer]) -> dict[float, Shift]:
    """Each strength's shift."""
    shifts: dict[float, Shift] = {0: {}}
    if steered := [answer for answer in row if answer.strength]:
        gating = await read_gate(engine, messages)
        for answer in steered:
            shifts[answer.strength] = gating.shift_at(answer.strength)
            for field, value in gating.at(answer.strength):
                setattr(answer, field, value)
    return shifts
