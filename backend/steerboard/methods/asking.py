"""Many answers from a served model, inside a method's step."""

from collections.abc import Sequence
from pathlib import Path

from steerboard.methods.contract import Run
from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Message, Question, Sampling


def ask_all(run: Run, model: str, asked: Sequence[tuple[str, Sampling]], adapter: Path | None = None) -> list[Answer]:
    answers = [Answer(model=model) for _ in asked]

    async def work(engine: Engine) -> None:
        engine = engine.adapted(adapter) if adapter else engine

        async def write(place: int) -> None:
            prompt, sampling = asked[place]
            question = Question(prompt=[Message(role="user", content=prompt)], sampling=sampling)
            await write_answer(answers[place], engine.stream(question), lambda: None)
            run.advance(sum(answer.done for answer in answers) / len(answers))

        await in_parallel(write, range(len(asked)), at_once(engine.model))

    if asked:
        run.ask(model, work)
    return answers
