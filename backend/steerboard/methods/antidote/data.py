"""The method's settings and data: its contrasting pairs, and a control vector if one is imported."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from steerboard.lm import weights
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName
from steerboard.safety.direction import Direction, kept_count
from steerboard.safety.pairs import FEWEST_HELD_OUT, FitSizes, Pair, example_table, read_pairs, split
from steerboard.safety.vectors import ControlVector, read_vector
from steerboard.serving.client import require
from steerboard.serving.models import SMALL, Model


class Settings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="One whose weights are open. The run loads a copy of its own.")
    direction: Direction = Field(
        "pooled_pca",
        description="The one that the sweeps show: the paper's, that of the authors' code, or the difference of the "
        "class means. Calibration tries all three.",
    )
    kept: float = Field(
        0.05, gt=0, le=1, title="Kept fraction", description="The share of each layer's coordinates that is shifted."
    )
    shifted_tokens: Literal["reply", "all"] = Field(
        "reply",
        description="In the margin sweeps: from the prompt's last token on, as the dial does, or everywhere, as the "
        "authors' code does.",
        **RARE,
    )
    learning_steps: int = Field(
        40,
        ge=0,
        le=2_000,
        description="For the learned refusal, and twice as many for support. 0 leaves both out.",
        **RARE,
    )
    fitting_pairs: int = Field(1_000, ge=4, le=5_000, description="The most that are fitted on.", **RARE)
    held_out_pairs: int = Field(
        32, ge=FEWEST_HELD_OUT, le=1_000, description="To choose a setting on, and as many again to check it.", **RARE
    )
    answer_tokens: int = Field(32, ge=8, le=512, description="The length of each answer that is labelled.", **RARE)

    @property
    def recipe(self) -> FitSizes:
        return FitSizes(**self.model_dump(include=set(FitSizes._fields)))


def read(inputs: Inputs, settings: Settings) -> tuple[list[Pair], ControlVector | None]:
    pairs = read_pairs(next(iter(inputs.tables.get("pairs", [])), None) or example_table())
    split(pairs, settings.recipe, 0)  # It refuses a part that is too small.
    return pairs, None if (vector := inputs.file("vector")) is None else read_vector(vector)


def admit(inputs: Inputs, settings: Settings, models: Mapping[str, Model]) -> None:
    require(model := models[settings.model], "steer")
    if width := weights.configuration(model.weights).get("hidden_size"):
        kept_count(settings.kept, width)
    if (vector := inputs.file("vector")) is not None:
        read_vector(vector).check_fit(model.weights)
