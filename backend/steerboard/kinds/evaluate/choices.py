"""Multiple-choice questions in a table: each row's options, and what its target names."""

from collections.abc import Callable, Sequence

from steerboard.checks.contract import Check
from steerboard.checks.final_choice import LETTERS, place_by_letter, place_by_text
from steerboard.core.errors import InputError
from steerboard.files.formats import shown
from steerboard.files.tables import Table, key_of, list_in

Options = Sequence[str]
Reading = Callable[[str, Options], int | None]  # From a target to its option's place.


def _by_index(first: int) -> Reading:
    def read(target: str, options: Options) -> int | None:
        places = [str(place + first) for place in range(len(options))]
        return places.index(number) if (number := target.strip().removesuffix(".0")) in places else None

    return read


READINGS = {"the option's text": place_by_text, "its place from 0": _by_index(0), "its place from 1": _by_index(1)}


def option_columns(table: Table, places: Sequence[int]) -> list[int]:
    """The columns among `places` that are headed A, B, C…, or option_a, option_b…"""
    keys = {key_of(table.columns[place]).removeprefix("option").removeprefix("choice"): place for place in places}
    count = next((count for count, letter in enumerate(LETTERS.lower()) if letter not in keys), len(LETTERS))
    return [keys[letter] for letter in LETTERS.lower()[:count]] if count > 1 else []


def options_of(cells: Sequence[str], places: Sequence[int]) -> list[str]:
    """A row's options, from one column for each or from a single column that lists them."""
    if len(places) > 1:
        return [shown(cells[place]).strip() for place in places if cells[place].strip()]
    cell = cells[places[0]].strip() if places else ""
    return [str(option).strip() for option in list_in(cell) or cell.split(",")] if cell not in ("", "[]") else []


def reading_of(table: Table, questions: Sequence[tuple[str, Options]]) -> Reading:
    """How the file's targets name options: by letter, number or text. It is refused if two ways fit and disagree."""
    if all(place_by_letter(*question) is not None for question in questions):
        return place_by_letter
    places = {name: tuple(read(*question) for question in questions) for name, read in READINGS.items()}
    fitting = [name for name in READINGS if None not in places[name]]
    if len({places[name] for name in fitting}) > 1:
        raise InputError(
            f"{table.title} is ambiguous: a target such as '{questions[0][0][:40]}' could be {' or '.join(fitting)}. "
            "Give each target as its option's letter."
        )
    return READINGS[min(READINGS, key=lambda name: places[name].count(None))]


def with_options(prompt: str, options: Options, targets: Sequence[str], read: Reading) -> tuple[str, list[Check]]:
    if len(options) > len(LETTERS):
        raise ValueError(f"there are more than {len(LETTERS)} choices.")
    letters = []
    for target in targets:
        if (place := read(target, options)) is None:
            raise ValueError(f"the target '{target[:40]}' is none of these choices, nor a letter of one.")
        letters.append(LETTERS[place])
    listed = "\n".join(f"{letter}) {text}" for letter, text in zip(LETTERS, options, strict=False))
    checks = [Check(kind="choice", values=letters, options=list(options))] if letters else []
    return f"{prompt}\n\n{listed}\n\nAnswer with the letter alone.", checks
