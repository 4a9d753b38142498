"""Compare: one conversation goes to several models at once."""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from pydantic import Field, model_validator

from steerboard.access.limits import Usage
from steerboard.core.errors import SteerboardError
from steerboard.core.formatting import count
from steerboard.core.types import Message, Text
from steerboard.kinds.answers import Answer
from steerboard.kinds.base import Request
from steerboard.kinds.contract import Job, Kind, Setup
from steerboard.kinds.result import LETTERS, Metrics, Result
from steerboard.kinds.view import View, ViewTable
from steerboard.serving.answers import collect
from steerboard.serving.models import BUILT_IN
from steerboard.serving.protocol import GenerationRequest, Sampling, check_prompt

FEWEST_MODELS, MOST_MODELS = 2, 4


class Contestant(Sampling):
    """A model with its own system prompt and sampling."""

    model: Text
    system: Text = ""
    temperature: float = Field(default=0.7, ge=0, le=2)

    def before(self, messages: list[Message]) -> list[Message]:
        """Its own system prompt takes the place of the conversation's."""
        if not self.system.strip():
            return messages
        return [Message(role="system", content=self.system), *(each for each in messages if each.role != "system")]


class CompareRequest(Request):
    data_fields = {"messages"}

    messages: list[Message]
    contestants: list[Contestant]

    @model_validator(mode="after")
    def check(self) -> Self:
        if not FEWEST_MODELS <= len(self.contestants) <= MOST_MODELS:
            raise ValueError(f"Compare takes {FEWEST_MODELS} to {MOST_MODELS} models, not {len(self.contestants)}.")
        if not self.messages or self.messages[-1].role != "user":
            raise ValueError("A conversation must end with the user's turn.")
        check_prompt(self.messages[-1].content)
        for contestant in self.contestants:
            check_prompt("".join(message.content for message in contestant.before(self.messages)), "The conversation")
        return self

    @property
    def title(self) -> str:
        return self.messages[-1].content

    @property
    def model_names(self) -> list[str]:
        return [contestant.model for contestant in self.contestants]

    @property
    def queues(self) -> bool:
        return False


class Comparison(Result):
    items_name = "answers"

    request: CompareRequest = Field(exclude=True)
    answers: list[Answer]

    def _metrics(self) -> Metrics:
        return {
            f"{letter}/{name}": getattr(answer, name)
            for letter, answer in zip(LETTERS, self.answers, strict=False)
            for name in ("tokens", "first_token_seconds", "tokens_per_second")
        }

    def _request_fields(self, exclude: set[str]) -> dict[str, Any]:
        fields = super()._request_fields(exclude)
        for contestant, answer in zip(fields["contestants"], self.answers, strict=True):
            contestant["seed"] = contestant["seed"] if answer.seed is None else answer.seed
        return fields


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
        answers = [each.section(f"{LETTERS[column]}: {each.model}") for column, each in enumerate(result.answers)]
        return View(tables=[ViewTable.of("Conversation", turns)] if full else [], sections=answers)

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
