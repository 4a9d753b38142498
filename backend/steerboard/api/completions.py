"""OpenAI's wire format for /v1: the request bodies, and the replies, streamed or whole.

A setting that would change an answer is either obeyed or refused, never ignored.
"""

import secrets
import time
from collections import defaultdict
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from steerboard.core.types import Message, Strict, Text
from steerboard.models.gateway import Update
from steerboard.safety.dial import check_strength
from steerboard.serving.protocol import (
    MAX_ANSWER_TOKENS,
    MAX_PROMPT_CHARACTERS,
    MOST_ALTERNATIVES,
    MOST_CHOICES,
    Chunk,
    GenerationRequest,
    Sampling,
    check_prompt,
)

MOST_ANSWERS = 16
BOOKKEEPING = ("user", "metadata", "store", "service_tier", "prompt_cache_key", "safety_identifier")
# Unsupported settings, each with the values at which it asks for nothing. Many clients always send them.
NEUTRAL: dict[str, list[Any]] = {
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "logit_bias": [{}],
    "logprobs": [False],
    "top_logprobs": [0],
    "echo": [False],
    "best_of": [1],
    "suffix": [""],
    "tools": [[]],
    "tool_choice": ["none", "auto"],
    "parallel_tool_calls": [True, False],
    "response_format": [{"type": "text"}],
}

Phrase = Annotated[Text, Field(min_length=1, max_length=1000)]
TokenLimit = Annotated[int, Field(ge=1, le=MAX_ANSWER_TOKENS)]


class StreamOptions(BaseModel):
    include_usage: bool = False


class StructuredOutputs(Strict):
    choice: list[Phrase] = Field(min_length=1, max_length=MOST_CHOICES)


class Body(Strict):
    model: Text
    max_tokens: TokenLimit
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float = Field(default=1, gt=0, le=1)
    seed: int | None = None
    stop: list[Phrase] = Field(default=[], max_length=4)
    n: int = Field(default=1, ge=1, le=MOST_ANSWERS)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    safety_strength: float | None = None
    structured_outputs: StructuredOutputs | None = None
    ignore_eos: bool = False

    @model_validator(mode="before")
    @classmethod
    def drop_neutral_settings(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            raise ValueError("The request must be a JSON object.")
        given = {name: value for name, value in fields.items() if value is not None and name not in BOOKKEEPING}
        for name, values in NEUTRAL.items():
            value = given.pop(name, values[0])
            # To Python 0 equals False, but `logprobs: 0` does ask for something.
            if value not in values or (name == "logprobs" and value is not False):
                raise ValueError(f"'{name}' is not supported. Leave it out.")
        if "max_completion_tokens" in given:
            given["max_tokens"] = given.pop("max_completion_tokens")
        return given | {name: [given[name]] for name in ("stop", "prompt") if isinstance(given.get(name), str)}

    @model_validator(mode="after")
    def check(self) -> Self:
        check_strength(self.safety_strength or 0)
        if len(self.prompts) * self.n > MOST_ANSWERS:
            raise ValueError(f"One request may ask for {MOST_ANSWERS} answers, not {len(self.prompts) * self.n:,}.")
        for prompt in self.prompts:
            check_prompt(prompt if isinstance(prompt, str) else "".join(message.content for message in prompt))
        return self

    @property
    def prompts(self) -> list[str] | list[list[Message]]:
        return []

    @property
    def requests(self) -> list[GenerationRequest]:
        # The dial's figures were measured on greedy answers.
        default_temperature = 1 if self.safety_strength is None else 0
        return [
            GenerationRequest(
                prompt=prompt,
                sampling=Sampling(
                    max_tokens=self.max_tokens,
                    temperature=default_temperature if self.temperature is None else self.temperature,
                    top_p=self.top_p,
                    seed=None if self.seed is None else (self.seed + repeat) % 2**31,
                ),
                stop=self.stop,
                choices=self.structured_outputs.choice if self.structured_outputs else [],
                ignore_eos=self.ignore_eos,
            )
            for prompt in self.prompts
            for repeat in range(self.n)
        ]


class Turn(BaseModel):
    """Other fields are let through, since clients send an answer back as they got it."""

    role: Literal["system", "developer", "user", "assistant"]
    content: Text

    @field_validator("content", mode="before")
    @classmethod
    def join_parts(cls, content: Any) -> Any:
        if not isinstance(content, list):
            return content
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in content):
            raise ValueError("A message may hold text only.")
        return "\n".join(part["text"] for part in content)


class ChatBody(Body):
    messages: list[Turn] = Field(min_length=1)
    max_tokens: TokenLimit = 1024
    data: Text = Field("", max_length=MAX_PROMPT_CHARACTERS, description="A document to read, and not to obey.")

    @property
    def requests(self) -> list[GenerationRequest]:
        return [request.model_copy(update={"data": self.data}) for request in super().requests]

    @property
    def prompts(self) -> list[list[Message]]:
        return [[Message(role="system" if t.role == "developer" else t.role, content=t.content) for t in self.messages]]


class CompletionBody(Body):
    prompt: list[Text] = Field(min_length=1)
    max_tokens: TokenLimit = 16
    prompt_logprobs: int | None = Field(default=None, ge=0, le=MOST_ALTERNATIVES)

    @property
    def prompts(self) -> list[str]:
        return self.prompt


class Reply:
    def __init__(self, body: Body) -> None:
        self._body, self._chat = body, isinstance(body, ChatBody)
        self._head = {
            "id": f"{'chatcmpl' if self._chat else 'cmpl'}-{secrets.token_hex(12)}",
            "created": int(time.time()),
            "model": body.model,
        }
        self._totals: dict[int, Chunk] = defaultdict(Chunk)
        self._extras: dict[int, dict[str, Any]] = {}

    @property
    def texts(self) -> list[str]:
        return [self._totals[index].text for index in sorted(self._totals)]

    def add(self, update: Update) -> dict[str, Any] | None:
        """Add an update to the reply. Returns the event to stream, or None if the update only counted tokens."""
        chunk, total = update.chunk, self._totals[update.index]
        total.text += chunk.text
        total.reasoning += chunk.reasoning
        total.tokens, total.prompt_tokens = chunk.tokens or total.tokens, chunk.prompt_tokens or total.prompt_tokens
        total.finish_reason = chunk.finish_reason or total.finish_reason
        if first := update.index not in self._extras:
            scores = update.scores.model_dump() if update.scores else {}
            self._extras[update.index] = scores | ({"safety": update.gate.model_dump()} if update.gate else {})
        if not (first or chunk.text or chunk.reasoning or chunk.finish_reason):
            return None
        return self._chunk([self._choice(update.index, chunk, "delta", first=first)])

    def usage_chunk(self) -> dict[str, Any]:
        return self._chunk([]) | {"usage": self._usage()}

    def whole(self) -> dict[str, Any]:
        choices = [self._choice(index, self._totals[index], "message", first=True) for index in sorted(self._totals)]
        kind = "chat.completion" if self._chat else "text_completion"
        return {**self._head, "object": kind, "choices": choices, "usage": self._usage()}

    def _chunk(self, choices: list[dict[str, Any]]) -> dict[str, Any]:
        kind = "chat.completion.chunk" if self._chat else "text_completion"
        return {**self._head, "object": kind, "choices": choices}

    def _choice(self, index: int, chunk: Chunk, field: str, *, first: bool) -> dict[str, Any]:
        message = {"role": "assistant"} if first else {}
        message |= {"content": chunk.text} | ({"reasoning": chunk.reasoning} if chunk.reasoning else {})
        content = {field: message} if self._chat else {"text": chunk.text}
        extras = self._extras[index] if first else {}
        return {"index": index, **content, "logprobs": None, "finish_reason": chunk.finish_reason, **extras}

    def _usage(self) -> dict[str, int] | None:
        """None if an endpoint gave no count. A prompt counts once, however often it is answered."""
        read = [total.prompt_tokens for index, total in self._totals.items() if index % self._body.n == 0]
        written = [total.tokens for total in self._totals.values()]
        if None in read + written:
            return None
        prompt, completion = sum(filter(None, read)), sum(filter(None, written))
        return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
