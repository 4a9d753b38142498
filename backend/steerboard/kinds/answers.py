"""A model's answer as an item of a run, and its ending and speed in words."""

from typing import Self

from pydantic import Field, model_validator

from steerboard.core.formatting import count
from steerboard.kinds.base import UNFINISHED, Item
from steerboard.kinds.view import Section
from steerboard.serving.answers import Completion

ENDINGS = {
    "length": "Cut off at the token limit",
    "repetition": "Stopped, as it kept repeating itself",
    "stopped": "Stopped early",
    "lost": "Interrupted",
    "error": "Failed",
    "content_filter": "Cut off by the provider's filter",
}


class Answer(Item, Completion):
    status: str = Field("waiting", exclude=True)  # It is stored and exported as `finish_reason`.

    @model_validator(mode="after")
    def restore_status(self) -> Self:
        self.status = self.finish_reason if self.finish_reason in UNFINISHED else self._ended_status()
        return self

    def _ended_status(self) -> str:
        return "waiting" if self.finish_reason is None else "finished"

    def fail(self, error: str) -> None:
        super().fail(error)
        self.finish_reason = "error"

    def interrupt(self, status: str) -> None:
        if self.pending:
            self.status = self.finish_reason = status

    def blank(self) -> Self:
        """To be asked again, with the same seed."""
        return type(self)(**self.model_dump(include={"model", "seed", "prompt", "strength"}))

    def section(self, heading: str) -> Section:
        text = self.text or ("(Only reasoning, and no answer.)" if self.reasoning else "(No text.)")
        return Section(heading, text, [" · ".join(filter(None, [ending(self.finish_reason), self.error, speed(self)]))])


def ending(reason: str | None) -> str | None:
    """Why an answer is not whole, if it is not."""
    return None if reason in (None, "stop") else ENDINGS.get(str(reason), f"Ended early ({reason})")


def speed(answer: Answer) -> str:
    if answer.first_token_seconds is None:
        return ""
    parts = [f"First token in {answer.first_token_seconds:.2f} s"]
    if answer.tokens_per_second is not None:
        parts.append(f"{answer.tokens_per_second:.1f} tokens a second")
    if answer.tokens is not None:
        parts.append(count(answer.tokens, "token"))
    elif not answer.pending:
        parts.append("the endpoint gave no token count")
    return " · ".join(parts)
