"""Compare: one conversation goes to several models at once."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from steerboard.access.limits import Usage
from steerboard.core.errors import SteerboardError
from steerboard.core.formatting import count
from steerboard.kinds.answers import Answer
from steerboard.kinds.compare.request import CompareRequest
from steerboard.kinds.compare.result import Comparison
from steerboard.kinds.contract import Job, Kind, Setup
from steerboard.kinds.result import LETTERS
from steerboard.kinds.view import View, ViewTable
from steerboard.serving.answers import collect
from steerboard.serving.models import BUILT_IN
from steerboard.serving.protocol import GenerationRequest, Sampling


class CompareKind(Kind[CompareRequest, Answer, Comparison]):
    name, title, icon, noun = "compare", "Compare", "compare_arrows", "answer"
    request, item, result = CompareRequest, Answer, Comparison
    supersedes = True

    def plan(self, request: CompareRequest, setup: Setup) -> list[Answer]:
        return [Answer(model=each.model, seed=setup.model(each.model).seed_for(each)) for each in request.contestants]

    def cost(self, request: CompareRequest) -> Iterator[Usage]:
        for each in request.contestants:
            yield Usage(each.model, sum(len(turn.content) for turn in each.before(request.messages)), each.max_tokens)

    async def run(self, job: Job[CompareRequest, Answer]) -> None:
        async with asyncio.TaskGroup() as columns:
            for column in job.items:
                columns.create_task(_ask(job, column))

    def disclosure(self, result: Comparison) -> Iterator[str]:
        yield f"The whole conversation ({count(len(result.request.messages), 'message')}), and any system prompts"
        yield count(result.total, "answer")

    def view(self, result: Comparison, *, full: bool) -> View:
        turns = [{"Role": message.role, "Said": message.content} for message in result.request.messages]
        return View(
            tables=[ViewTable.of("Conversation", turns)] if full else [],
            sections=[
                each.section(f"{letter}: {each.model}") for letter, each in zip(LETTERS, result.answers, strict=False)
            ],
        )

    def example(self, page: str) -> dict[str, Any]:
        prompt = "Why do banks pay interest on savings? Answer in two or three sentences."
        contestants = [{"model": model.name, "max_tokens": 160} for model in BUILT_IN]
        return {"messages": [{"role": "user", "content": prompt}], "contestants": contestants}


async def _ask(job: Job[CompareRequest, Answer], column: int) -> None:
    answer, contestant = job.items[column], job.request.contestants[column]
    sampling = Sampling(**contestant.model_dump(include=set(Sampling.model_fields)))
    sampling.seed = answer.seed = contestant.seed if answer.seed is None else answer.seed
    try:
        async with job.connect(job.models[contestant.model]) as engine:
            answer.revision = engine.revision
            chunks = engine.stream(GenerationRequest(prompt=contestant.before(job.request.messages), sampling=sampling))
            await collect(answer, chunks, partial(job.changed, column))
            answer.finish()
    except SteerboardError as error:
        answer.fail(str(error))
    job.changed(column)


KIND = CompareKind()
