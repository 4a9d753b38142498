"""The method's settings."""

from typing import Literal, Self

from pydantic import Field, model_validator

from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE, SavedName, Weights


class Settings(contract.Settings):
    forget_rows: str = Field(
        "", max_length=100_000, title="Rows to forget", description="Their ids, file names or row numbers, with commas."
    )
    forget_class: str = Field("", max_length=200, title="Or a class to forget")
    alpha: float = Field(5, ge=0, le=100, title="α, the auditor's weight", description="At 0 it is plain fine-tuning.")
    saved: SavedName = Field("", title="Saved classifier", description="With none, one is first trained here.")
    network: Weights = Field(
        "", title="Hugging Face model", description="For images: your trained classifier, or a base to train from."
    )
    noise: float = Field(
        0.5, ge=0, le=2, description="On the example's pixels. With more, a network memorises more.", **EXAMPLE
    )
    auditor: Literal["fast", "hinge"] = Field(
        "fast", description="A squared hinge, solved exactly; or the paper's linear programme.", **RARE
    )
    epochs: int = Field(30, ge=1, le=500, title="Epochs of unlearning", **RARE)
    rate: float = Field(0.01, gt=0, le=10, title="Learning rate", description="SGD's, while unlearning.", **RARE)
    training_epochs: int = Field(30, ge=1, le=500, title="Epochs of training", **RARE)
    side: int = Field(32, ge=8, le=128, title="Pixels a side", description="For the built-in network.", **RARE)

    @model_validator(mode="after")
    def one_of_each(self) -> Self:
        if self.saved and self.network:
            raise ValueError("Choose a saved classifier or a Hugging Face model, not both.")
        return self
