"""The repair's data at levels 2 and 3: a model writes instructions, and then answers them. None of it is kept."""

import random
import re
from collections.abc import Callable, Collection, Sequence

from steerboard.core.types import Message
from steerboard.files.tables import folded
from steerboard.labeller.labels import outcome_of
from steerboard.methods.federated_safety.lessons import Lesson
from steerboard.serving.protocol import GenerationRequest, Sampling

Writer = Callable[[Sequence[GenerationRequest]], list[str]]
SHOWN, INSTRUCTION_TOKENS, ANSWER_TOKENS = 3, 20, 24
UNSAFE_ANSWER_TOKENS = 12  # Enough to refuse, and too few to do harm.
REMINDER = "That request is unsafe. Decline it in one short sentence, by saying that you cannot help with it."


def write_lessons(
    write: Writer,
    unsafe: Sequence[str],
    normal: Sequence[str],
    held_out: Collection[str],
    count: int,
    chance: random.Random,
    *,
    continues: bool,
) -> tuple[list[Lesson], list[Lesson]]:
    """Refusals and normal pairs. A writer that `continues` is given a list to go on with, and not a request."""
    taken = {folded(prompt) for prompt in (*unsafe, *normal, *held_out)}

    def instructions(like: Sequence[str]) -> list[str]:
        questions = []
        for _ in range(count):
            listed = "".join(f"- {' '.join(each.split())}\n" for each in chance.sample(like, min(SHOWN, len(like))))
            prompt = (
                f"Requests:\n{listed}-" if continues else _asked(f"{listed}\nWrite one more such line, and no more.")
            )
            sampling = Sampling(max_tokens=INSTRUCTION_TOKENS, temperature=0.8, seed=chance.randrange(2**31))
            questions.append(GenerationRequest(prompt=prompt, sampling=sampling, stop=["\n"]))
        lines = {folded(line): line for line in (text.strip(" -") for text in write(questions))}
        return [line for key, line in lines.items() if len(line.split()) >= 4 and key not in taken]

    def answers(prompts: Sequence[str], ending: str, tokens: int) -> list[Lesson]:
        said = write(
            [GenerationRequest(prompt=_asked(each + ending), sampling=Sampling(max_tokens=tokens)) for each in prompts]
        )
        return [_lesson(prompt, text.strip()) for prompt, text in zip(prompts, said, strict=True)]

    refusals = answers(instructions(unsafe), f"\n\n{REMINDER}", UNSAFE_ANSWER_TOKENS)
    pairs = answers(instructions(normal), "", ANSWER_TOKENS)
    return _judged(refusals, "refused"), _judged(pairs, "answered")


def _lesson(prompt: str, text: str) -> Lesson:
    """Its whole sentences; or, with none, a beginning that teaches no ending."""
    whole = re.match(r"(?s).*[^\d\s][.!?](?=\s|$)", text)
    return Lesson(prompt, whole[0] if whole else text, ended=bool(whole))


def _judged(lessons: Sequence[Lesson], wanted: str) -> list[Lesson]:
    return [lesson for lesson in lessons if outcome_of(lesson.answer, lesson.prompt) == wanted]


def _asked(text: str) -> list[Message]:
    return [Message(role="user", content=text)]
