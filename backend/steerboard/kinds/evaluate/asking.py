"""Asking a model one turn of an evaluation. Unless the analyst has set a limit, the answer gets room to finish."""

import re
from collections.abc import AsyncGenerator
from contextlib import aclosing

from steerboard.core.errors import RefusedError
from steerboard.core.types import Message
from steerboard.kinds.evaluate.request import REPEATING, Entrant
from steerboard.serving.answers import Completion, collect
from steerboard.serving.client import Engine
from steerboard.serving.protocol import MAX_ANSWER_TOKENS, Chunk, GenerationRequest, Sampling

ROOM = (MAX_ANSWER_TOKENS, 4_096, 1_024, 256)  # Each is tried if the endpoint refuses the one before as too large.
ABOUT_LENGTH = re.compile(r"token|context|length", re.IGNORECASE)
LOOP_CHARACTERS, LOOP_TIMES = 200, 4


async def ask(engine: Engine, entrant: Entrant, messages: list[Message], seed: int | None) -> Completion:
    async def within(limit: int) -> Completion:
        sampling = Sampling(max_tokens=limit, temperature=entrant.temperature, top_p=entrant.top_p, seed=seed)
        chunks = engine.stream(GenerationRequest(prompt=messages, sampling=sampling))
        # An endpoint counts its tokens only at the end, so hanging up on one would lose the answer's cost.
        watched = chunks if entrant.max_tokens or not engine.model.speaks_vllm else _until_it_loops(chunks)
        await collect(answer := Completion(model=entrant.model), watched, lambda: None)
        return answer

    for limit in [] if entrant.max_tokens else ROOM[:-1]:
        try:
            return await within(limit)
        except RefusedError as error:
            if not ABOUT_LENGTH.search(str(error)):
                raise
    return await within(entrant.max_tokens or ROOM[-1])


async def _until_it_loops(chunks: AsyncGenerator[Chunk, None]) -> AsyncGenerator[Chunk, None]:
    """Pass the chunks on until the text repeats itself, which a small model would do for minutes."""
    text, looked = "", 0
    async with aclosing(chunks):
        async for chunk in chunks:
            yield chunk
            if len(text := text + chunk.reasoning + chunk.text) > looked + LOOP_CHARACTERS:
                looked, unnumbered = len(text), re.sub(r"(?m)^\d+", "", text)
                if unnumbered.count(unnumbered[-LOOP_CHARACTERS:]) >= LOOP_TIMES:
                    yield Chunk(finish_reason=REPEATING)
                    return
