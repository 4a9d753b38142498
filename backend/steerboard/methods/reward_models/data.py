"""The method's settings, and the heads that they choose among. `methods.preferences` reads its data."""

from collections.abc import Hashable, Sequence
from typing import Self

from pydantic import Field, model_validator

from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName, Weights
from steerboard.serving.models import SMALL
from steerboard.training import heads
from steerboard.training.heads import Array, Head, HeadName
from steerboard.training.settings import ENCODER

FEWEST_PROMPTS = 4
HEADS: dict[HeadName, str] = {
    "linear": "Linear Bradley-Terry",
    "bt-mlp": "Bradley-Terry MLP",
    "classifier-mlp": "Classifier MLP",
    "lightgbm": "Classifier LightGBM",
}


class Settings(contract.Settings):
    model: ModelName = Field(
        SMALL.name, title="Model for the what-ifs", description="It writes the answers that the simulation ranks."
    )
    head: HeadName = Field("linear", title="Scorer to keep", description="All four are compared. This one is saved.")
    annotator: float = Field(
        10,
        ge=0,
        le=100,
        title="Simulated annotator's β",
        description="How closely its labels follow the gold scorer. At 0 it tosses a coin.",
    )
    study_prompts: int = Field(24, ge=0, le=5_000, title="Prompts in the what-ifs", description="0 leaves them out.")
    encoder: Weights = Field(ENCODER, min_length=1, description="It turns an answer into numbers, and is not trained.")
    gold: Weights = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        min_length=1,
        title="Gold scorer",
        description="The truth in the what-ifs: a model that gives a prompt and an answer one score.",
    )
    most_pairs: int = Field(500, ge=20, le=200_000, description="A larger file is sampled.", **RARE)
    folds: int = Field(4, ge=2, le=10, description="Each share of the prompts is held out in turn.", **RARE)
    width: int = Field(64, ge=4, le=1_024, description="Of an MLP's first layer. The second has half.", **RARE)
    members: int = Field(1, ge=1, le=10, description="MLPs whose scores are averaged.", **RARE)
    candidates: int = Field(6, ge=2, le=500, description="Answers to each prompt in the what-ifs.", **RARE)
    answer_tokens: int = Field(20, ge=4, le=512, description="The length of those.", **RARE)
    study_pairs: int = Field(200, ge=80, le=100_000, title="Simulated labels", **RARE)

    @model_validator(mode="after")
    def gold_is_separate(self) -> Self:
        if self.gold == self.encoder:
            raise ValueError("The gold scorer must not be the encoder: a head would then be judged by its own eyes.")
        return self

    def fit(self, head: HeadName, pairs: Array, prompts: Sequence[Hashable], seed: int) -> Head:
        return heads.fit(head, pairs, prompts, seed=seed, width=self.width, members=self.members)
