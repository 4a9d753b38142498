"""Reads each person's choices from ranked lists, from a grid, or from a row for each rating."""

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
class Ranking:
    """One person's choices. `order` holds their sort keys, lower first. It is None if they are already in order."""

    name: str
    table: Table
    rows: list[int]
    choices: Sequence[str] = ()
    cells: Callable[[int], tuple[int, int]] = lambda choice: (0, 0)  # A choice's row and column, for errors.
    order: np.ndarray | None = None


Side = dict[str, Ranking]


def read_choices(own: Side, other: Side, layout: Layout, notes: list[str]) -> None:
    """Fill in the choices of everyone on one side, from whichever layout their table has."""
    rankings = list(own.values())
    rows = [row for ranking in rankings for row in ranking.rows]
    table = rankings[0].table.part(rows)
    if "whom" in table.roles:
        _read_ratings(table, rankings)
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
        _read_grid(table, used, rankings, layout)
    else:
        used = [place for place in others if place in listing or CHOICE_HEADER.search(table.columns[place])]
        _read_lists(table, _in_stated_order(table, used), rankings, other)
    if not used:
        raise InputError(f"No column of {table.title} names people on the other side, in its header or in its cells.")
    if unused := [table.columns[n] for n in sorted({*table.others} - {*used}) if any(row[n] for row in table.rows)]:
        notes.append(f"Left out of {table.title}, as they hold no choices: {', '.join(unused[:12])}.")


def _in_stated_order(table: Table, places: list[int]) -> list[int]:
    """Sort columns by the numbers in their headers, such as "choice 2" or "Second", if every header has one."""

    def number(place: int) -> int:
        words = re.findall(r"[0-9]{1,9}|[a-z]+", folded(table.columns[place]))
        for word in reversed(words):
            if word.isdigit() or word in ORDINALS:
                return int(word) if word.isdigit() else ORDINALS.index(word) + 1
        return -1

    numbers = {number(place): place for place in places}
    return [numbers[each] for each in sorted(numbers)] if len(numbers) == len(places) and -1 not in numbers else places


def _lists_people(table: Table, place: int, other: Side) -> bool:
    cells = [cell for row in table.rows[:50] for cell in _split_choices(row[place], other)]
    return 2 * sum(folded(cell) in other for cell in cells) > len(cells)


def _split_choices(cell: str, other: Side) -> list[str]:
    """Split a cell into choices. It may hold one name, a JSON list, or names with a separator."""
    if folded(cell) in other:
        return [cell]
    with suppress(ValueError, TypeError, RecursionError):
        if cell.lstrip().startswith("["):
            return [str(choice) for choice in json.loads(cell)]
    mark = next((mark for mark in ";|>\n," if mark in cell), ",")
    return [part for part in cell.split(mark) if part.strip()]


def _read_lists(table: Table, places: list[int], rankings: list[Ranking], other: Side) -> None:
    split = cache(lambda cell: _split_choices(cell, other))
    for ranking, cells in zip(rankings, table.rows, strict=True):
        ranking.choices = [choice for place in places for choice in split(cells[place])]

        def cell_of(choice: int, row: int = ranking.rows[0], cells: list[str] = cells) -> tuple[int, int]:
            return row, [place for place in places for _ in split(cells[place])][choice]

        ranking.cells = cell_of


def _read_grid(table: Table, places: list[int], rankings: list[Ranking], layout: Layout) -> None:
    numbers = read_numbers(table, places)
    if layout == "automatic" and not all(map(_are_ranks, numbers)):
        raise InputError(f"The numbers in {table.title} could be ranks or scores. Choose its layout in the settings.")
    for ranking, row in zip(rankings, -numbers if layout == "grid of scores" else numbers, strict=True):
        given = np.flatnonzero(~np.isnan(row))
        ranking.choices, ranking.order = [table.columns[places[n]] for n in given], row[given, None]
        ranking.cells = lambda choice, row=ranking.rows[0], given=given: (row, places[given[choice]])  # type: ignore[misc]


def _are_ranks(row: np.ndarray) -> bool:
    """Whether a row's numbers are ranks, which count up from 1 as 1 2 2 3 and 1 2 2 4 do."""
    given = np.sort(row[~np.isnan(row)])
    return bool(np.all((given >= 1) & (given <= np.arange(1, len(given) + 1)) & (given % 1 == 0)))


def _read_ratings(table: Table, rankings: list[Ranking]) -> None:
    signs = {role: sign for role, sign in (("rank", 1), ("score", -1), ("tie_break", -1)) if role in table.roles}
    order = read_numbers(table, [table.roles[role] for role in signs]) * list(signs.values())
    order[np.isnan(order)] = np.inf
    whom, first = table.column("whom"), 0
    for ranking in rankings:
        given = [row for row in range(first, first + len(ranking.rows)) if whom[row].strip()]
        ranking.choices, ranking.order = [whom[row] for row in given], order[given]
        rows = [ranking.rows[row - first] for row in given]
        ranking.cells = lambda choice, rows=rows: (rows[choice], table.roles["whom"])  # type: ignore[misc]
        first += len(ranking.rows)
