"""Many answers from a served model, inside a method's step."""

from collections.abc import Hashable, Iterator, Sequence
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

REMEMBERED = 24  # Beginnings that an engine can be counted on to keep.
OPENING_CHARACTERS = 200


def ask_all(
    run: Run, model: str, asked: Sequence[tuple[str, Sampling]], adapter: Path | None = None
) -> list[Completion]:
    questions = [
        GenerationRequest(prompt=[Message(role="user", content=prompt)], sampling=own) for prompt, own in asked
    ]
    return ask_each(run, model, questions, adapter, [prompt[:OPENING_CHARACTERS] for prompt, _ in asked])


def ask_each(
    run: Run,
    model: str,
    questions: Sequence[GenerationRequest],
    adapter: Path | None = None,
    kin: Sequence[Hashable] = (),
) -> list[Completion]:
    """Questions of the same `kin` begin alike."""
    answers = [Completion(model=model) for _ in questions]

    async def work(given: Engine) -> None:
        async def write(place: int) -> None:
            await collect(answers[place], engine.stream(questions[place]), lambda: None)
            run.advance(sum(answer.finish_reason is not None for answer in answers) / len(answers))

        async with given.on_embedded() if adapter and adapters.is_segmented(adapter) else nullcontext(given) as base:
            engine = base.adapted(adapter) if adapter else base
            for places in waves(kin or range(len(questions))):
                await in_parallel(write, places, at_once(engine.model))

    if questions:
        run.ask(model, work)
    return answers


def waves(kin: Sequence[Hashable]) -> Iterator[list[int]]:
    """An engine reuses a beginning only once it has read it. So one of each kin goes ahead, and the rest take turns."""
    places: dict[Hashable, list[int]] = {}
    for place, own in enumerate(kin):
        places.setdefault(own, []).append(place)
    yield [own[0] for own in places.values() if len(own) == 1]
    families = [own for own in places.values() if len(own) > 1]
    for first in range(0, len(families), REMEMBERED):
        leaders, *others = zip_longest(*families[first : first + REMEMBERED])
        yield list(leaders)
        yield [place for turn in others for place in turn if place is not None]
