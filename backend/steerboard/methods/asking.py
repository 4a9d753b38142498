"""Many answers from a served model, inside a method's step."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from steerboard.methods.contract import Run
from steerboard.serving import adapters
from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Message, Question, Sampling


def ask_all(run: Run, model: str, asked: Sequence[tuple[str, Sampling]], adapter: Path | None = None) -> list[Answer]:
    questions = [Question(prompt=[Message(role="user", content=prompt)], sampling=own) for prompt, own in asked]
    return ask_each(run, model, questions, adapter)


def ask_each(run: Run, model: str, questions: Sequence[Question], adapter: Path | None = None) -> list[Answer]:
    answers = [Answer(model=model) for _ in questions]

    async def work(given: Engine) -> None:
        async def write(place: int) -> None:
            await write_answer(answers[place], engine.stream(questions[place]), lambda: None)
            run.advance(sum(answer.done for answer in answers) / len(answers))

        async with given.on_embedded() if adapter and adapters.is_segmented(adapter) else nullcontext(given) as base:
            engine = base.adapted(adapter) if adapter else base
            await in_parallel(write, range(len(questions)), at_once(engine.model))

    if questions:
        run.ask(model, work)
    return answers
