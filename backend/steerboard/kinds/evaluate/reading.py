"""Prompts in a table, with their variables, turns, options, expected answers and checks."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import ValidationError

from steerboard.checks.contract import Check
from steerboard.checks.final_choice import LETTERS, place_by_letter, place_by_text
from steerboard.checks.syntax import NotRunError, checks_in
from steerboard.core.errors import InputError, describe
from steerboard.core.types import Message
from steerboard.files.formats import shown
from steerboard.files.numbers import NO_EXPECTED
from steerboard.files.tables import Role, Table, key_of, list_in, sheets
from steerboard.files.text import as_text, suffix, unpacked
from steerboard.kinds.evaluate.request import Row
from steerboard.measures import matching
from steerboard.serving.protocol import check_prompt
from steerboard.votes.layouts import table_of

RIGHT_ANSWER = ("ideal", "ground_truth", "correct_answer", "reference_answer", "gold")
ROLES = (
    Role("prompt", "Prompt", ("input", "question", "instruction", "query", "prompt_text", "turn_1"), required=True),
    Role("turns", aliases=("messages",), offered=False),
    Role("id", "Id", ("question_id", "__description")),
    Role("category", "Category", ("metadata.category", "metadata.subject")),
    Role("expected", "Expected answer", ("target", "reference", "expected_answer", "expected_output", *RIGHT_ANSWER)),
    Role("model", "Model, for answers", ("method", "llm", "model_name")),
    Role("answer", "Answer", ("response", "output")),
    Role("choices", aliases=("options",), offered=False),
    *(Role(name, offered=False) for name in ("checks", "metadata")),
)
ASSERTION = re.compile(r"__expected\d*", re.IGNORECASE)
LATER_TURN = re.compile(r"(?:turn|prompt)(\d{1,2})")
PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")

Options = Sequence[str]
Reading = Callable[[str, Options], int | None]  # From a target to its option's place.


def prompt_sheets(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """As `tables.sheets`, and also a text file of one prompt a line, and an evaluation's own JSON export."""
    if suffix(name) == ".txt" and "\t" not in (text := as_text(name, unpacked(name, content))).partition("\n")[0]:
        lines = {n: line.strip() for n, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip()}
        numbers = list(lines)[key_of(next(iter(lines.values()), "")) == "prompt" :]
        yield Table(name, ["prompt"], [[lines[number]] for number in numbers], numbers)
        return
    if re.match(rb'\W*"run":\s*"\w+",\s*"kind":\s*"evaluate"', content[:200]):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            yield table_of(name, json.loads(content)["answers"])
            return
    for table in sheets(name, content, roles, chosen, only):
        # Headers match without their punctuation, and promptfoo's __expected is not a plain expected answer.
        table.columns = [f"{each} (check)" if each.lower() == "__expected" else each for each in table.columns]
        yield table


def open_prompts(name: str, content: bytes, chosen: Mapping[str, str], sheet: str | None) -> Table:
    tables = [table for table in prompt_sheets(name, content, ROLES, chosen, sheet) if table.rows]
    for table in tables:
        table.cast([replace(role, required=False) for role in ROLES], chosen)
    if not tables:
        raise InputError(f"{name} has no sheet '{sheet}'." if sheet else f"{name} holds no prompts.")
    return next((table for table in tables if {"prompt", "turns"} & table.roles.keys()), tables[0])


class Rows:
    """Reads one table's prompts. `taken` are the places of columns that hold answers, and so are no variables."""

    def __init__(self, table: Table, template: str, taken: Sequence[int] = ()) -> None:
        self._table, self._template, self._not_run = table, template, Counter[str]()
        others = {place: table.columns[place] for place in table.others if place not in taken}
        self._assertions = [n for n, name in others.items() if ASSERTION.fullmatch(name.removesuffix(" (check)"))]
        numbered = {int(found[1]): n for n, name in others.items() if (found := LATER_TURN.fullmatch(key_of(name)))}
        self._later = [numbered[turn] for turn in sorted(numbered)] if "prompt" in table.roles else []
        lettered = "prompt" in table.roles and "expected" in table.roles and not template.strip()
        self._options = _option_columns(others) if lettered else []
        self._options = [table.roles["choices"]] if "choices" in table.roles else self._options
        # Alpaca's layout splits a prompt into an instruction, and the input that it is about.
        is_input = "prompt" in table.roles and key_of(table.columns[table.roles["prompt"]]) == "input"
        self._lead = [n for n, name in others.items() if is_input and key_of(name) == "instruction"]
        used = self._assertions + self._later + self._options + self._lead
        self._variables = {name.removeprefix("Var: "): n for n, name in others.items() if n not in used}
        self._sendable = [name for name in self._variables if not re.match(r"__|metadata\.|Unnamed: ", name)]
        self._named = {name: place for place, name in enumerate(table.columns)} | self._variables
        if unknown := [name for name in PLACEHOLDER.findall(template) if name not in self._named]:
            known = ", ".join(self._named)[:200]
            raise InputError(f"The template names '{unknown[0][:40]}', and {table.title} has: {known}.")
        if template.strip() and not PLACEHOLDER.search(template):
            raise InputError(
                "The template names no column, so every prompt would be the same. Write one as {{column}}."
            )
        self._given = bool({"prompt", "turns"} & table.roles.keys())
        if not (self._given or self._sendable or template.strip()):
            known = ", ".join(table.columns)[:120]
            raise InputError(f"{table.title} needs a header row with 'prompt'. It has: {known}")
        questions = [
            (target, options)
            for cells in (table.rows if "expected" in table.roles else [])
            if (options := _options_of(cells, self._options))
            for target in self._expected(shown(cells[table.roles["expected"]]), 1)
        ]
        self._reading = _reading_of(table, questions)

    def notes(self, *, sent: bool) -> list[str]:
        lines, names = [], ", ".join(self._sendable)[:200]
        if self._not_run:
            kinds = ", ".join(f"{kind} ({count:,})" for kind, count in self._not_run.items())
            lines.append(f"Left out, since Steerboard has no such check and runs no code from files: {kinds[:300]}.")
        expected = self._table.column("expected") if "expected" in self._table.roles else []
        if gaps := sum(cell.strip() in NO_EXPECTED for cell in expected):
            lines.append(f"An expected answer of NA counts as none, and {gaps:,} of the rows have that.")
        if sent and self._sendable and not self._template.strip():
            unsent = f"These columns are not sent to the models: {names}. A template can put them into the prompt."
            joined = f"There is no prompt column or template, so a prompt is made of these columns: {names}."
            lines.append(unsent if self._given else joined)
        return lines

    def row(self, number: int) -> Row:
        cells, table = [shown(cell) for cell in self._table.rows[number]], self._table
        own = dict.fromkeys((role.name for role in ROLES), "") | {role: cells[n] for role, n in table.roles.items()}
        variables = {name: cells[place] for name, place in self._variables.items()}
        place = table.roles.get("turns" if own["turns"].strip() else "prompt", table.roles.get("turns", 0))
        with self._faults(number, place):
            context, turns = self._conversation(cells, place)
            turns[0] = variables.get("__prefix", "") + turns[0] + variables.get("__suffix", "")
            for turn in turns:
                check_prompt(turn)
        expected, checks = self._expected(own["expected"], len(turns)), list[Check]()
        if options := _options_of(cells, self._options):
            with self._faults(number, self._options[0]):
                turns[-1], checks = _with_options(turns[-1], options, expected, self._reading)
                expected = []
        elif expected and (value := table.rows[number][table.roles["expected"]]) != own["expected"]:
            expected += [] if matching.equal(value, own["expected"]) else [str(value)]  # The cell shows it rounded.
        if own["checks"].strip():
            with self._faults(number, table.roles["checks"]):
                for each in json.loads(own["checks"]) if own["checks"].lstrip().startswith("[") else [own["checks"]]:
                    checks += checks_in(each, typed=True) if isinstance(each, str) else [Check.model_validate(each)]
        for column in (column for column in self._assertions if cells[column].strip()):
            with self._faults(number, column):
                checks += checks_in(cells[column])
        with self._faults(number, place):
            category = " ".join((own["category"] or _category_in(own["metadata"])).split())
            return Row(
                id=own["id"][:500],
                turns=turns,
                context=context,
                category=category,
                expected=expected,
                checks=checks,
                variables=variables,
            )

    def _conversation(self, cells: list[str], place: int) -> tuple[list[Message], list[str]]:
        later = [cells[column] for column in self._later if cells[column].strip()]
        if self._template.strip():  # In one pass, so that braces in a cell stay text.
            return [], [PLACEHOLDER.sub(lambda found: cells[self._named[found[1]]], self._template), *later]
        if not self._given:
            texts = {name: cells[self._variables[name]] for name in self._sendable}
            return [], ["\n".join(text if len(texts) == 1 else f"{name}: {text}" for name, text in texts.items())]
        parts = list_in(cells[place])
        if parts and all(isinstance(part, dict) and "role" in part for part in parts):
            *context, last = map(_message, parts)
            if last.role != "user":
                raise ValueError("a conversation must end with the user's turn.")
            return context, [last.content, *later]
        if parts and place == self._table.roles.get("turns"):
            turns = [part for part in parts if isinstance(part, str)]
            return [_message(part) for part in parts if isinstance(part, dict)], turns or [""]
        return [], ["\n\n".join(filter(str.strip, (cells[n] for n in (*self._lead, place)))), *later]

    def _expected(self, cell: str, turns: int) -> list[str]:
        if not (parts := list_in(cell)) or not all(isinstance(part, str) for part in parts):
            cell = re.split(r"\n#### (?=-?[\d.,]+\s*$)", cell)[-1]  # GSM8K's working comes before its answer.
            return [cell] if cell.strip() not in ("", "[]", *NO_EXPECTED) else []
        by_turn = key_of(self._table.columns[self._table.roles["expected"]]) == "reference" and turns > 1
        return [part for part in (parts[turns - 1 : turns] if by_turn else parts) if part.strip()]

    @contextmanager
    def _faults(self, row: int, column: int) -> Iterator[None]:
        try:
            yield
        except NotRunError as error:
            self._not_run[error.kind] += 1
        except ValidationError as error:
            raise self._table.fault(row, column, describe(error)) from None
        except (ValueError, RecursionError) as error:
            raise self._table.fault(row, column, str(error)) from None


def _message(part: Mapping[str, Any]) -> Message:
    if isinstance(content := part.get("content"), list):
        if not all(isinstance(each, dict) and isinstance(each.get("text"), str) for each in content):
            raise ValueError("a message may hold text only.")
        content = "\n".join(each["text"] for each in content)
    return Message.model_validate({"role": part.get("role"), "content": content})


def _category_in(metadata: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        return str(json.loads(metadata).get("category") or "")
    return ""


def _place_by_number(target: str, options: Options, first: int) -> int | None:
    numbers = [str(place + first) for place in range(len(options))]
    return numbers.index(number) if (number := target.strip().removesuffix(".0")) in numbers else None


def _option_columns(headers: Mapping[int, str]) -> list[int]:
    """The places of the columns that are headed A, B, C…, or option_a, option_b…"""
    keys = {key_of(header).removeprefix("option").removeprefix("choice"): place for place, header in headers.items()}
    count = next((count for count, letter in enumerate(LETTERS.lower()) if letter not in keys), len(LETTERS))
    return [keys[letter] for letter in LETTERS.lower()[:count]] if count > 1 else []


def _options_of(cells: Sequence[str], places: Sequence[int]) -> list[str]:
    """A row's options, from one column for each or from a single column that lists them."""
    if len(places) > 1:
        return [shown(cells[place]).strip() for place in places if cells[place].strip()]
    cell = cells[places[0]].strip() if places else ""
    return [str(option).strip() for option in list_in(cell) or cell.split(",")] if cell not in ("", "[]") else []


def _reading_of(table: Table, questions: Sequence[tuple[str, Options]]) -> Reading:
    """How the file's targets name options: by letter, number or text. It is refused if two ways fit and disagree."""
    if all(place_by_letter(*question) is not None for question in questions):
        return place_by_letter
    by_number = {f"its place from {first}": partial(_place_by_number, first=first) for first in (0, 1)}
    readings: dict[str, Reading] = {"the option's text": place_by_text, **by_number}
    places = {name: tuple(read(*question) for question in questions) for name, read in readings.items()}
    fitting = [name for name in readings if None not in places[name]]
    if len({places[name] for name in fitting}) > 1:
        raise InputError(
            f"{table.title} is ambiguous: a target such as '{questions[0][0][:40]}' could be {' or '.join(fitting)}. "
            "Give each target as its option's letter."
        )
    return readings[min(readings, key=lambda name: places[name].count(None))]


def _with_options(prompt: str, options: Options, targets: Sequence[str], read: Reading) -> tuple[str, list[Check]]:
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
