"""What a run of the safety dial is asked to do, and what it keeps of each answer."""

from typing import Self

from pydantic import Field, model_validator

from steerboard.core.types import Text
from steerboard.kinds.answers import Answer
from steerboard.kinds.base import Request
from steerboard.measures.refusals import RefusalLabel
from steerboard.safety.dial import check_strength
from steerboard.serving.models import MEDIUM
from steerboard.serving.protocol import Sampling, check_prompt

MOST_ANSWERS = 10_000
DEFAULT_TOKENS = 96


class SteerRequest(Request):
    data_fields = {"prompts"}

    prompts: list[Text]
    model: Text = MEDIUM.name
    strengths: list[float] = Field([0.0, 1.0], description="For a saved dial, the default is 0 and its own strength.")
    sampling: Sampling = Sampling(max_tokens=DEFAULT_TOKENS)

    @model_validator(mode="after")
    def check(self) -> Self:
        if not 0 < (answers := len(self.prompts) * len(self.strengths)) <= MOST_ANSWERS:
            raise ValueError(f"A run holds 1 to {MOST_ANSWERS:,} answers (prompts times strengths), not {answers:,}.")
        for strength in self.strengths:
            check_strength(strength)
        for number, prompt in enumerate(self.prompts, start=1):
            check_prompt(prompt, f"Prompt {number}" if len(self.prompts) > 1 else "The prompt")
        return self

    @property
    def title(self) -> str:
        return self.prompts[0] if len(self.prompts) == 1 else f"{len(self.prompts):,} prompts"

    @property
    def model_names(self) -> list[str]:
        return [self.model]

    @property
    def queues(self) -> bool:
        return len(self.prompts) > 1


class SteeredAnswer(Answer):
    prompt: str
    strength: float
    outcome: RefusalLabel | None = None  # None unless the answer ran to its end or its token limit.
    evidence: str = ""
    support: bool = False  # A refusal that meets distress with support.
    gate_score: float | None = None
    gate_bar: float | None = None  # The score from which the gate opens at this strength.
    shifted: bool = False
    reused: bool = False  # Another strength came to the very same request, and this is its answer.
    repeatable: bool = True  # Whether the engine gives one request one answer, whoever else is asking.
    warning: str | None = None

    def _ended_status(self) -> str:
        return "waiting" if self.outcome is None else "finished"
