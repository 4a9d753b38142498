"""Each person's choices, from ranked lists, a grid, or a row for each rating."""

import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.numbers import is_number, read_numbers
from steerboard.files.tables import Role, Table, folded, key_of

CHOICE_HEADER = re.compile(r"choice|pref|pick|rank|option|first|second|third|^\W*\d+(st|nd|rd|th)?$", re.IGNORECASE)
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]

WHO = Role("who", "Who ranks", ("rater", "name", "person", "id"))

Layout = Literal["automatic", "lists", "grid of ranks", "grid of scores"]


@dataclass
class Opinion:
    """One person's. `order` sorts the choices, lower first; with none, they are in order already."""

    name: str
    table: Table
    rows: list[int]
    choices: Sequence[str] = ()
    cells: Callable[[int], tuple[int, int]] = lambda choice: (0, 0)  # The row and column that a choice stands in.
    order: np.ndarray | None = None


Side = dict[str, Opinion]


def read_choices(own: Side, other: Side, layout: Layout, notes: list[str]) -> None:
    """Fills in one side's opinions."""
    opinions = list(own.values())
    rows = [row for opinion in opinions for row in opinion.rows]
    table = opinions[0].table.part(rows)
    if "whom" in table.roles:
        _read_ratings(table, opinions)
        return

    # A form's grid heads each column with its question, and then a name in brackets.
    bracketed = [re.fullmatch(r".*\[(.+)\]", column) for column in table.columns]
    table.columns = [
        found[1] if found and folded(found[1]) in other else column
        for found, column in zip(bracketed, table.columns, strict=True)
    ]
    others = [place for place in table.others if key_of(table.columns[place]) not in WHO.aliases]
    named = [place for place in others if folded(table.columns[place]) in other]
    listing = [place for place in others if _lists_people(table, place, other)]
    gridded = any(is_number(row[place]) for row in table.rows for place in named)
    if layout == "automatic" and gridded and listing and set(named) & set(listing):
        raise InputError(
            f"{table.title} could be lists of numbered people, or a grid. Choose its layout in the settings."
        )
    if gridded and layout != "lists":
        # A column of numbers under an unknown name is more likely a misspelling than a remark.
        used = [place for place in others if place in named or any(is_number(row[place]) for row in table.rows)]
        _read_grid(table, used, opinions, layout)
    else:
        used = [place for place in others if place in listing or CHOICE_HEADER.search(table.columns[place])]
        _read_lists(table, _in_stated_order(table, used), opinions, other)
    if not used:
        raise InputError(f"No column of {table.title} names people on the other side, in its header or in its cells.")
    if unused := [table.columns[n] for n in sorted({*table.others} - {*used}) if any(row[n] for row in table.rows)]:
        notes.append(f"Left out of {table.title}, as they hold no choices: {', '.join(unused[:12])}.")


def _in_stated_order(table: Table, places: list[int]) -> list[int]:
    """By the numbers in their headers, if each has one, as "choice 2" and "Second" do. Otherwise as they stand."""

    def number(place: int) -> int:
        words = re.findall(r"[0-9]{1,9}|[a-z]+", folded(table.columns[place]))
        stated = [
            int(word) if word.isdigit() else ORDINALS.index(word) + 1
            for word in words
            if word.isdigit() or word in ORDINALS
        ]
        return stated[-1] if stated else -1

    numbers = {number(place): place for place in places}
    return [numbers[each] for each in sorted(numbers)] if len(numbers) == len(places) and -1 not in numbers else places


def _lists_people(table: Table, place: int, other: Side) -> bool:
    cells = [cell for row in table.rows[:50] for cell in _parted(row[place], other)]
    return 2 * sum(folded(cell) in other for cell in cells) > len(cells)


def _parted(cell: str, other: Side) -> list[str]:
    """A cell holds one choice, or a whole list."""
    if folded(cell) in other:
        return [cell]
    with suppress(ValueError, TypeError, RecursionError):
        if cell.lstrip().startswith("["):
            return [str(choice) for choice in json.loads(cell)]
    mark = next((mark for mark in ";|>\n," if mark in cell), ",")
    return [part for part in cell.split(mark) if part.strip()]


def _read_lists(table: Table, places: list[int], opinions: list[Opinion], other: Side) -> None:
    parted = cache(lambda cell: _parted(cell, other))
    for opinion, cells in zip(opinions, table.rows, strict=True):
        opinion.choices = [choice for place in places for choice in parted(cells[place])]

        def cell_of(choice: int, row: int = opinion.rows[0], cells: list[str] = cells) -> tuple[int, int]:
            return row, [place for place in places for _ in parted(cells[place])][choice]

        opinion.cells = cell_of


def _read_grid(table: Table, places: list[int], opinions: list[Opinion], layout: Layout) -> None:
    numbers = read_numbers(table, places)
    if layout == "automatic" and not all(map(_are_ranks, numbers)):
        raise InputError(f"The numbers in {table.title} could be ranks or scores. Choose its layout in the settings.")
    for opinion, row in zip(opinions, -numbers if layout == "grid of scores" else numbers, strict=True):
        given = np.flatnonzero(~np.isnan(row))
        opinion.choices, opinion.order = [table.columns[places[n]] for n in given], row[given, None]
        opinion.cells = lambda choice, row=opinion.rows[0], given=given: (row, places[given[choice]])  # type: ignore[misc]


def _are_ranks(row: np.ndarray) -> bool:
    """Whether they count up from 1, as 1 2 2 3 and 1 2 2 4 do."""
    given = np.sort(row[~np.isnan(row)])
    return bool(np.all((given >= 1) & (given <= np.arange(1, len(given) + 1)) & (given % 1 == 0)))


def _read_ratings(table: Table, opinions: list[Opinion]) -> None:
    signs = {role: sign for role, sign in (("rank", 1), ("score", -1), ("tie_break", -1)) if role in table.roles}
    order = read_numbers(table, [table.roles[role] for role in signs]) * list(signs.values())
    order[np.isnan(order)] = np.inf
    whom, first = table.column("whom"), 0
    for opinion in opinions:
        given = [row for row in range(first, first + len(opinion.rows)) if whom[row].strip()]
        opinion.choices, opinion.order = [whom[row] for row in given], order[given]
        rows = [opinion.rows[row - first] for row in given]
        opinion.cells = lambda choice, rows=rows: (rows[choice], table.roles["whom"])  # type: ignore[misc]
        first += len(opinion.rows)
