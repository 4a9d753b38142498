"""The method's settings."""

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName
from steerboard.serving.models import SMALL
from steerboard.training.settings import Tuning


class OwnSettings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="A copy of it is trained.")
    pairs: int = Field(12, ge=2, le=100_000, title="Pairs to train on", description="A larger file is sampled.")
    sft_epochs: int = Field(2, ge=1, le=20, title="SFT epochs", description="Passes in which it imitates answers.")
    dpo_epochs: int = Field(4, ge=1, le=50, title="DPO epochs", description="Passes in which it learns to prefer.")
    probes: int = Field(6, ge=2, le=1_000, title="Prompts to watch", **RARE)
    traced: int = Field(4, ge=2, le=32, title="Pairs in the influence matrix", **RARE)
    probe_rate: float = Field(
        1e-4, gt=0, le=1, description="The size of the single plain step whose effect is predicted.", **RARE
    )
    most_tokens: int = Field(
        160, ge=32, le=8_192, description="In a prompt with its answer. Earlier turns are dropped first.", **RARE
    )


class Settings(Tuning, OwnSettings):
    learning_rate: float = Field(2e-3, gt=0, le=1_000, description=Tuning.model_fields["learning_rate"].description)
