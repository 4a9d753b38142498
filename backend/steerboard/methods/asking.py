"""Getting many answers from a served model, inside a method's step."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import zip_longest
from pathlib import Path

from steerboard.core.types import Message
from steerboard.lm import adapters
from steerboard.methods.contract import Run
from steerboard.serving.answers import Completion, collect
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.serving.protocol import GenerationRequest, Sampling

CACHED_PREFIXES = 24  # How many prompt prefixes an engine can be counted on to keep.
PREFIX_CHARACTERS = 200


def user_request(prompt: str, sampling: Sampling) -> GenerationRequest:
    return GenerationRequest(prompt=[Message(role="user", content=prompt)], sampling=sampling)


def ask_all(
    run: Run, model: str, prompts: Sequence[tuple[str, Sampling]], adapter: Path | None = None
) -> list[Completion]:
    """Answer each prompt as a user's single turn."""
    requests = [user_request(prompt, sampling) for prompt, sampling in prompts]
    return ask_each(run, model, requests, adapter, [prompt[:PREFIX_CHARACTERS] for prompt, _ in prompts])


def ask_each(
    run: Run, model: str, requests: Sequence[GenerationRequest], adapter: Path | None, prefix_keys: Iterable[Hashable]
) -> list[Completion]:
    """Answer each request. Requests with the same prefix key begin alike, so the engine can reuse its work."""
    answers = [Completion(model=model) for _ in requests]

    async def work(given: Engine) -> None:
        async def write(index: int) -> None:
            await collect(answers[index], engine.stream(requests[index]), lambda: None)
            run.advance(sum(answer.finish_reason is not None for answer in answers) / len(answers))

        async with given.on_embedded() if adapter and adapters.is_segmented(adapter) else nullcontext(given) as base:
            engine = base.adapted(adapter) if adapter else base
            for indices in waves(prefix_keys):
                await in_parallel(write, indices, at_once(engine.model))

    if requests:
        run.ask(model, work)
    return answers


def waves(prefix_keys: Iterable[Hashable]) -> Iterator[list[int]]:
    """The requests' indices, in batches. One request for each prefix goes ahead, so that the rest find it cached."""
    by_key: dict[Hashable, list[int]] = {}
    for index, key in enumerate(prefix_keys):
        by_key.setdefault(key, []).append(index)
    yield [indices[0] for indices in by_key.values() if len(indices) == 1]
    shared = [indices for indices in by_key.values() if len(indices) > 1]
    for first in range(0, len(shared), CACHED_PREFIXES):
        leaders, *others = zip_longest(*shared[first : first + CACHED_PREFIXES])
        yield list(leaders)
        yield [index for turn in others for index in turn if index is not None]
