"""The method's settings and data: its examples, and the network that every arm starts from."""

from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.methods import classifying
from steerboard.methods.classifying import FEWEST_TRAINED, origin_of
from steerboard.methods.contract import RARE, Inputs
from steerboard.training.classifiers.data import read_examples

FEWEST_UNSEEN, TESTED_PER_WATCHED = 30, 5


class Settings(classifying.Settings):
    epsilon: float = Field(
        0.0314,
        gt=0,
        le=2,
        title="ε, the largest change",
        description="To each pixel, where 0.0314 is 8 of 255 levels; or to each number, in standard deviations.",
    )
    gamma: float = Field(
        0.1, ge=0, le=2, title="γ, the reweighting", description="How far hard rows gain weight. At 0, none do."
    )
    rows: int = Field(1_000, ge=40, le=200_000, title="Most training examples")
    loss: Literal["cross-entropy", "TRADES"] = Field("cross-entropy", **RARE)
    attack_steps: int = Field(5, ge=1, le=50, title="K, steps of the training attack", **RARE)
    rate: float | None = Field(
        None, gt=0, le=1, title="Learning rate", description="By default 0.03, or 0.001 from trained weights.", **RARE
    )
    batch: int = Field(64, ge=8, le=512, **RARE)
    augment: bool = Field(False, title="Crop and flip images", **RARE)
    watched: int = Field(
        200, ge=20, le=5_000, title="Rows watched", description="Of training and of validation, each epoch.", **RARE
    )


class Data(classifying.Data):
    def parts(self, settings: Settings, seed: int) -> tuple[list[int], list[int], list[int]]:
        """Split into training, validation and test rows."""
        shuffle = np.random.default_rng(seed).permutation
        training, unseen = shuffle(self.examples.training).tolist(), shuffle(self.examples.unseen).tolist()
        watched = min(settings.watched, len(unseen) // 3)
        return training[: settings.rows], unseen[:watched], unseen[watched:][: TESTED_PER_WATCHED * settings.watched]


def read(inputs: Inputs, settings: Settings) -> Data:
    origin, examples = origin_of(inputs, settings), read_examples(*inputs.tables["data"])
    examples.require(FEWEST_TRAINED, FEWEST_UNSEEN, "examples")
    blueprint = origin.check(examples, examples.training)
    if blueprint and not blueprint.movable.any():
        raise InputError("The classifier must read a column of numbers. A category has no small change.")
    if blueprint and blueprint.side and settings.epsilon >= 0.5:
        raise InputError("An ε of 0.5 can turn any image plain grey. Pixels run from 0 to 1, so 8 levels are 0.0314.")
    return Data(examples, origin)
