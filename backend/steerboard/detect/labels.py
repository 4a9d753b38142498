"""How a table says who wrote a text."""

from collections.abc import Sequence
from typing import Literal

from steerboard.files.tables import Role, key_of

Author = Literal["human", "llm", "mixed"]

TEXT = Role("text", "Text", ("essay", "full_text", "content", "body", "document"), required=True)
LABEL = Role("label", "Known author", ("known", "generated", "is_ai", "ai_generated"))
WORDS: dict[str, Author] = {
    **dict.fromkeys(["human", "humanwritten", "person", "student"], "human"),
    **dict.fromkeys(["llm", "ai", "aigenerated", "llmwritten", "machine", "model", "generated"], "llm"),
    **dict.fromkeys(["mixed", "both"], "mixed"),
}
ANSWERS: dict[str, Author] = {
    **dict.fromkeys(["0", "0.0", "false", "no"], "human"),
    **dict.fromkeys(["1", "1.0", "true", "yes"], "llm"),
}


def authors_of(labels: Sequence[str]) -> list[Author | None]:
    """The author that each label names. 0 and 1 count only if the column has no other values, as grades would."""
    answers = [label.strip().lower() for label in labels]
    if all(answer in ANSWERS for answer in answers if answer):
        return [ANSWERS.get(answer) for answer in answers]
    return [WORDS.get(key_of(label)) for label in labels]
