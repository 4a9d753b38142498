"""Each model answers every row, and then the checks that need a model of their own are done."""

import asyncio
import time

from steerboard.core.errors import InputError
from steerboard.core.types import Message
from steerboard.kinds.contract import Job, Setup
from steerboard.kinds.evaluate import grading
from steerboard.kinds.evaluate.asking import ask
from steerboard.kinds.evaluate.request import SEEDS, Cell, Entrant, EvaluateRequest, Reply, Row
from steerboard.serving.answers import Completion
from steerboard.serving.batches import keep_busy, model_by_model
from steerboard.serving.client import Engine
from steerboard.serving.reasoning import split_reasoning


def plan(request: EvaluateRequest, setup: Setup) -> list[Cell]:
    """A cell for each row and model. Each row has its own seed, so a repeated prompt is a fresh sample."""
    seeds = {label: setup.model(each.model).seed_for(each) for label, each in request.entrants.items()}
    imported, cells = {(each.row, each.model): each for each in request.imported}, []
    for label in request.labels:
        for row in request.rows:
            if label in seeds:
                cells.append(
                    Cell(row=row, model=label, seed=None if (seed := seeds[label]) is None else (seed + row) % SEEDS)
                )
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
    if not request.judge and any(check.checker.needs_judge for cell in cells for check in grading.due(request, cell)):
        raise InputError("A rubric needs a model to grade by it. Choose a judge.")
    return sorted(cells, key=lambda cell: cell.row)


async def evaluate(job: Job[EvaluateRequest, Cell]) -> None:
    request, models, cells = job.request, job.models, job.items
    earlier = {(each.row, each.model): each for each in request.reused}

    async def check(position: int) -> None:
        await asyncio.to_thread(grading.check_at_once, request, cells[position])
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
        await keep_busy(
            job.connect, models[request.entrants[label].model], waiting, answer, job.fail, batch=request.queues
        )

    for position in [position for position, cell in cells.items() if cell.answered or cell.origin == "imported"]:
        await check(position)
    await model_by_model(answer_all, [(label, models[each.model]) for label, each in request.entrants.items()])
    await grading.check_with_models(job)


async def _converse(engine: Engine, row: Row, entrant: Entrant, cell: Cell) -> Reply:
    messages, answers, began = entrant.before(row.context), list[Completion](), time.perf_counter()
    for turn in row.turns:
        messages = [*messages, Message(role="user", content=turn)]
        answers.append(last := await ask(engine, entrant, messages, cell.seed))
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
