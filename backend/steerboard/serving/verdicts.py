"""Asking a model for a one-word verdict."""

import json
import re
from collections.abc import Sequence

from steerboard.serving.answers import Answer, write_answer
from steerboard.serving.client import Engine
from steerboard.serving.protocol import Message, Question, Sampling

TOKENS = 512  # Room for a judge that reasons first.


def quoted(text: str) -> str:
    """As a JSON string, so that no text can close its own quotation."""
    return json.dumps(text, ensure_ascii=False)


async def verdict(engine: Engine, question: str, words: Sequence[str]) -> tuple[str | None, str]:
    """One of `words`, and what the model said. A word is never picked out of prose: that verdict is None."""
    asked = Question(
        prompt=[Message(role="user", content=question)],
        sampling=Sampling(max_tokens=TOKENS),
        choices=list(words) if engine.model.speaks_vllm else [],
    )
    await write_answer(answer := Answer(model=engine.model.name), engine.stream(asked), lambda: None)
    bare = re.fullmatch(r"[\W_]*([^\W_]+)[\W_]*", answer.text)
    return next((word for word in words if bare and word.lower() == bare[1].lower()), None), answer.text
