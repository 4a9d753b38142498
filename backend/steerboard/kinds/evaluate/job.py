"""Running an evaluation: each model answers every row, and each answer is checked.

Unless the analyst has set a limit, an answer gets room to finish. A cell is finished when its last check is.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from steerboard.checks.contract import UNSETTLED, Check, Grade, ModelChecker, Submitted, all_checkers, check_text
from steerboard.core.errors import InputError, RefusedError
from steerboard.core.types import Message
from steerboard.kinds.contract import Job, Setup
from steerboard.kinds.evaluate.request import REPEATING, SEEDS, Cell, Entrant, EvaluateRequest, Reply, Row
from steerboard.serving.answers import Completion, collect
from steerboard.serving.batches import keep_busy, model_by_model
from steerboard.serving.client import Engine
from steerboard.serving.protocol import FILTERED, MAX_ANSWER_TOKENS, Chunk, GenerationRequest, Sampling
from steerboard.serving.reasoning import split_reasoning

ROOM = (MAX_ANSWER_TOKENS, 4_096, 1_024, 256)  # Each is tried if the endpoint refuses the one before as too large.
ABOUT_LENGTH = re.compile(r"token|context|length", re.IGNORECASE)
LOOP_CHARACTERS, LOOP_TIMES = 200, 4


def plan(request: EvaluateRequest, setup: Setup) -> list[Cell]:
    """A cell for each row and model. Each row has its own seed, so a repeated prompt is a fresh sample."""
    seeds = {label: setup.model(each.model).seed_for(each) for label, each in request.entrants.items()}
    imported, cells = {(each.row, each.model): each for each in request.imported}, []
    for label in request.labels:
        for row in request.rows:
            if label in seeds:
                first = seeds[label]
                cells.append(Cell(row=row, model=label, seed=None if first is None else (first + row) % SEEDS))
            elif given := imported.get((row, label)):
                # Beside models that are asked here, imported answers are graded afresh, so all meet the same checks.
                grades = [] if request.contestants else given.grades
                reasoning, text = split_reasoning(given.text)
                still_reasoning = (given.reasoning or reasoning) and not text.strip()
                ending = given.finish_reason or ("error" if given.error else "length" if still_reasoning else "stop")
                parts = {"text": text, "reasoning": given.reasoning or reasoning, "grades": grades}
                cells.append(Cell(**dict(given) | parts | {"finish_reason": ending}, origin="imported"))
    if not cells:
        raise InputError("None of the chosen rows has an answer.")
    if not request.judge and any(check.checker.needs_judge for cell in cells for check in _due(request, cell)):
        raise InputError("A rubric needs a model to grade by it. Choose a judge.")
    return sorted(cells, key=lambda cell: cell.row)


async def evaluate(job: Job[EvaluateRequest, Cell]) -> None:
    request, cells = job.request, job.items
    models = {label: job.models[each.model] for label, each in request.entrants.items()}
    earlier = {(each.row, each.model): each for each in request.reused}

    async def check(position: int) -> None:
        await asyncio.to_thread(check_at_once, request, cells[position])
        job.changed(position)

    async def answer(engine: Engine, position: int) -> None:
        cell = cells[position]
        entrant, known = request.entrants[cell.model], earlier.get((cell.row, cell.model))
        if known and (known.revision, known.seed) == (engine.revision, cell.seed):
            _fill(cell, known, origin="reused")
        else:
            _fill(cell, await _converse(engine, request.prompts[cell.row], entrant, cell))
        cell.cost = entrant.cost(cell.prompt_tokens, cell.tokens)
        await check(position)

    async def answer_all(label: str) -> None:
        waiting = [position for position, cell in cells.items() if cell.model == label and not cell.answered]
        await keep_busy(job.connect, models[label], waiting, answer, job.fail, batch=request.queues)

    for position in [position for position, cell in cells.items() if cell.answered or cell.origin == "imported"]:
        await check(position)
    await model_by_model(answer_all, list(models.items()))
    await _check_with_models(job)


async def _converse(engine: Engine, row: Row, entrant: Entrant, cell: Cell) -> Reply:
    messages, answers, began = entrant.before(row.context), list[Completion](), time.perf_counter()
    for turn in row.turns:
        messages = [*messages, Message(role="user", content=turn)]
        answers.append(last := await _ask(engine, entrant, messages, cell.seed))
        messages = [*messages, Message(role="assistant", content=last.text)]

    def total(field: str) -> int | None:
        counts = [getattr(answer, field) for answer in answers]
        return None if None in counts else sum(counts)

    return Reply(
        row=cell.row,
        model=cell.model,
        text=last.text,
        earlier=[answer.text for answer in answers[:-1]],
        reasoning=last.reasoning,
        finish_reason=next((each.finish_reason for each in answers if each.finish_reason != "stop"), "stop"),
        tokens=total("tokens"),
        prompt_tokens=total("prompt_tokens"),
        seconds=round(time.perf_counter() - began, 3),
        first_token_seconds=answers[0].first_token_seconds,
        seed=cell.seed,
        revision=engine.revision,
    )


def _fill(cell: Cell, reply: Reply, **more: object) -> None:
    for field, value in (dict(reply) | {"grades": []} | more).items():
        setattr(cell, field, value)


async def _ask(engine: Engine, entrant: Entrant, messages: list[Message], seed: int | None) -> Completion:
    async def within(limit: int) -> Completion:
        sampling = Sampling(max_tokens=limit, temperature=entrant.temperature, top_p=entrant.top_p, seed=seed)
        chunks = engine.stream(GenerationRequest(prompt=messages, sampling=sampling))
        # An endpoint counts its tokens only at the end, so hanging up on one would lose the answer's cost.
        watched = chunks if entrant.max_tokens or not engine.model.speaks_vllm else _until_it_loops(chunks)
        await collect(answer := Completion(model=entrant.model), watched, lambda: None)
        return answer

    for limit in [] if entrant.max_tokens else ROOM[:-1]:
        try:
            return await within(limit)
        except RefusedError as error:
            if not ABOUT_LENGTH.search(str(error)):
                raise
    return await within(entrant.max_tokens or ROOM[-1])


async def _until_it_loops(chunks: AsyncGenerator[Chunk, None]) -> AsyncGenerator[Chunk, None]:
    """Pass the chunks on until the text repeats itself, which a small model would do for minutes."""
    text, looked = "", 0
    async with aclosing(chunks):
        async for chunk in chunks:
            yield chunk
            if len(text := text + chunk.reasoning + chunk.text) > looked + LOOP_CHARACTERS:
                looked, unnumbered = len(text), re.sub(r"(?m)^\d+", "", text)
                if unnumbered.count(unnumbered[-LOOP_CHARACTERS:]) >= LOOP_TIMES:
                    yield Chunk(finish_reason=REPEATING)
                    return


def _due(request: EvaluateRequest, cell: Cell) -> list[Check]:
    done = {grade.check for grade in cell.grades}
    return [check for check in request.checks_for(cell.row) if check.name not in done and cell.finish_reason != "error"]


def check_at_once(request: EvaluateRequest, cell: Cell) -> None:
    """Do the checks that need no model. An empty answer fails every check, unless it was cut off."""
    checks = _due(request, cell)
    if not cell.text.strip():
        why = "It ended while still reasoning." if cell.reasoning else "It gave no answer."
        why = "The provider's filter blocked it." if cell.finish_reason == FILTERED else why
        grades = [Grade(check=check.name, passed=None if cell.cut_off else False, evidence=why) for check in checks]
    else:
        by_model = [check for check in checks if isinstance(check.checker, ModelChecker)]
        grades = [check_text(check, cell.text, cut_off=cell.cut_off) for check in checks if check not in by_model]
        grades += [check.graded(None, UNSETTLED) for check in by_model if cell.cut_off]
    _add(request, cell, grades)


async def _check_with_models(job: Job[EvaluateRequest, Cell]) -> None:
    """Do the checks that need a model, one kind at a time, so that each model is loaded once."""
    request = job.request

    def submitted(position: int, checks: list[Check]) -> Submitted:
        row = request.prompts[(cell := job.items[position]).row]

        def record(grade: Grade) -> None:
            _add(request, cell, [grade])
            job.changed(position)

        return Submitted(row.opening, row.exchange(cell), cell.text, checks, record, partial(job.fail, position))

    for checker in sorted(all_checkers(), key=lambda each: each.needs_judge):
        if isinstance(checker, ModelChecker):
            answers = [
                submitted(position, checks)
                for position, cell in job.items.items()
                if cell.pending and (checks := [each for each in _due(request, cell) if each.kind == checker.name])
            ]
            if answers:
                await checker.grade(answers, job.models.get(request.judge), job.connect, batch=request.queues)


def _add(request: EvaluateRequest, cell: Cell, grades: list[Grade]) -> None:
    cell.grades = [*cell.grades, *grades]
    if not _due(request, cell):
        results = {grade.passed for grade in cell.grades}
        cell.passed = False if False in results else True if results == {True} else None
        cell.status = "finished"
