"""The method's settings and data: the views, and a classifier if one is uploaded."""

from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import Table
from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE, Inputs
from steerboard.methods.multiview.classifier import Classifier, from_bytes
from steerboard.methods.multiview.views import MOST_VIEWS, Rows, read_rows

FEWEST_ROWS, MOST_CLASSES = 10, 200
UNLABELLED = 20


class Settings(contract.Settings):
    alpha: float = Field(
        0.1, ge=0, le=100, title="Row alignment (α)", description="How strongly a row's views are drawn together."
    )
    beta: float = Field(
        1, ge=0, le=100, title="Class alignment (β)", description="How strongly a class's rows are drawn together."
    )
    rows_per_class: int = Field(0, ge=0, description="Train on only this many of each class. 0 uses all.")
    groups: str = Field(
        "",
        max_length=20_000,
        title="Groups of columns",
        description="For one table, such as 'shape: width, height; colour: hue_*'. Left blank, columns are grouped by "
        "how their names begin.",
        **RARE,
    )
    tune: bool = Field(
        False, title="Tune α and β", description="Try four pairs on a fifth of each split's training rows.", **RARE
    )
    fusion: Literal["concatenation", "mean"] = Field("concatenation", description="How the views' codes join.", **RARE)
    epochs: int = Field(
        100, ge=1, le=5_000, description="Passes over the training rows. A small table gets several in each.", **RARE
    )
    splits: int = Field(10, ge=2, le=50, description="80/20 splits. Every five test each row once.", **RARE)
    training_rows: int = Field(0, ge=0, title="Most training rows", description="0 uses all.", **RARE)
    learning_rate: float = Field(0.001, gt=0, le=1, description="Adam's.", **RARE)
    instance_temperature: float = Field(0.5, ge=0.001, le=100, description="τ₁, in row alignment.", **RARE)
    prototype_temperature: float = Field(0.1, ge=0.001, le=100, description="τ₂, in class alignment.", **RARE)
    rows: int = Field(1_797, ge=60, le=1_797, description="In the example.", **EXAMPLE)
    noise: float = Field(
        0, ge=0, le=100, description="Added to two of the example's views, in standard deviations.", **EXAMPLE
    )


def read(inputs: Inputs, settings: Settings) -> tuple[Rows, Classifier | None]:
    """Read the views. With an uploaded classifier, only the columns that it was trained on are read."""
    if (given := inputs.file("classifier")) is not None:
        classifier = from_bytes(given)
        wanted = [column for columns in classifier.about.columns.values() for column in columns]
        rows = read_rows(inputs.tables["views"], "", wanted)
        classifier.features_in(rows.views)
        return rows, classifier

    rows = read_rows(inputs.tables["views"], settings.groups)
    if not (labelled := [place for place, label in enumerate(rows.labels) if label]):
        raise InputError("No row has a label. Say which column holds the labels, or add a table of ids and labels.")
    if not 2 <= (classes := len({*rows.labels} - {""})) <= MOST_CLASSES:
        noun = "class" if classes == 1 else "classes"
        raise InputError(f"The labels name {classes:,} {noun}. It takes 2 to {MOST_CLASSES}.")
    if len(rows.views) > MOST_VIEWS:
        raise InputError(f"There are {len(rows.views)} views, and the limit is {MOST_VIEWS}.")
    joined = np.hstack([view.values[labelled] for view in rows.views]) + 0.0  # Adding 0 turns −0 into 0.
    if (distinct := len({row.tobytes() for row in joined})) < FEWEST_ROWS:
        raise InputError(f"It takes {FEWEST_ROWS} different labelled rows to train and test, and there are {distinct}.")
    return rows, None


def example(settings: Settings, seed: int) -> Inputs:
    """scikit-learn's handwritten digits (Alpaydin and Kaynak, 1998), in four views."""
    from sklearn.datasets import load_digits

    digits, rng = load_digits(), np.random.default_rng(seed)
    drawn = rng.permutation(len(digits.target))[: settings.rows]
    images = digits.images[drawn]
    views = {
        "top": images[:, :4],
        "bottom": images[:, 4:],
        "profiles": np.hstack([images.sum(axis=1), images.sum(axis=2)]),
        "frequencies": np.abs(np.fft.fft2(images))[:, :4, :4],
    }
    ids, tables = [f"digit {number}" for number in drawn], []
    for name, view in views.items():
        values = view.reshape(settings.rows, -1)
        if name in ("profiles", "frequencies"):
            values = values + settings.noise * values.std(axis=0) * rng.standard_normal(values.shape)
        header = ["id", *(f"{name}_{number}" for number in range(1, values.shape[1] + 1))]
        cells = [[row_id, *(f"{value:.5g}" for value in row)] for row_id, row in zip(ids, values, strict=True)]
        tables.append(Table(f"{name}.csv", header, cells, roles={"id": 0}))
    labels = [*map(str, digits.target[drawn[:-UNLABELLED]]), *[""] * UNLABELLED]
    labelled = [list(row) for row in zip(ids, labels, strict=True)]
    return Inputs({"views": [*tables, Table("labels.csv", ["id", "label"], labelled, roles={"id": 0, "label": 1})]})
