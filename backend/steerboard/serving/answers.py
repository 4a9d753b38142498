"""Collecting a streamed answer: its text, its reasoning, how it ended and how fast it came."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from pydantic import BaseModel

from steerboard.serving.protocol import Chunk
from steerboard.serving.reasoning import split_reasoning


class Completion(BaseModel):
    model: str
    text: str = ""
    reasoning: str = ""
    # "stop", "length", "stopped" (by the analyst), "lost", "error", or an endpoint's own word. None until it ends.
    finish_reason: str | None = None
    error: str | None = None
    tokens: int | None = None
    prompt_tokens: int | None = None
    first_token_seconds: float | None = None
    tokens_per_second: float | None = None
    seed: int | None = None
    revision: str | None = None


async def collect(answer: Completion, chunks: AsyncGenerator[Chunk, None], changed: Callable[[], None]) -> None:
    """Fill `answer` from a stream. If the stream is interrupted, `answer` keeps the text so far."""
    started = time.perf_counter()
    first = last = started
    content, reasoning, reason = "", "", "stop"
    async with aclosing(chunks):
        async for chunk in chunks:
            if chunk.text or chunk.reasoning or chunk.finish_reason:
                last = time.perf_counter()
                if answer.first_token_seconds is None:
                    first, answer.first_token_seconds = last, round(last - started, 3)
            content, reasoning = content + chunk.text, reasoning + chunk.reasoning
            inline_reasoning, answer.text = split_reasoning(content)
            answer.reasoning = reasoning + inline_reasoning
            answer.tokens = chunk.tokens or answer.tokens
            answer.prompt_tokens = chunk.prompt_tokens or answer.prompt_tokens
            answer.tokens_per_second = _speed(answer.tokens, last - first)
            reason = chunk.finish_reason or reason
            changed()
            await asyncio.sleep(0)  # Or a burst of buffered chunks would distort the other answers' timings.
    answer.finish_reason = reason


def _speed(tokens: int | None, seconds: float) -> float | None:
    """Tokens a second after the first. An answer that arrived all at once has no measurable speed."""
    return round((tokens - 1) / seconds, 1) if tokens and tokens > 1 and seconds > 0.01 else None
