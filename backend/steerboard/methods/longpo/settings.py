"""The method's settings."""

from typing import Self

from pydantic import Field, model_validator

from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName
from steerboard.serving.models import SMALL
from steerboard.training.settings import Tuning


class OwnSettings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="It writes the questions and answers, and a copy is trained.")
    weight: float = Field(
        0.01, gt=0, le=100, title="λ, the preference's weight", description="Beside the loss on the text itself."
    )
    document_words: int = Field(
        150, ge=40, le=100_000, title="Words read at once", description="A longer document is cut into such stretches."
    )
    fill: bool = Field(
        False, title="Fill short documents", description="With other documents' passages, up to that many words."
    )
    own_questions: bool = Field(
        True, title="Train on its own questions", description="If not, it trains on yours, without their answers."
    )
    documents: int = Field(9, ge=4, le=100_000, description="Or stretches, at most. A third is held out.", **RARE)
    passage_words: int = Field(45, ge=10, le=30_000, description="Paragraphs are joined up to about this.", **RARE)
    turns: int = Field(2, ge=1, le=8, title="Questions for each document", **RARE)
    answer_tokens: int = Field(20, ge=2, le=1_024, description="An answer is cut off there.", **RARE)
    epochs: int = Field(2, ge=1, le=20, **RARE)
    short_tasks: int = Field(8, ge=2, le=5_000, description="How many measure the drift.", **RARE)


class Settings(Tuning, OwnSettings):
    batch: int = Field(1, ge=1, le=256, description="The documents in one update.", **RARE)

    @model_validator(mode="after")
    def passage_is_shorter(self) -> Self:
        if 2 * self.passage_words > self.document_words:
            raise ValueError("document_words must be at least twice passage_words, or nothing is buried.")
        return self
