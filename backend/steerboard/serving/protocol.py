"""What goes to an engine and what comes back."""

import secrets
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MAX_ANSWER_TOKENS = 8192
MAX_PROMPT_CHARACTERS = 200_000

Ability = Literal["stream", "score", "steer"]

# Block number -> coordinate -> the amount added there, from the prompt's last token on.
Shift = dict[int, dict[int, float]]


def storable(text: Any) -> Any:
    """Replace lone surrogates, which arise from undecodable bytes and which no JSON or database takes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(storable)]


def check_prompt(text: str, name: str = "The prompt") -> None:
    if not text.strip():
        raise ValueError(f"{name} is empty. Write something to ask.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise ValueError(
            f"{name} is too long: it has {len(text):,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}."
        )


class Strict(BaseModel):
    """A request part that refuses unknown fields, so that a misspelt setting is never ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Message(Strict):
    role: Literal["system", "user", "assistant"]
    content: Text


class Sampling(Strict):
    max_tokens: int = Field(default=256, ge=1, le=MAX_ANSWER_TOKENS)
    temperature: float = Field(default=0, ge=0, le=2)
    top_p: float = Field(default=1, gt=0, le=1)
    seed: int | None = Field(default=None, ge=0, lt=2**31)

    def seeded(self) -> Self:
        """These settings with a seed, drawn afresh if they sample without one, so that a run can be repeated."""
        if self.seed is not None or self.temperature == 0:
            return self
        return self.model_copy(update={"seed": secrets.randbelow(2**31)})


class Piece(BaseModel):
    """One step of a streamed answer."""

    text: str = ""
    reasoning: str = ""
    tokens: int | None = None  # Generated so far, where the engine says.
    finish_reason: str | None = None


class SentenceFeatures(BaseModel):
    """What one forward pass says about a sentence, as means over its tokens."""

    tokens: int
    log_probability: float
    log_rank: float
    top_choice: float  # The share of tokens that were the model's first choice.
    entropy: float
    variance: float  # Of the log-probability of a token that the model itself would draw.
    state: list[float]


class PromptState(BaseModel):
    """One block's output while the model reads a conversation."""

    last: list[float]
    mean: list[float]


class EngineState(BaseModel):
    state: Literal["stopped", "downloading", "loading", "ready", "failed"] = "stopped"
    detail: str = ""
    progress: float | None = None
    revision: str | None = None
    url: str | None = None
