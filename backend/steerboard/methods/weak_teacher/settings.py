"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName, Weights
from steerboard.serving.models import MEDIUM, SMALL
from steerboard.training.settings import ENCODER, Tuning


class OwnSettings(contract.Settings):
    teacher_model: ModelName = Field(
        SMALL.name, title="Small model", description="The teacher under DPO. Untrained, it is also a baseline."
    )
    model: ModelName = Field(MEDIUM.name, title="Student model", description="Used only if students learn by DPO.")
    judge: ModelName = Field(MEDIUM.name, title="Prompted judge", description="A baseline: it is simply asked.")
    labelled: float = Field(
        0.4, ge=0.05, le=0.7, title="Labelled share", description="Of the conversations. A fifth more is the test."
    )
    teacher: Literal["head", "dpo"] = Field(
        "head", description="A linear head on an encoder takes seconds. DPO's implicit reward takes many minutes."
    )
    student: Literal["head", "dpo"] = Field(
        "head", title="Students", description="With DPO, five are trained, and the weakly taught one's adapter is kept."
    )
    encoder: Weights = Field(ENCODER, min_length=1, title="Teacher's encoder")
    student_encoder: Weights = Field("sentence-transformers/all-MiniLM-L12-v2", min_length=1, title="Students' encoder")
    most_pairs: int = Field(500, ge=20, le=200_000, description="A larger file is sampled.", **RARE)
    asked_pairs: int = Field(
        16, ge=0, le=20_000, description="Test pairs for the untrained model and the judge. 0 leaves both out.", **RARE
    )
    most_tokens: int = Field(
        256, ge=32, le=8_192, description="In a prompt with its answer, under DPO. Earlier turns go first.", **RARE
    )


class Settings(Tuning, OwnSettings):
    """The method's own settings come first."""
