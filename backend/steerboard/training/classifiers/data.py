"""Labelled examples, from a table or a zip of images."""

import hashlib
import json
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.files.features import counts_rows, without_total
from steerboard.files.numbers import comparison_key, labels_in
from steerboard.files.pictures import Pictures
from steerboard.files.tables import Role, Table, folded, key_of

ROLES = (
    Role("label", "Label", ("labels", "class", "target"), required=True),
    Role("split", "Split: train or test", ("set", "subset", "partition")),
    Role("id", "Row id", ("row_id", "sample_id", "customer_id", "user_id", "file")),
)
OPTIONAL_LABEL = tuple(replace(role, required=False) for role in ROLES)
MOST_CLASSES, MOST_ROWS, TRAINING_SHARE = 200, 200_000, 0.6
SPLITS = {"train": True, "training": True} | dict.fromkeys(("test", "val", "valid", "validation", "unseen"), False)


@dataclass
class Examples:
    table: Table
    labels: list[str]
    digests: list[str]  # A hash of each example's content, by which duplicates are found.
    trained_on: NDArray[np.bool_]
    split_given: bool
    notes: list[str]
    labels_needed: bool = True

    @property
    def labelled(self) -> bool:
        return any(self.labels)

    @property
    def training(self) -> list[int]:
        return np.flatnonzero(self.trained_on).tolist()

    @property
    def unseen(self) -> list[int]:
        """The test rows, without duplicates of a training row or of one another."""
        seen = {self.digests[row] for row in self.training}
        return sorted({digest: row for row, digest in enumerate(self.digests) if digest not in seen}.values())

    @property
    def ids(self) -> list[str]:
        if "id" in self.table.roles:
            return [cell.strip() for cell in self.table.column("id")]
        return list(map(str, self.table.row_numbers))

    def require(self, trained: int, unseen: int, noun: str) -> None:
        """Refuse examples that have too few training rows or too few test rows."""
        if len(self.training) < trained or len(self.unseen) < unseen:
            needed = f"It takes {trained} training {noun} and {unseen} different others"
            raise self.error(f"{needed}, and there are {len(self.training)} and {len(self.unseen)}.")

    def error(self, problem: str) -> InputError:
        """An error about too few examples. It repeats the notes, which say what was left out."""
        return InputError(" ".join([problem, *self.notes]))


def read_examples(table: Table, *, labels_needed: bool = True) -> Examples:
    """Without a split column, a hash of each example assigns it to train or test, alike in every file and run."""
    if len(table.rows) > MOST_ROWS:
        raise InputError(f"{table.title} has {len(table.rows):,} rows, and the limit is {MOST_ROWS:,}.")
    notes = list(table.notes)
    table = table.readable(notes) if isinstance(table, Pictures) else without_total(table, notes)
    named = {*map(folded, labels_in(table) if "label" in table.roles else [])} - {""}
    table, labels = _labelled(table, notes) if labels_needed or len(named) > 1 else (table, [""] * len(table.rows))

    places = [len(table.columns) - 1] if isinstance(table, Pictures) else feature_places(table)
    places.sort(key=lambda place: key_of(table.columns[place]))
    contents = (json.dumps([comparison_key(cells[place]) for place in places]) for cells in table.rows)
    digests = [hashlib.sha256(content.encode()).hexdigest() for content in contents]
    sides = [folded(cell) for cell in table.column("split")] if "split" in table.roles else []
    if not (given := any(sides)):
        trained_on = [int(digest[:8], 16) < TRAINING_SHARE * 16**8 for digest in digests]
    elif (odd := next((row for row, side in enumerate(sides) if side not in SPLITS), None)) is not None:
        raise table.fault(odd, table.roles["split"], "it must say train or test.")
    else:
        trained_on = [SPLITS[side] for side in sides]
    return Examples(table, labels, digests, np.array(trained_on), given, notes, labels_needed)


def _labelled(table: Table, notes: list[str]) -> tuple[Table, list[str]]:
    if "label" not in table.roles:
        raise InputError(f"{table.title} needs a 'label' column.")
    labelled = [row for row, cell in enumerate(labels_in(table)) if cell]
    if blank := len(table.rows) - len(labelled):
        notes.append(f"Left out for want of a label: {blank:,}.")
    table, spellings = table.part(labelled), dict[str, str]()
    labels = [spellings.setdefault(folded(cell), cell.strip()) for cell in table.column("label")]
    if not 2 <= len(spellings) <= MOST_CLASSES:
        hint = " Give each class a folder." if isinstance(table, Pictures) else ""
        lack = f"A classifier needs 2 to {MOST_CLASSES} classes, and {table.title} has {len(spellings):,}.{hint}"
        raise InputError(" ".join([lack, *notes]))
    return table, labels


def feature_places(table: Table) -> list[int]:
    """The indices of the feature columns: those that have no role, and do not merely number the rows."""
    return [place for place in table.others if not counts_rows(table, place)]
