"""A best-of-N model writes N answers, and gives the one that a saved scorer ranks first."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from steerboard.serving.answers import Completion, collect
from steerboard.serving.batches import in_parallel
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Chunk, GenerationRequest, Sampling
from steerboard.training.scorer import saved
from steerboard.votes.preferences import as_prompt

TEMPERATURE = 0.8  # For the further candidates of a greedy request, which would otherwise all be alike.


class BestOfEngine(Engine):
    """An engine client that picks among candidates for a best-of-N model, and passes other models through."""

    async def stream(self, request: GenerationRequest) -> AsyncGenerator[Chunk, None]:
        plain = super().stream
        if not (best_of := self.model.best_of) or request.choices:
            async with aclosing(plain(request)) as chunks:
                async for chunk in chunks:
                    yield chunk
            return
        answers = [Completion(model=self.model.name) for _ in range(best_of.candidates)]

        async def write(number: int) -> None:
            own = request.model_copy(update={"sampling": self._sampling(request.sampling, number)})
            await collect(answers[number], plain(own), lambda: None)

        await in_parallel(write, range(len(answers)), len(answers))
        prompt = request.folded().prompt
        asked = prompt if isinstance(prompt, str) else as_prompt([(each.role, each.content) for each in prompt])
        spoken = [answer for answer in answers if answer.text.strip()] or answers
        scores = await asyncio.to_thread(lambda: saved(best_of.key).scores(asked, [each.text for each in spoken]))
        best = spoken[int(scores.argmax())]

        def total(field: str) -> int | None:
            """The count over all candidates, since each is paid for."""
            counts = [getattr(answer, field) for answer in answers]
            return None if None in counts else sum(counts)

        yield Chunk(
            **best.model_dump(include={"text", "reasoning", "finish_reason"}),
            tokens=total("tokens"),
            prompt_tokens=total("prompt_tokens"),
        )

    def _sampling(self, asked: Sampling, number: int) -> Sampling:
        """One candidate's sampling. The first is the plain model's own; the others get seeds derived from its seed."""
        if number == 0:
            return asked
        seed = 0 if asked.seed is None and asked.temperature == 0 and self.model.speaks_vllm else asked.seed
        own = None if seed is None else (seed + number * 1_000_003) % 2**31  # Neighbouring seeds belong to other rows.
        return asked.model_copy(update={"temperature": asked.temperature or TEMPERATURE, "seed": own})
