"""One conversation goes to several models at once."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Self

from pydantic import Field, model_validator

from steerboard.errors import SteerboardError
from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.client import Connect
from steerboard.serving.models import Model
from steerboard.serving.protocol import Message, Question, Sampling, Strict, Text, check_prompt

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


class CompareRequest(Strict):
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


def plan(request: CompareRequest, models: Mapping[str, Model]) -> list[Answer]:
    # Some hosted endpoints refuse a seed, so they get none unasked.
    return [
        Answer(model=each.model, seed=(each.seeded() if models[each.model].speaks_vllm else each).seed)
        for each in request.contestants
    ]


async def compare(
    request: CompareRequest,
    models: Mapping[str, Model],
    answers: Mapping[int, Answer],
    connect: Connect,
    changed: Callable[[int], None],
) -> None:
    async def ask(column: int, contestant: Contestant) -> None:
        answer, model = answers[column], models[contestant.model]
        sampling = Sampling(**contestant.model_dump(include=set(Sampling.model_fields)))
        sampling.seed = answer.seed = contestant.seed if answer.seed is None else answer.seed
        try:
            async with connect(model) as engine:
                answer.revision = engine.revision
                pieces = engine.stream(Question(prompt=contestant.before(request.messages), sampling=sampling))
                await write_answer(answer, pieces, partial(changed, column))
        except SteerboardError as error:
            answer.fail(str(error))
        changed(column)

    async with asyncio.TaskGroup() as columns:
        for column in answers:
            columns.create_task(ask(column, request.contestants[column]))
