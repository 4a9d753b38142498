"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import classifying
from steerboard.methods.contract import EXAMPLE, RARE


class Settings(classifying.Settings):
    forget_rows: str = Field(
        "", max_length=100_000, title="Rows to forget", description="Their ids, file names or row numbers, with commas."
    )
    forget_class: str = Field("", max_length=200, title="Or a class to forget")
    alpha: float = Field(5, ge=0, le=100, title="α, the auditor's weight", description="At 0 it is plain fine-tuning.")
    noise: float = Field(
        0.5, ge=0, le=2, description="On the example's pixels. With more, a network memorises more.", **EXAMPLE
    )
    auditor: Literal["fast", "hinge"] = Field(
        "fast", description="A squared hinge, solved exactly; or the paper's linear programme.", **RARE
    )
    epochs: int = Field(30, ge=1, le=500, title="Epochs of unlearning", **RARE)
    rate: float = Field(0.01, gt=0, le=10, title="Learning rate", description="SGD's, while unlearning.", **RARE)
