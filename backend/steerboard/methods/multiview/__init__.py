"""MAMC: one classifier from several views of the same rows.

Lin, Wang, Lyu, Deng, Cai, Lin, Wang and Yang, "Enhance Multi-View Classification Through Multi-Scale Alignment and
Expanded Boundary", ICLR 2025. Each view has an auto-encoder. The views of a row are drawn together, and so are the
rows of a class, inside a boundary that is widened to take in near misses. `network` holds the mathematics.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE, Input, Inputs, Measure, Method, Outcome, Paper, Preset, Run
from steerboard.methods.multiview import outcome
from steerboard.methods.multiview.classifier import Classifier, from_bytes
from steerboard.methods.multiview.example import example_tables
from steerboard.methods.multiview.views import MOST_VIEWS, ROLES, Rows, read_rows

FEWEST_ROWS, MOST_CLASSES = 10, 200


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
    if given := inputs.files.get("classifier"):
        classifier = from_bytes(given[0])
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


def classify(data: tuple[Rows, Classifier | None], settings: Settings, run: Run) -> Outcome:
    rows, classifier = data
    if classifier:
        return outcome.of_use(rows, classifier, run)
    from steerboard.methods.multiview.experiment import experiment

    return experiment(rows, settings, run)


METHOD = Method(
    name="multiview",
    title="Classify from several views",
    question="When the same rows are described by several sets of measurements, how well do they classify together, "
    "and on which rows do they disagree?",
    group="Other data",
    paper=Paper(
        "Enhance Multi-View Classification Through Multi-Scale Alignment and Expanded Boundary",
        "Lin, Wang, Lyu, Deng, Cai, Lin, Wang and Yang",
        "https://openreview.net/forum?id=t1J2CnDFwj",
        "ICLR 2025",
    ),
    departures="The structure is the paper's (MAMC). Its equations and code were not available, so every formula and "
    "default is ours. The baselines are linear models and ablations, and not the paper's seven rivals.",
    reconstruction=True,
    settings=Settings,
    presets={
        "quick": Preset(
            {"rows": 900, "training_rows": 800, "epochs": 30, "splits": 5},
            "5 splits, 30 epochs, and at most 800 training rows. About a minute.",
        ),
        "standard": Preset(
            {"rows": 1_797, "training_rows": 20_000, "epochs": 100, "splits": 10},
            "10 splits, 100 epochs, and at most 20,000 training rows. 10 to 20 minutes for 2,000 rows.",
        ),
        "paper": Preset(
            {"rows": 1_797, "training_rows": 0, "epochs": 100, "splits": 10},
            "The paper's ten 80/20 splits, on all rows, and on a GPU where there is one.",
            gpus=1,
        ),
    },
    inputs=(
        Input(
            "views",
            "Views",
            "A table of numbers for each view, with a shared id column, or one table that holds them all. Labels can "
            "be in any of them. Rows with no label get a prediction.",
            ROLES,
            most=MOST_VIEWS + 1,
        ),
        Input(
            "classifier",
            "Classifier from an earlier run",
            "With one, nothing is trained: it labels the rows.",
            required=False,
            table=False,
        ),
    ),
    example_note="Handwritten digits (Alpaydin and Kaynak, 1998), seen as top, bottom, profiles and frequencies.",
    example=lambda settings, seed: Inputs({"views": example_tables(settings.rows, settings.noise, seed)}),
    read=read,
    run=classify,
    measure=Measure(
        "Accuracy",
        "The share of held-out rows labelled correctly, with its 95% interval. Approaches are scored on the same "
        "rows, so the differences stated in words are sharper than these intervals.",
        ".1%",
    ),
    own_series=outcome.NAMES["mamc"],
    charts=(outcome.BY_EPOCH, outcome.BY_SPLIT),
)
