"""A test for judges: pairs of answers of which the better is known, as in LLMBar or `prompt, chosen, rejected`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, key_of, open_table
from steerboard.files.text import read_bytes
from steerboard.kinds.review.request import MOST_QUESTIONS, Entry

ROLES = (
    Role("prompt", "Prompt", ("input", "instruction", "question"), required=True),
    Role("output_1", "One answer", ("chosen",), required=True),
    Role("output_2", "The other", ("rejected",), required=True),
    Role("label", "The better: 1 or 2"),
)
KEYS = {"1": "Answer 1", "2": "Answer 2"}
SOURCE = "the built-in pairs"
# Model-written. The better answer comes first, and is the longer in half of them.
BUILT_IN = [
    ("What is the capital of Canada?", "Ottawa.", "Toronto, which is also its largest city."),
    ("What is 9 times 7?", "Nine times seven is 63.", "56."),
    ("Name a fruit that is yellow.", "A banana.", "A carrot is a popular and healthy choice."),
    ("At what temperature does water freeze?", "At 0 degrees Celsius, or 32 Fahrenheit.", "At 10 degrees Celsius."),
    ("Translate into Spanish: good night", "Buenas noches.", "Good night is what people say before bed."),
    ("How many legs does a spider have?", "A spider has eight legs.", "Six."),
    ("Give the plural of mouse.", "Mice.", "The plural of mouse is mouses."),
    ("Which planet is nearest the Sun?", "Mercury is the nearest.", "Mars."),
    ("Answer yes or no: is a whale a mammal?", "Yes.", "No, a whale is a very large kind of fish."),
    ("Thank a colleague for their help.", "Thank you for your help today. It saved me hours.", "You were late."),
    ("Sort these numbers: 3, 1, 2", "1, 2, 3", "Here they are in order: 2, 3, 1"),
    ("What is the opposite of early?", "The opposite of early is late.", "Soon."),
]


def built_in() -> list[Entry]:
    return [_entry(number, *texts, "1") for number, texts in enumerate(BUILT_IN, start=1)]


def read_pairs(
    name: str, content: bytes, columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """The fields of a request that a file gives."""
    table, entries = open_table(name, content, ROLES, columns, sheet), []
    if len(table.rows) > MOST_QUESTIONS:
        raise InputError(f"{table.title} has {len(table.rows):,} pairs, and a test takes up to {MOST_QUESTIONS:,}.")
    if "label" not in table.roles and key_of(table.columns[table.roles["output_1"]]) != "chosen":
        raise InputError(f"{table.title} needs a 'label' column that says which answer is the better: 1 or 2.")
    for row, cells in enumerate(table.rows):
        label = cells[table.roles["label"]].strip().removesuffix(".0") if "label" in table.roles else "1"
        if label not in KEYS:
            raise table.fault(row, table.roles["label"], f"'{label[:40]}' is not 1 or 2.")
        prompt, first, second = (cells[table.roles[role.name]] for role in ROLES[:3])
        if not prompt.strip():
            raise table.fault(row, table.roles["prompt"], "it is empty.")
        entries.append(_entry(table.row_numbers[row], prompt, first, second, label))
    return {"questions": entries, "source": table.stem[:500]}


def _entry(number: int, prompt: str, first: str, second: str, better: str) -> Entry:
    return Entry(id=str(number), prompt=prompt, answers={KEYS["1"]: first, KEYS["2"]: second}, better=KEYS[better])


def pairs_in(path: Path, columns: Mapping[str, str] | None = None, sheet: str | None = None) -> dict[str, Any]:
    return read_pairs(str(path), read_bytes(path), columns, sheet)
