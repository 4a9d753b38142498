"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import RARE, Weights

Repeats = Literal["auto", "mean", "sum"]


class Settings(contract.Settings):
    horizon: int | None = Field(
        None, ge=1, le=720, title="Steps to forecast", description="By default, a season or two."
    )
    columns: str = Field(
        "", max_length=2_000, title="Columns to forecast", description="Parted by commas. By default, all with numbers."
    )
    repeats: Repeats = Field(
        "auto", title="Rows of one date", description="Auto averages a few such rows, and asks you if there are many."
    )
    ablations: bool = Field(False, title="Add the four ablations", description="It then takes twice as long.")
    season: int | None = Field(
        None, ge=1, le=10_000, title="Steps in a season", description="By default, from the dates.", **RARE
    )
    context: int | None = Field(
        None, ge=8, le=1_024, title="L, steps that it reads", description="By default, 8 seasons.", **RARE
    )
    patch: int | None = Field(None, ge=1, le=128, title="P, steps in a patch", description="By default, L/12.", **RARE)
    few_shot: float = Field(0.05, gt=0, le=1, title="Few-shot share of the training rows", **RARE)
    backtests: int = Field(30, ge=5, le=5_000, title="Most backtests", **RARE)
    steps: int = Field(40, ge=1, le=100_000, title="Steps of training", **RARE)
    batch: int = Field(16, ge=1, le=512, **RARE)
    rate: float = Field(3e-4, gt=0, le=0.1, title="Learning rate", **RARE)
    network: Weights = Field("openai-community/gpt2", min_length=1, title="GPT-2 model")
    blocks: int = Field(2, ge=1, le=12, title="Its blocks that are used", **RARE)
    graphs: int = Field(1, ge=1, le=3, title="Depths with a graph", description="From first to last, evenly.", **RARE)
    features: int = Field(128, ge=4, le=768, title="Features that the head reads", **RARE)
    coarse_weight: float = Field(1e-4, ge=0, le=10, title="w, the coarse graph's weight", **RARE)
