"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import classifying
from steerboard.methods.contract import RARE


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
