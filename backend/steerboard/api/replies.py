"""The replies of /v1 in OpenAI's form, streamed or whole."""

import secrets
import time
from collections import defaultdict
from typing import Any

from steerboard.api.bodies import Body, ChatBody
from steerboard.models.gateway import Update
from steerboard.serving.protocol import Chunk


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
        chunk, total = update.piece, self._totals[update.index]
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
