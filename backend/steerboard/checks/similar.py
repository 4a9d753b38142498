"""The answer is close in meaning to the expected one, by the cosine of their embeddings."""

import asyncio

from steerboard.checks.contract import ModelChecker, Submitted
from steerboard.core.errors import SteerboardError
from steerboard.serving.client import Connect
from steerboard.serving.models import Model

ANSWERS_AT_ONCE = 32


class Similar(ModelChecker):
    name, phrases = "similar", ("Is close in meaning to", "Is not close in meaning to")
    spellings = {"similar": {}}
    has_threshold = loads_model = True

    async def grade(self, answers: list[Submitted], judge: Model | None, connect: Connect, *, batch: bool) -> None:
        try:
            await asyncio.to_thread(_grade, answers)
        except SteerboardError as error:
            for each in answers:
                each.fail(f"The similarity check failed: {error}")


def _grade(answers: list[Submitted]) -> None:
    from steerboard.training.embeddings import Encoder  # It loads torch.

    encoder = Encoder()
    for first in range(0, len(answers), ANSWERS_AT_ONCE):
        pairs = [(each, check) for each in answers[first : first + ANSWERS_AT_ONCE] for check in each.checks]
        texts = sorted({text for each, check in pairs for text in (each.answer, *check.values)})
        vectors = dict(zip(texts, encoder.embed(texts), strict=True))
        for each, check in pairs:
            cosine = round(max(float(vectors[each.answer] @ vectors[value]) for value in check.values), 4)
            each.record(check.graded(cosine >= check.threshold, f"The cosine is {cosine:.2f}.", cosine))


CHECK = Similar()
