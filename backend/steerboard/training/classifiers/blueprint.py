"""A classifier's inputs and classes. They are stored in its weights file, so that the file alone is enough."""

import json
import struct
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from steerboard.core.errors import InputError
from steerboard.files.numbers import MISSING, is_number, read_numbers
from steerboard.files.pictures import Pictures
from steerboard.files.tables import Table, folded, key_of
from steerboard.store.assets import AssetStore
from steerboard.training.classifiers.data import MOST_CLASSES, Examples, feature_places

KEY = "steerboard.classifier"
MOST_LEVELS, LARGEST_SIDE, MOST_VALUES = 50, 512, 400_000_000
FARTHEST = 100  # In standard deviations. Inputs are clipped to it, so that a mistyped number cannot overflow.


class Column(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    levels: list[str] = []  # A categorical column's values. A numeric column has none.
    centre: float = 0
    spread: float = Field(1, gt=0)


class ClassifierSpec(BaseModel):
    classes: list[str] = Field(min_length=2, max_length=10 * MOST_CLASSES)
    columns: list[Column] = []  # Empty for a classifier of images.
    side: int = Field(0, ge=0, le=LARGEST_SIDE)  # An image's width and height. 0 for a classifier of tables.
    channels: int = Field(16, ge=1, le=256)  # In the built-in network's first convolution.
    config: dict[str, Any] | None = None  # A Hugging Face model's configuration. None for the built-in network.
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.25, 0.25, 0.25)

    @classmethod
    def fitted(cls, examples: Examples, rows: Sequence[int], side: int) -> Self:
        """A new classifier's blueprint. Scales and categories come from `rows` alone, so that no test row leaks in."""
        classes, table = sorted(set(examples.labels)), examples.table
        if isinstance(table, Pictures):
            return cls(classes=classes, side=side)
        if not (columns := [column for place in feature_places(table) if (column := _column(table, place, rows))]):
            raise InputError(f"No column of {table.title} holds numbers or categories to learn from.")
        return cls(classes=classes, columns=columns)

    @classmethod
    def of(cls, content: bytes, name: str) -> Self:
        """Read the blueprint from a safetensors file's header. An error calls the file `name`."""
        try:
            [length] = struct.unpack_from("<Q", content)
            return cls.model_validate_json(json.loads(content[8 : 8 + length])["__metadata__"][KEY])
        except (struct.error, ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                f"{name} is not a classifier file that Steerboard's kit wrote. For other safetensors weights, put them "
                "in a folder with their config.json, and name that as the Hugging Face model."
            ) from None

    @property
    def width(self) -> int:
        return sum(len(column.levels) or 1 for column in self.columns)

    @property
    def movable(self) -> NDArray[np.bool_]:
        """A mask of the input values that an attack may perturb: pixels and numbers, but not categories."""
        if self.side:
            return np.ones((3, self.side, self.side), bool)
        return np.concatenate([[False] * len(column.levels) or [True] for column in self.columns])

    @property
    def limits(self) -> tuple[float, float]:
        return (0, 1) if self.side else (-FARTHEST, FARTHEST)

    @property
    def summary(self) -> str:
        reads = f"images at {self.side} pixels" if self.side else f"{len(self.columns):,} columns"
        return f"It sorts {reads} into {len(self.classes):,} classes."

    def check(self, examples: Examples) -> None:
        table = examples.table
        if isinstance(table, Pictures) != bool(self.side):
            raise InputError(
                f"This classifier reads {'a zip of images' if self.side else 'a table'}, and {table.title} is not one."
            )
        if lacking := [each.name for each in self.columns if key_of(each.name) not in map(key_of, table.columns)]:
            raise InputError(f"This classifier reads the column '{lacking[0][:80]}', which {table.title} lacks.")
        if len(table.rows) * (self.width or 3 * self.side**2) > MOST_VALUES:
            raise InputError(f"{len(table.rows):,} examples of this size would not fit in memory. Give fewer.")
        known = {*map(folded, examples.labels)} & {*map(folded, self.classes)}
        if not self.knows(examples) and (known or examples.labels_needed):
            raise InputError(
                f"{table.title} has labels that this classifier lacks. It knows: {', '.join(self.classes)[:200]}."
            )

    def knows(self, examples: Examples) -> bool:
        """Whether every label in the examples is one of the classifier's classes."""
        return {*map(folded, examples.labels)} <= {*map(folded, self.classes)}

    def inputs(self, table: Table) -> NDArray[np.float32]:
        """Pixels from 0 to 1, or standardised numbers and one-hot categories. A blank number counts as the mean."""
        if isinstance(table, Pictures):
            blank = np.zeros((self.side, self.side, 3), np.uint8)
            images = [blank if (rgb := table.pixels(n, self.side)) is None else rgb for n in range(len(table.rows))]
            return np.divide(np.stack(images).transpose(0, 3, 1, 2), 255, dtype=np.float32, order="C")
        parts, keys = [], list(map(key_of, table.columns))
        for column in self.columns:
            place = keys.index(key_of(column.name))
            if column.levels:
                parts.append(np.array([folded(cells[place]) for cells in table.rows])[:, None] == column.levels)
            else:
                scaled = (read_numbers(table, [place]) - column.centre) / column.spread
                parts.append(np.nan_to_num(scaled).clip(-FARTHEST, FARTHEST))
        return np.hstack(parts).astype(np.float32)

    def targets(self, examples: Examples) -> NDArray[np.int64]:
        numbers = {folded(name): number for number, name in enumerate(self.classes)}
        return np.array([numbers[folded(label)] for label in examples.labels])


def _column(table: Table, place: int, rows: Sequence[int]) -> Column | None:
    """Describe a column as numeric or categorical. Returns None for free text, and for a constant column."""
    cells = Counter(cell for row in rows if (cell := folded(table.rows[row][place])) not in MISSING)
    if len(cells) < 2:
        return None
    if 2 * sum(count for cell, count in cells.items() if is_number(cell)) > cells.total():
        values = read_numbers(table, [place])[rows, 0].clip(-1e100, 1e100)
        return Column(name=table.columns[place], centre=np.nanmean(values), spread=np.nanstd(values) or 1)
    levels = sorted(cell for cell, count in cells.items() if count > 1)
    return Column(name=table.columns[place], levels=levels) if levels and len(cells) <= MOST_LEVELS else None


class SavedClassifier(BaseModel):
    name: str
    key: str = Field(description="Its file's digest.")
    run: str
    about: str
    created: float


CLASSIFIERS = AssetStore("classifier", SavedClassifier)


def saved_file(name: str) -> bytes:
    return CLASSIFIERS.read_file(CLASSIFIERS.find(name).key)
