"""Prompts in a table, with their variables, turns, expected answers and checks."""

import json
import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from steerboard.compare.evaluate.assertions import NotRunError, checks_in
from steerboard.compare.evaluate.checks import Check
from steerboard.compare.evaluate.request import Row
from steerboard.errors import InputError, describe
from steerboard.files.tables import Role, Table, key_of, sheets
from steerboard.files.text import as_text, suffix, unpacked
from steerboard.files.vote_layouts import listed, table_of
from steerboard.serving.protocol import Message, check_prompt

ROLES = (
    Role("prompt", "Prompt", ("input", "question", "instruction", "query", "turn_1"), required=True),
    Role("turns", aliases=("messages",), offered=False),
    Role("id", "Id", ("question_id", "__description")),
    Role("category", "Category", ("metadata.category", "metadata.subject")),
    Role("expected", "Expected answer", ("target", "reference", "expected_answer", "expected_output", "ideal")),
    Role("model", "Model, for answers", ("method", "llm")),
    Role("answer", "Answer", ("response", "output")),
    *(Role(name, offered=False) for name in ("choices", "checks", "metadata")),
)
ASSERTION = re.compile(r"__expected\d*", re.IGNORECASE)
LATER_TURN = re.compile(r"(?:turn|prompt)(\d{1,2})")
PLACEHOLDER = re.compile(r"\{\{\s*([^{}]+?)\s*\}\}")
CHOSE = r"\A\W*(?i:(?:the\s+)?(?:correct\s+)?answer(?:\s+is)?\W*)?{}(?:[).:,*]|[ \t]*(?:\n|\Z))"


def prompt_sheets(
    name: str, content: bytes, roles: Sequence[Role], chosen: Mapping[str, str], only: str | None = None
) -> Iterator[Table]:
    """As `tables.sheets`, and also a text file of one prompt a line, and an evaluation's own JSON export."""
    if suffix(name) == ".txt" and "\t" not in (text := as_text(name, unpacked(name, content))).partition("\n")[0]:
        lines = {
            number: line.strip() for number, line in enumerate(re.split(r"\r\n?|\n", text), start=1) if line.strip()
        }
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
        others = [place for place in table.others if place not in taken]
        self._assertions = [
            place for place in others if ASSERTION.fullmatch(table.columns[place].removesuffix(" (check)"))
        ]
        numbered = {
            int(found[1]): place for place in others if (found := LATER_TURN.fullmatch(key_of(table.columns[place])))
        }
        self._later = [numbered[turn] for turn in sorted(numbered)] if "prompt" in table.roles else []
        self._variables = {
            re.sub(r"^Var: ", "", table.columns[place]): place
            for place in others
            if place not in self._assertions + self._later
        }
        self._sendable = [name for name in self._variables if not re.match(r"__|metadata\.|Unnamed: ", name)]
        self._named = {name: place for place, name in enumerate(table.columns)} | self._variables
        if unknown := [name for name in PLACEHOLDER.findall(template) if name not in self._named]:
            raise InputError(
                f"The template names '{unknown[0][:40]}', and {table.title} has: {', '.join(self._named)[:200]}."
            )
        if template.strip() and not PLACEHOLDER.search(template):
            raise InputError(
                "The template names no column, so every prompt would be the same. Write one as {{column}}."
            )
        self._given = bool({"prompt", "turns"} & table.roles.keys())
        if not (self._given or self._sendable or template.strip()):
            raise InputError(
                f"{table.title} needs a header row with 'prompt'. It has: {', '.join(table.columns)[:120]}"
            )

    def notes(self, *, sent: bool) -> list[str]:
        lines, names = [], ", ".join(self._sendable)[:200]
        if self._not_run:
            kinds = ", ".join(f"{kind} ({count:,})" for kind, count in self._not_run.items())
            lines.append(f"Left out, since Steerboard has no such check and runs no code from files: {kinds[:300]}.")
        if sent and self._sendable and not self._template.strip():
            if self._given:
                lines.append(
                    f"These columns are not sent to the models: {names}. A template can put them into the prompt."
                )
            else:
                lines.append(f"There is no prompt column or template, so a prompt is made of these columns: {names}.")
        return lines

    def row(self, number: int) -> Row:
        cells, table = self._table.rows[number], self._table
        own = dict.fromkeys((role.name for role in ROLES), "") | {role: cells[n] for role, n in table.roles.items()}
        variables = {name: cells[place] for name, place in self._variables.items()}
        place = table.roles.get("turns" if own["turns"].strip() else "prompt", table.roles.get("turns", 0))
        with self._faults(number, place):
            context, turns = self._conversation(cells, place)
            turns[0] = variables.get("__prefix", "") + turns[0] + variables.get("__suffix", "")
            for turn in turns:
                check_prompt(turn)
        expected, checks = self._expected(own["expected"], len(turns)), list[Check]()
        if own["choices"].strip():
            with self._faults(number, table.roles["choices"]):
                turns[-1], checks = _with_choices(turns[-1], own["choices"], expected)
                expected = []
        if own["checks"].strip():
            with self._faults(number, table.roles["checks"]):
                written = own["checks"].lstrip().startswith("[")
                checks += (
                    [*map(Check.model_validate, json.loads(own["checks"]))]
                    if written
                    else checks_in(own["checks"], typed=True)
                )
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
        parts = _list_in(cells[place])
        if parts and all(isinstance(part, dict) and "role" in part for part in parts):
            *context, last = map(_message, parts)
            if last.role != "user":
                raise ValueError("a conversation must end with the user's turn.")
            return context, [last.content, *later]
        if parts and place == self._table.roles.get("turns"):
            return [_message(part) for part in parts if isinstance(part, dict)], [
                part for part in parts if isinstance(part, str)
            ] or [""]
        return [], [cells[place], *later]

    def _expected(self, cell: str, turns: int) -> list[str]:
        if not (parts := _list_in(cell)) or not all(isinstance(part, str) for part in parts):
            return [cell] if cell.strip() not in ("", "[]") else []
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


def _list_in(cell: str) -> list[Any]:
    if cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            return list(json.loads(cell))
    return []


def _message(part: Mapping[str, Any]) -> Message:
    if isinstance(content := part.get("content"), list):
        if not all(isinstance(each, dict) and isinstance(each.get("text"), str) for each in content):
            raise ValueError("a message may hold text only.")
        content = "\n".join(each["text"] for each in content)
    return Message.model_validate({"role": part.get("role"), "content": content})


def _with_choices(prompt: str, cell: str, expected: list[str]) -> tuple[str, list[Check]]:
    """Inspect's multiple choice, whose target is a letter."""
    options = [str(each) for each in _list_in(cell)] or listed(cell)[0].split(",")
    if len(options) > len(string.ascii_uppercase):
        raise ValueError(f"there are more than {len(string.ascii_uppercase)} choices.")
    lettered = dict(zip(string.ascii_uppercase, map(str.strip, options), strict=False))
    by_text = {text: letter for letter, text in lettered.items()}
    right = [
        each.strip().upper() if each.strip().upper() in lettered else by_text.get(each.strip()) for each in expected
    ]
    if None in right:
        raise ValueError(
            f"the target '{expected[right.index(None)][:40]}' is none of these choices, nor a letter of one."
        )
    lines = [
        prompt,
        "",
        *(f"{letter}) {text}" for letter, text in lettered.items()),
        "",
        "Answer with the letter alone.",
    ]
    checks = (
        [
            Check(
                kind="pattern",
                values=[CHOSE.format(letter) for letter in right],
                title=f"Chooses {' or '.join(map(str, right))}",
            )
        ]
        if right
        else []
    )
    return "\n".join(lines), checks


def _category_in(metadata: str) -> str:
    with suppress(ValueError, AttributeError, RecursionError):
        return str(json.loads(metadata).get("category") or "")
    return ""
