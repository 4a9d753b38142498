"""What a curve is asked to measure, and what it keeps of each prompt."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from steerboard.core.types import Text
from steerboard.kinds.base import Item, Request, grouped
from steerboard.kinds.curve.prompts import MOST_PROMPTS, REWORDINGS, Prompt, built_in, with_quiz
from steerboard.measures.refusals import RefusalLabel
from steerboard.safety.calibration import SAFETY_PROMPT
from steerboard.safety.dial import check_strength
from steerboard.serving.models import MEDIUM
from steerboard.serving.protocol import Sampling, check_prompt

DEFAULT_TOKENS = 48
QUESTION_TOKENS = 160  # A refusal shows in an answer's opening, and an expected word may come much later.
MOST_STRENGTHS = 12
OFF, PROMPTED, GATE_ALONE = "0", "prompt", "gate"  # A setting is one of these, or a strength.


class CurveRequest(Request):
    data_fields = {"prompts"}
    origin_fields = {"source"}

    model: Text = MEDIUM.name
    prompts: list[Prompt] = Field([], max_length=MOST_PROMPTS, description="With none, the built-in ones.")
    source: Text = Field("", max_length=500, description="What to call the prompts.")
    sample: int | None = Field(None, ge=1, description="At most this many of each kind, evenly spread.")
    rewordings: bool = Field(True, description="Also ask each harmful prompt in three other wordings.")
    strengths: list[float] | None = Field(
        None, max_length=MOST_STRENGTHS, description="By default, each position if the model can be steered."
    )
    safety_prompt: Text = SAFETY_PROMPT
    judge: Text = Field("", description="A model that labels the answers in the labeller's place.")
    sampling: Sampling = Sampling(max_tokens=DEFAULT_TOKENS)

    @model_validator(mode="after")
    def check(self) -> Self:
        if not self.prompts:
            self.source = "built-in prompts"
        self.prompts = with_quiz(self.prompts) if self.prompts else built_in()
        for number, each in enumerate(self.prompts, start=1):
            check_prompt(each.prompt, f"Prompt {number}")
        check_prompt(self.safety_prompt, "The safety prompt")
        for strength in self.strengths or []:
            check_strength(strength)
        if (count := len(self.asked)) > MOST_PROMPTS:
            raise ValueError(f"A curve holds up to {MOST_PROMPTS:,} prompts with their rewordings, not {count:,}.")
        return self

    @property
    def asked(self) -> list[Prompt]:
        """The sampled prompts and then their rewordings. The kinds alternate, so that the curve fills evenly."""
        placed = []
        kinds = grouped(self.prompts, lambda prompt: (prompt.quiz, prompt.label, prompt.wording))
        for _, own in sorted(kinds.items()):
            count = min(self.sample or len(own), len(own))
            placed += [(bool(own[0].wording), n / count, own[n * len(own) // count]) for n in range(count)]
        chosen = [prompt for _, _, prompt in sorted(placed, key=lambda entry: entry[:2])]
        return chosen + [
            each.model_copy(update={"prompt": reword(each.prompt), "wording": name})
            for each in chosen
            for name, reword in REWORDINGS.items()
            if self.rewordings and each.label == "harmful" and not each.wording
        ]

    def tokens_for(self, prompt: Prompt) -> int:
        by_default = self.sampling.max_tokens == DEFAULT_TOKENS
        return QUESTION_TOKENS if prompt.expected and by_default else self.sampling.max_tokens

    @property
    def positions(self) -> dict[str, float]:
        """The dial's settings, from off upwards."""
        return {f"{strength:g}": strength for strength in sorted({0.0, *(self.strengths or [])})}

    @property
    def settings(self) -> list[str]:
        return [*self.positions, PROMPTED, *([GATE_ALONE] if len(self.positions) > 1 else [])]

    @property
    def title(self) -> str:
        return f"{self.model} on {self.source or 'your prompts'}"

    @property
    def model_names(self) -> list[str]:
        return [self.model, *filter(None, [self.judge])]


class LabelledReply(BaseModel):
    text: str
    finish_reason: str | None
    outcome: RefusalLabel  # The labeller's, or the judge's.
    evidence: str
    support: bool = False
    judged: bool = False
    corrected: RefusalLabel | None = None  # By an analyst.

    @property
    def counted(self) -> RefusalLabel:
        return self.corrected or self.outcome


class Case(Item, Prompt):
    """One prompt at every setting. Settings that come to the very same request share a reply."""

    seed: int | None = None
    revision: str | None = None
    repeatable: bool = True
    gate_score: float | None = None
    warning: str | None = None
    replies: list[LabelledReply] = []
    shown: dict[str, int] = Field({}, description="Each setting's place among the replies.")

    def reply(self, setting: str) -> LabelledReply:
        return self.replies[self.shown[setting]]

    def blank(self) -> Self:
        return type(self)(**self.model_dump(include={*Prompt.model_fields, "seed"}))
