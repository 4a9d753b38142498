"""The settings and checks that the fine-tuning methods share. Nothing here imports torch."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, Field

from steerboard.core.errors import InputError
from steerboard.lm.adapters import LARGEST_RANK
from steerboard.serving.models import Model

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_RARE: dict[str, Any] = {"json_schema_extra": {"rare": True}}


class Tuning(BaseModel):  # A method lists it first among its bases, so that its own settings come first.
    learning_rate: float = Field(
        5e-4, gt=0, le=1_000, description="AdamW's, after a warm-up of a tenth of the updates."
    )
    beta: float = Field(
        0.1, gt=0, le=10, title="DPO's β", description="A higher one holds the model closer to its reference.", **_RARE
    )
    batch: int = Field(4, ge=1, le=256, description="The examples in one update.", **_RARE)
    blocks: int = Field(
        4, ge=1, le=200, title="Trained blocks", description="The top ones get LoRA. Fewer train faster.", **_RARE
    )
    rank: int = Field(8, ge=1, le=LARGEST_RANK, title="LoRA's rank", **_RARE)


def check_trainable(model: Model) -> None:
    if model.url:
        raise InputError(
            f"{model.name} runs at an endpoint, and training needs its weights. Add it by its Hugging "
            "Face id or folder."
        )
    if model.adapter or model.best_of:
        raise InputError(f"{model.name} is made from another model. Training starts from a plain one, so choose that.")


def admit_trainable(inputs: object, settings: Any, models: Mapping[str, Model]) -> None:
    """The `Method.admit` of a method that trains the model which its `model` setting names."""
    check_trainable(models[settings.model])
