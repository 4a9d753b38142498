"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE
from steerboard.votes.peer_review.baselines import ELIMINATED, RESAMPLES, STARTS


class Settings(contract.Settings):
    eliminated: float = Field(
        ELIMINATED,
        ge=0,
        le=0.9,
        description="The share of reviewers that is dropped, the weakest first. Four always stay.",
    )
    self_review: bool = Field(False, title="Count self-reviews", description="Where a judge wrote one of the answers.")
    orders: Literal["combined", "apart"] = Field(
        "combined",
        description="Whether a judge's verdicts in the two orders make one review, as in the paper, or two, as in PRD.",
        **RARE,
    )
    starts: int = Field(STARTS, ge=1, le=20, description="Random starting weights, whose scores are averaged.", **RARE)
    resamples: int = Field(RESAMPLES, ge=40, le=1_000, description="Of whole questions, for the intervals.", **RARE)
    models: int = Field(8, ge=4, le=20, title="Simulated models", description="Each answers and judges.", **EXAMPLE)
    questions: int = Field(40, ge=2, le=100, title="Simulated questions", **EXAMPLE)
    position_bias: float = Field(
        1.0, ge=0, le=100, description="How strongly weak judges favour the first answer. At 100, all do.", **EXAMPLE
    )
