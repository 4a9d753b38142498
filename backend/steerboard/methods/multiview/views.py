"""Reads several views of the same rows: a table for each view, or one table whose columns fall into groups."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.files.features import counts_rows, without_total
from steerboard.files.numbers import is_number, labels_in, read_numbers
from steerboard.files.tables import Role, Table, folded, key_of
from steerboard.votes.roles import tidy_id

MOST_VIEWS = 12
SHARED_IDS = 0.8  # The share of a column's cells that the tables must have in common for it to be their id.
LARGEST_VALUE = 1e100  # Beyond this, a variance overflows.
ID_HEADER = re.compile(r"(?i:[\W_](?:id|key|uuid)|^id[\W_].*)$|[a-z]I[dD]$")
ROLES = (
    Role("id", "Row id", ("row_id", "row", "sample_id", "sample", "index")),
    Role("label", "Label", ("labels", "class", "target")),
)

Features = NDArray[np.float64]


@dataclass(frozen=True)
class View:
    name: str
    columns: list[str]
    values: Features


@dataclass(frozen=True)
class Rows:
    ids: list[str]
    labels: list[str]  # Blank for a row that is to be predicted.
    views: list[View]
    notes: list[str]


def read_rows(tables: Sequence[Table], groups: str, wanted: Sequence[str] = ()) -> Rows:
    """`wanted` names columns that must be read as features, whatever they look like."""
    notes: list[str] = []
    tables = _aligned(_with_ids([without_total(table, notes) for table in tables], wanted, notes))
    if len(tables) > 1 and "id" not in tables[0].roles:
        notes.append("The tables have no id column, so their rows were matched by their order.")
    views = [view for table in tables if (view := _view(table, {*map(key_of, wanted)}, notes)).columns]
    if not views:
        raise InputError("No column holds numbers to learn from.")
    if len({view.name for view in views}) < len(views):
        raise InputError("Two of the tables have the same name. Rename one, since each view is named after its table.")
    first = tables[0]
    ids = [f"row {number}" for number in first.row_numbers]
    if "id" in first.roles:
        ids = [cell.strip() for cell in first.column("id")]
    if not wanted and (groups.strip() or len(views) == 1):
        views = _grouped(views, groups, notes)
    return Rows(ids, _labels(tables), views, notes)


def _with_ids(tables: Sequence[Table], wanted: Sequence[str], notes: list[str]) -> Sequence[Table]:
    """Find an id column: one that every table has, and that is named like an id or holds the same unique cells."""
    if all("id" in table.roles for table in tables):
        return tables
    columns = [
        {key_of(table.columns[n]): n for n in (*table.others, table.roles.get("id")) if n is not None}
        for table in tables
    ]

    def evidence(key: str) -> tuple[bool, bool]:
        cells = [[_id(row[places[key]]) for row in table.rows] for table, places in zip(tables, columns, strict=True)]
        same = len(tables) > 1 and all(
            len(set(each)) == len(each) and len(set(each) & set(cells[0])) >= SHARED_IDS * len(each) for each in cells
        )
        is_usable = len(tables) > 1 or len(set(cells[0])) == len(cells[0])
        named = is_usable and bool(ID_HEADER.search(tables[0].columns[columns[0][key]]))
        only_counts = counts_rows(tables[0], columns[0][key]) and all(each == cells[0] for each in cells)
        return named and same, named or (same and not only_counts)

    shared = [key for key in columns[0] if all(key in places for places in columns) and key not in map(key_of, wanted)]
    if not shared or not any(evidence(best := max(shared, key=evidence))):
        return tables
    if len(tables) > 1:
        notes.append(f"Rows were matched by the column '{tables[0].columns[columns[0][best]]}', which every table has.")
    return [
        replace(table, roles=table.roles | {"id": places[best]}) for table, places in zip(tables, columns, strict=True)
    ]


def _aligned(tables: Sequence[Table]) -> list[Table]:
    """Put every table's rows in the order of the first table's, matching them by id if there is one."""
    first = tables[0]
    if lacking := [table for table in tables if "id" not in table.roles]:
        if len(lacking) < len(tables):
            raise InputError(
                f"{lacking[0].title} has no id column, and another table has. Give one to all, or to none."
            )
        if other := next((table for table in tables if len(table.rows) != len(first.rows)), None):
            raise InputError(
                f"{other.title} has {len(other.rows):,} rows, and {first.title} has {len(first.rows):,}. "
                "Every row needs every view."
            )
        return list(tables)

    # Ids match in any letter case, unless the first table tells two of them apart by that alone.
    loose = len(set(map(_id, first.column("id")))) == len(first.rows)
    places = [_places(table, _id if loose else str.strip) for table in tables]
    for table, rows in zip(tables[1:], places[1:], strict=True):
        for has, its_places, lacks, lacks_places in ((first, places[0], table, rows), (table, rows, first, places[0])):
            if (lone := next((name for name in its_places if name not in lacks_places), None)) is not None:
                name = has.column("id")[its_places[lone]].strip()
                problem = f"{lacks.title} has no row '{name[:60]}'. Every row needs every view."
                raise has.fault(its_places[lone], has.roles["id"], problem)
    return [table.part([rows[name] for name in places[0]]) for table, rows in zip(tables, places, strict=True)]


def _id(cell: str) -> str:
    return folded(tidy_id(cell))


def _places(table: Table, spelt: Callable[[str], str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for row, cell in enumerate(table.column("id")):
        if not cell.strip() or places.setdefault(spelt(cell), row) != row:
            raise table.fault(row, table.roles["id"], "this id is used twice." if cell.strip() else "it is blank.")
    return places


def _view(table: Table, wanted: set[str], notes: list[str]) -> View:
    def is_feature(place: int) -> bool:
        if wanted:
            return key_of(table.columns[place]) in wanted
        return not counts_rows(table, place) and any(is_number(row[place]) for row in table.rows)

    places = [place for place in table.others if is_feature(place)]
    if not wanted and (unused := [table.columns[place] for place in sorted({*table.others} - {*places})]):
        names = ", ".join(unused[:12])
        notes.append(f"Left out of {table.title}, as they hold no numbers or only count rows: {names}.")
    seen = set()
    for column in (table.columns[place] for place in places):
        if key_of(column) in seen:
            raise InputError(f"{table.title} has more than one '{column}' column. Rename one.")
        seen.add(key_of(column))
    values = read_numbers(table, places)
    for row, column in np.argwhere(~(np.abs(values) < LARGEST_VALUE))[:1]:
        problem = "it is blank. Fill it in, or remove the row." if np.isnan(values[row, column]) else "it is too large."
        raise table.fault(row, places[column], problem)
    return View(table.stem, [table.columns[place] for place in places], values)


def _grouped(tables: Sequence[View], groups: str, notes: list[str]) -> list[View]:
    """Regroup the columns into views, by the `groups` setting or else by how their names begin."""
    columns, values = [column for view in tables for column in view.columns], np.hstack([v.values for v in tables])
    members: dict[str, list[int]] = defaultdict(list)
    for line in filter(str.strip, re.split(r"[;\n]", groups)):
        name, colon, patterns = (part.strip() for part in line.partition(":"))
        if not (name and colon and patterns):
            raise InputError(f"The group '{line.strip()[:60]}' must read like 'shape: width, height, edge_*'.")
        for pattern in filter(None, (each.strip().casefold() for each in patterns.split(","))):
            names = map(str.casefold, columns)
            found = [place for place, each in enumerate(names) if each == pattern or fnmatchcase(each, pattern)]
            if not found:
                raise InputError(f"The group '{name}' names '{pattern[:60]}', and no column of numbers is called that.")
            members[name] += [place for place in found if place not in members[name]]
    if not members:
        for place, column in enumerate(columns):
            members[re.split(r"[\s_.:-]|(?<=\D)\d", column, maxsplit=1)[0].casefold() or column].append(place)
        notes.append(f"Columns were grouped into views by how their names begin: {', '.join(members)}.")
    elif unused := [column for place, column in enumerate(columns) if all(place not in m for m in members.values())]:
        notes.append(f"In no group, and so left out: {', '.join(unused[:12])}.")
    if not 2 <= len(members) <= MOST_VIEWS:
        raise InputError(
            f"The columns fall into {len(members):,} {'view' if len(members) == 1 else 'views'}, and it takes 2 to "
            f"{MOST_VIEWS}. Give a file for each view, or group the columns in the settings."
        )
    return [View(name, [columns[n] for n in places], values[:, places]) for name, places in members.items()]


def _labels(tables: Sequence[Table]) -> list[str]:
    """Collect the labels from whichever tables have them. Labels that differ only in letter case are one class."""
    labels, spellings = [""] * len(tables[0].rows), dict[str, str]()
    for table in (table for table in tables if "label" in table.roles):
        for row, cell in enumerate(labels_in(table)):
            label = spellings.setdefault(folded(cell), cell.strip())
            if label and labels[row] not in ("", label):
                raise table.fault(row, table.roles["label"], f"another table labels this row '{labels[row][:60]}'.")
            labels[row] = labels[row] or label
    return labels
