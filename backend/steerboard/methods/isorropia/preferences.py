"""Reads tables of preferences as markets, with the rules for ties and gaps. The order of rows never matters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.dates import is_date
from steerboard.files.numbers import is_number
from steerboard.files.tables import Role, Table, folded
from steerboard.methods.isorropia.layouts import CHOICE_HEADER, WHO, Layout, Ranking, Side, read_choices
from steerboard.methods.isorropia.rotations import NEVER, Ranks

MOST_PEOPLE = 5_000  # On one side of one market.
MOST_MARKETS = 1_000
SAMPLED_ROWS = 200
FORM_FIELD = re.compile(r"time|date|e-?mail", re.IGNORECASE)
ROLES = (
    WHO,
    Role("whom", "Who is ranked (if each row is one rating)", ("ratee", "partner", "candidate")),
    Role("rank", "Rank (1 is best)", ("ranking",)),
    Role("score", "Score (higher is better)", ("rating", "like", "points")),
    Role("tie_break", "Second score, to break ties"),
    Role("side", "Side (if one file holds both)", ("rater_side", "role")),
    Role("market", "Market (each is paired apart)", ("event", "round", "cohort")),
)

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
    gaps: int = 0  # How many people's lists leave someone out.


def read_markets(tables: Sequence[Table], layout: Layout, unranked: Unranked) -> Markets:
    for table in tables:
        _find_names(table, tables)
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
            read_choices(own, other, layout, found.notes)
        members = [each.name for each in a.values()], [each.name for each in b.values()]
        found.markets.append(Market(name, members, (_ranks(a, b, unranked, found), _ranks(b, a, unranked, found))))
    found.notes = list(dict.fromkeys(found.notes))
    return found


def _natural(name: str) -> tuple[list[tuple[int, str]], str]:
    """A natural sort key, by which 2 comes before 10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part.lstrip("0")), part.lstrip("0")) if n % 2 else (0, part) for n, part in enumerate(parts)], name


def _find_names(table: Table, tables: Sequence[Table]) -> None:
    """Find who ranks in a form's export, which begins with times and emails: it is the column that others rank."""
    others = [each for each in tables if each is not table] or [table]

    def is_ranked(place: int) -> bool:
        own = {folded(row[place]) for row in table.rows[:SAMPLED_ROWS]}
        cells = {
            cell
            for other in others
            for row in (other.columns, *other.rows[:SAMPLED_ROWS])
            for column, cell in enumerate(row)
            if other.columns[column] != table.columns[place]  # Two exports of one form can share their times.
        }
        named = {folded(part) for cell in cells for part in (cell, *re.split(r'[;|>\n,"\[\]]', cell))} - {""}
        return 2 * len(own & named) > len(own)

    def is_form_field(place: int) -> bool:
        cell = table.rows[0][place]
        return bool(FORM_FIELD.search(table.columns[place])) or "@" in cell or (is_date(cell) and not is_number(cell))

    places = [*([table.roles["who"]] if "who" in table.roles else []), *table.others]
    if not any(is_form_field(place) for place in places):
        return
    # Some forms also number their responses, and numbers turn up everywhere.
    places.sort(key=lambda place: all(is_number(row[place]) for row in table.rows))
    unlike_choices = [place for place in places if not CHOICE_HEADER.search(table.columns[place])]
    named = next((place for place in unlike_choices if is_ranked(place)), None)
    if named is None and "who" not in table.roles:
        named = next((place for place in places if not is_form_field(place)), None)
    if named is not None:
        table.roles["who"] = named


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
            side = market[number if len(tables) == 2 else side_of[plain(cells[roles["side"]])]]
            name = cells[roles["who"]]
            if (ranking := side.get(plain(name))) is None:
                side[plain(name)] = Ranking(name.strip(), table, [row])
            elif "whom" in roles:
                ranking.rows.append(row)
            else:
                raise table.fault(row, roles["who"], f"{name} has a row already.")
    if len(by_market) > MOST_MARKETS:
        raise InputError(f"There are {len(by_market):,} markets, and the limit is {MOST_MARKETS:,}.")
    return (labels[0], labels[1]), by_market


def _ranks(own: Side, other: Side, unranked: Unranked, found: Markets) -> Ranks:
    places = {name: place for place, name in enumerate(other)}
    place_of = cache(lambda name: places.get(folded(name), -1))
    ranks = np.full((len(own), len(other)), NEVER, np.int32)
    for row, ranking in zip(ranks, own.values(), strict=True):
        chosen = np.array([*map(place_of, ranking.choices)], dtype=int)
        if len(chosen) and (chosen.min() < 0 or np.bincount(chosen).max() > 1):
            raise next(_faults(ranking, chosen))
        listed = len(chosen)
        if ranking.order is not None:
            sorting = np.lexsort((chosen, *ranking.order.T[::-1]))
            order, listed = ranking.order[sorting], int(np.isfinite(ranking.order[:, 0]).sum())
            chosen = chosen[sorting][: None if unranked == "come last" else listed]
            found.ties += bool((order[1:listed] == order[: max(0, listed - 1)]).all(axis=1).any())
        found.gaps += listed < len(other)
        row[chosen] = np.arange(1, len(chosen) + 1)
        if unranked == "come last":
            row[row == NEVER] = np.arange(len(chosen) + 1, len(other) + 1)
    return ranks


def _faults(ranking: Ranking, chosen: np.ndarray) -> Iterator[InputError]:
    for choice, (name, place) in enumerate(zip(ranking.choices, chosen, strict=True)):
        if place < 0:
            problem = f"nobody on the other side is called '{name.strip()[:60]}'. Mend the name, or give them a row."
            yield ranking.table.fault(*ranking.cells(choice), problem)
        elif place in chosen[:choice]:
            yield ranking.table.fault(*ranking.cells(choice), f"{ranking.name} ranks {name.strip()} twice.")
