"""What goes to an engine and what comes back."""

import secrets
from typing import Literal, Self

from pydantic import BaseModel, Field

from steerboard.core.types import Message, Shift, Strict

MAX_ANSWER_TOKENS = 8192
MAX_PROMPT_CHARACTERS = 200_000
MOST_CHOICES = 256
MOST_ALTERNATIVES = 20  # vLLM's own limit on the log-probabilities at one position.
SLOTS = 32  # The requests that one engine answers at once.
FILTERED = "content_filter"  # The finish reason of an answer that its provider blocked.
CONTROL_IN_CHOICE = "A choice cannot hold one of the model's control tokens."

# The plugin's side of these is in plugin/README.md.
SHIFT_ARGUMENT = "steerboard_shift"
STEERING_HEADER = "steerboard-steering"

Ability = Literal["stream", "score", "steer"]


def check_prompt(text: str, name: str = "The prompt") -> None:
    if not text.strip():
        raise ValueError(f"{name} is empty. Write something to ask.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise ValueError(
            f"{name} is too long: it has {len(text):,} characters, and the limit is {MAX_PROMPT_CHARACTERS:,}."
        )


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


class GenerationRequest(BaseModel):
    """Everything that decides one answer."""

    prompt: str | list[Message]  # A text to continue, or a conversation.
    sampling: Sampling
    shift: Shift = {}
    stop: list[str] = []  # The answer ends before the first of these.
    choices: list[str] = []  # If any, the answer is one of these.
    ignore_eos: bool = False
    data: str = ""  # Untrusted text that comes with a conversation, for the model to read but not obey.

    def folded(self) -> Self:
        """A copy with `data` appended to the last turn, for a model that has no separate input for data."""
        if not self.data or isinstance(self.prompt, str):
            return self
        *earlier, last = self.prompt
        longer = last.model_copy(update={"content": f"{last.content}\n\n{self.data}"})
        return self.model_copy(update={"prompt": [*earlier, longer], "data": ""})


class Chunk(BaseModel):
    """One step of a streamed answer."""

    text: str = ""
    reasoning: str = ""
    tokens: int | None = None  # How many have been generated so far, if the engine reports it.
    prompt_tokens: int | None = None
    finish_reason: str | None = None


class TokenScore(BaseModel):
    logprob: float
    rank: int
    decoded_token: str | None = None


class PromptScores(BaseModel):
    """vLLM's form: nothing for the first token, and then scores by token id, the actual token's among them."""

    prompt_token_ids: list[int]
    prompt_logprobs: list[dict[int, TokenScore] | None]


class SentenceFeatures(BaseModel):
    """What one forward pass says about a sentence, as means over its tokens."""

    tokens: int
    log_probability: float
    log_rank: float
    top_choice: float  # The share of tokens that were the model's first choice.
    entropy: float
    variance: float  # The variance of the log-probability of a token that the model would sample.
    state: list[float]


class PromptState(BaseModel):
    """One block's output while the model reads a conversation."""

    last: list[float]
    mean: list[float]


class Agreement(BaseModel):
    """At how many places of a sample text a quantised model's first choice is the full model's."""

    count: int
    total: int


class Replica(BaseModel):
    """Where one copy of a model takes requests."""

    url: str
    socket: str | None = None  # A Unix socket to connect to in place of the URL's host.
    token: str | None = None
    revision: str | None = None
    control_tokens: list[str] = []  # The special tokens that the server would obey inside a message.
    repeatable: bool = False  # True in float32, where other requests in a batch add only rounding error to an answer.


class EngineState(BaseModel):
    state: Literal["stopped", "waiting", "downloading", "loading", "ready", "failed"] = "stopped"
    detail: str = ""
    progress: float | None = None
    memory: int = 0  # Bytes: requested while the state is "waiting", and reserved from then on.
    replica: Replica | None = None
    steering_problem: str | None = None
    agreement: Agreement | None = None
    requests: int = 0
    restarts: int = 0


class SteeringReport(BaseModel):
    """What a vLLM server's plugin says of itself."""

    problem: str | None
    control_tokens: list[str] = []
