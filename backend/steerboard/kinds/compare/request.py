"""What a comparison is asked to do."""

from typing import Self

from pydantic import Field, model_validator

from steerboard.core.types import Message, Text
from steerboard.kinds.base import Request
from steerboard.serving.protocol import Sampling, check_prompt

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
