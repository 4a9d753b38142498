"""Two sides' preferences, from ranked lists, a grid, or a row for each rating. Row order never changes them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from steerboard.errors import InputError
from steerboard.files.numbers import is_number, read_numbers
from steerboard.files.tables import Role, Table, folded, key_of
from steerboard.methods.isorropia.rotations import NEVER, Ranks

MOST_PEOPLE = 5_000  # On one side of one market.
MOST_MARKETS = 1_000
CHOICE_HEADER = re.compile(r"choice|pref|pick|rank|option|first|second|third|^\W*\d+(st|nd|rd|th)?$", re.IGNORECASE)
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]

WHO = Role("who", "Who ranks", ("rater", "name", "person", "id"))
ROLES = (
    WHO,
    Role("whom", "Who is ranked (if each row is one rating)", ("ratee", "partner", "candidate")),
    Role("rank", "Rank (1 is best)", ("ranking",)),
    Role("score", "Score (higher is better)", ("rating", "like", "points")),
    Role("tie_break", "Second score, to break ties"),
    Role("side", "Side (if one file holds both)", ("rater_side", "role")),
    Role("market", "Market (each is paired apart)", ("event", "round", "cohort")),
)

Layout = Literal["automatic", "lists", "grid of ranks", "grid of scores"]
Unranked = Literal["come last", "are never paired"]


@dataclass(frozen=True)
class Market:
    name: str
    members: tuple[list[str], list[str]]  # In the order of their names.
    ranks: tuple[Ranks, Ranks]


@dataclass
class Markets:
    sides: tuple[str, str]
    markets: list[Market]
    notes: list[str] = field(default_factory=list)
    ties: int = 0  # How many people's lists hold a tie that only the names break.
    gaps: int = 0  # And how many leave someone out.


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


def read_markets(tables: Sequence[Table], layout: Layout, unranked: Unranked) -> Markets:
    for table in tables:
        _complete_roles(table)
    sides, by_market = _people(tables)
    found = Markets(sides, [])
    for name, both in sorted(by_market.items(), key=lambda item: _natural(item[0])):
        for label, side in zip(sides, both, strict=True):
            if not 0 < len(side) <= MOST_PEOPLE:
                where = f" in market {name}" if name else ""
                raise InputError(f"Side {label}{where} has {len(side):,} people, and needs 1 to {MOST_PEOPLE:,}.")
        a, b = (dict(sorted(side.items(), key=lambda item: _natural(item[0]))) for side in both)
        for own, other in ((a, b), (b, a)):
            _read_choices(own, other, layout, found.notes)
        members = [each.name for each in a.values()], [each.name for each in b.values()]
        found.markets.append(Market(name, members, (_ranks(a, b, unranked, found), _ranks(b, a, unranked, found))))
    found.notes = list(dict.fromkeys(found.notes))
    return found


def _natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """So that 2 comes before 10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else (0, part) for n, part in enumerate(parts)], name


def _complete_roles(table: Table) -> None:
    if "who" not in table.roles and table.others:
        table.roles["who"] = table.others[0]
    rated = table.roles.keys() & {"rank", "score"}
    if rated and "whom" not in table.roles and len(table.others) == 1:
        table.roles["whom"] = table.others[0]
    if "who" not in table.roles or ("whom" not in table.roles and (rated or not table.others)):
        raise InputError(f"{table.title} needs a column for who ranks, and one or more for whom they rank.")
    if "whom" in table.roles and len(rated) != 1:
        raise InputError(f"{table.title} has a row for each rating, so exactly one column must be its rank or score.")
    if rated and not any(map(is_number, table.column(role := rated.pop()))):
        raise InputError(f"{table.title}: the column '{table.columns[table.roles[role]]}' holds no numbers.")


def _people(tables: Sequence[Table]) -> tuple[tuple[str, str], dict[str, tuple[Side, Side]]]:
    if len(tables) == 2:
        labels = [table.stem for table in tables]
        if labels[0] == labels[1]:
            labels = ["A", "B"]
        if len({"market" in table.roles for table in tables}) > 1:
            raise InputError("Only one of the two files has a market column. Give it to both, or to neither.")
    elif "side" not in tables[0].roles:
        raise InputError(
            f"{tables[0].title} needs a column that says each person's side. Or give a file for each side."
        )
    else:
        labels = sorted({folded(cell): cell.strip() for cell in sorted(set(tables[0].column("side")))}.values())
        if len(labels := [label for label in labels if label]) != 2:
            raise InputError(f"{tables[0].title} must name two sides, and names {len(labels)}: {', '.join(labels[:6])}")

    plain, side_of = cache(folded), {folded(label): number for number, label in enumerate(labels)}
    by_market: dict[str, tuple[Side, Side]] = defaultdict(lambda: ({}, {}))
    for number, table in enumerate(tables):
        roles = table.roles
        needed = [roles[role] for role in ("who", "market", "side")[: 4 - len(tables)] if role in roles]
        for row, cells in enumerate(table.rows):
            for place in needed:
                if not plain(cells[place]):
                    raise table.fault(row, place, "it is blank.")
            market = by_market[plain(cells[roles["market"]]) if "market" in roles else ""]
            side, name = (
                market[number if len(tables) == 2 else side_of[plain(cells[roles["side"]])]],
                cells[roles["who"]],
            )
            if (opinion := side.get(plain(name))) is None:
                side[plain(name)] = Opinion(name.strip(), table, [row])
            elif "whom" in roles:
                opinion.rows.append(row)
            else:
                raise table.fault(row, roles["who"], f"{name} has a row already.")
    if len(by_market) > MOST_MARKETS:
        raise InputError(f"There are {len(by_market):,} markets, and the limit is {MOST_MARKETS:,}.")
    return (labels[0], labels[1]), by_market


def _read_choices(own: Side, other: Side, layout: Layout, notes: list[str]) -> None:
    opinions = list(own.values())
    rows = [row for opinion in opinions for row in opinion.rows]
    table = opinions[0].table.part(rows)
    if "whom" in table.roles:
        _read_ratings(table, opinions)
        return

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


def _ranks(own: Side, other: Side, unranked: Unranked, found: Markets) -> Ranks:
    places = {name: place for place, name in enumerate(other)}
    place_of = cache(lambda name: places.get(folded(name), -1))
    ranks = np.full((len(own), len(other)), NEVER, np.int32)
    for row, opinion in zip(ranks, own.values(), strict=True):
        chosen = np.array([*map(place_of, opinion.choices)], dtype=int)
        if len(chosen) and (chosen.min() < 0 or np.bincount(chosen).max() > 1):
            raise next(_faults(opinion, chosen))
        listed = len(chosen)
        if opinion.order is not None:
            sorting = np.lexsort((chosen, *opinion.order.T[::-1]))
            order, listed = opinion.order[sorting], int(np.isfinite(opinion.order[:, 0]).sum())
            chosen = chosen[sorting][: None if unranked == "come last" else listed]
            found.ties += bool((order[1:listed] == order[: max(0, listed - 1)]).all(axis=1).any())
        found.gaps += listed < len(other)
        row[chosen] = np.arange(1, len(chosen) + 1)
        if unranked == "come last":
            row[row == NEVER] = np.arange(len(chosen) + 1, len(other) + 1)
    return ranks


def _faults(opinion: Opinion, chosen: np.ndarray) -> Iterator[InputError]:
    for choice, (name, place) in enumerate(zip(opinion.choices, chosen, strict=True)):
        if place < 0:
            problem = f"nobody on the other side is called '{name.strip()[:60]}'. Mend the name, or give them a row."
            yield opinion.table.fault(*opinion.cells(choice), problem)
        elif place in chosen[:choice]:
            yield opinion.table.fault(*opinion.cells(choice), f"{opinion.name} ranks {name.strip()} twice.")
