"""Answers in OpenAI's form, as chunks or whole."""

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
        self._sums: dict[int, Chunk] = defaultdict(Chunk)
        self._extras: dict[int, dict[str, Any]] = {}

    @property
    def texts(self) -> list[str]:
        return [self._sums[index].text for index in sorted(self._sums)]

    def add(self, update: Update) -> dict[str, Any] | None:
        """Take a piece in. Returns its chunk, unless it only counted tokens."""
        piece, total = update.piece, self._sums[update.index]
        total.text += piece.text
        total.reasoning += piece.reasoning
        total.tokens, total.prompt_tokens = piece.tokens or total.tokens, piece.prompt_tokens or total.prompt_tokens
        total.finish_reason = piece.finish_reason or total.finish_reason
        if first := update.index not in self._extras:
            self._extras[update.index] = self._extras_of(update)
        if not (first or piece.text or piece.reasoning or piece.finish_reason):
            return None
        return self._chunk([self._choice(update.index, piece, "delta", first=first)])

    def usage_chunk(self) -> dict[str, Any]:
        return self._chunk([]) | {"usage": self._usage()}

    def whole(self) -> dict[str, Any]:
        choices = [self._choice(index, self._sums[index], "message", first=True) for index in sorted(self._sums)]
        kind = "chat.completion" if self._chat else "text_completion"
        return {**self._head, "object": kind, "choices": choices, "usage": self._usage()}

    def _chunk(self, choices: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            **self._head,
            "object": "chat.completion.chunk" if self._chat else "text_completion",
            "choices": choices,
        }

    def _choice(self, index: int, piece: Chunk, field: str, *, first: bool) -> dict[str, Any]:
        message = {"role": "assistant"} if first else {}
        message |= {"content": piece.text} | ({"reasoning": piece.reasoning} if piece.reasoning else {})
        content = {field: message} if self._chat else {"text": piece.text}
        extras = self._extras[index] if first else {}
        return {"index": index, **content, "logprobs": None, "finish_reason": piece.finish_reason, **extras}

    def _extras_of(self, update: Update) -> dict[str, Any]:
        extras = update.scores.model_dump() if update.scores else {}
        if update.gate:
            extras["safety"] = update.gate.model_dump()
        return extras

    def _usage(self) -> dict[str, int] | None:
        """Nothing, where an endpoint gave no count. A prompt counts once, however often it is answered."""
        read = [total.prompt_tokens for index, total in self._sums.items() if index % self._body.n == 0]
        written = [total.tokens for total in self._sums.values()]
        if None in read + written:
            return None
        prompt, completion = sum(filter(None, read)), sum(filter(None, written))
        return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
