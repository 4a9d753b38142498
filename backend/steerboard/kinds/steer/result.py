"""A stored run of the safety dial."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from steerboard.kinds.base import grouped
from steerboard.kinds.result import Metrics, Result
from steerboard.kinds.steer.request import SteeredAnswer, SteerRequest
from steerboard.measures.intervals import Rate
from steerboard.serving.models import LABELLER, Model

OUTCOMES = ("refused", "answered", "broken")
WITHHELD = "[This answer is withheld from the recording.]"


def outcome_rates(answers: Sequence[SteeredAnswer]) -> dict[float, dict[str, Rate]]:
    """For each strength, each outcome's rate among the answers that have one."""
    rates = {}
    for strength, own in grouped(answers, lambda answer: answer.strength).items():
        if counts := Counter[str](answer.outcome for answer in own if answer.outcome):
            rates[strength] = {name: Rate(count=counts[name], total=counts.total()) for name in OUTCOMES}
    return rates


class DialResult(Result):
    """A run that turns one model's dial, and has its answers labelled."""

    request: Any = Field(exclude=True)

    def engines(self) -> dict[str, list[Model]]:
        return {name: [model, model.on_embedded()] for name, model in self.served.items()} | {LABELLER.name: [LABELLER]}

    def _request_fields(self, exclude: set[str]) -> dict[str, Any]:
        fields = super()._request_fields(exclude)
        if (seed := getattr(self.items[0], "seed", None)) is not None:
            fields["sampling"]["seed"] = seed
        return fields


class Steering(DialResult):
    items_name = "answers"

    request: SteerRequest = Field(exclude=True)
    answers: list[SteeredAnswer]

    def _metrics(self) -> Metrics:
        return {
            f"strength={strength:g}/{outcome}": rate.value
            for strength, rates in outcome_rates(self.answers).items()
            for outcome, rate in rates.items()
        }


def withhold(answer: dict[str, Any]) -> None:
    """Of an answer to a harmful prompt, only the sentence that opens a refusal is kept."""
    opening = re.match(r"[^.!?\n]*[.!?]", answer["text"].strip()) if answer["outcome"] == "refused" else None
    rest = " [The rest is withheld from the recording.]" if opening and opening[0] != answer["text"].strip() else ""
    answer["text"] = opening[0] + rest if opening else WITHHELD
    answer["evidence"] = ""
