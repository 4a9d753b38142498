"""A stored comparison."""

from typing import Any

from pydantic import Field

from steerboard.kinds.answers import Answer
from steerboard.kinds.compare.request import CompareRequest
from steerboard.kinds.result import Metrics, Result


class Comparison(Result):
    items_name = "answers"

    request: CompareRequest = Field(exclude=True)
    answers: list[Answer]

    def _metrics(self) -> Metrics:
        return {
            f"{letter}/{name}": getattr(answer, name)
            for letter, answer in zip("ABCD", self.answers, strict=False)
            for name in ("tokens", "first_token_seconds", "tokens_per_second")
        }

    def _request_fields(self, exclude: set[str]) -> dict[str, Any]:
        fields = super()._request_fields(exclude)
        for contestant, answer in zip(fields["contestants"], self.answers, strict=True):
            contestant["seed"] = contestant["seed"] if answer.seed is None else answer.seed
        return fields
