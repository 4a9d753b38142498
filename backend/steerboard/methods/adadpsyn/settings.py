"""The method's settings."""

import math

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName
from steerboard.serving.models import SMALL

USUAL_LEVELS = (1.0, 2.0, 4.0, 8.0)


class Settings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="A copy on this server reads the private rows.")
    epsilon: float = Field(8, gt=0, le=50, title="ε, the privacy budget", description="Lower is more private.")
    delta: float = Field(
        1e-5, ge=1e-12, le=0.01, title="δ", description="The chance that ε fails to hold. At most 1 over the rows."
    )
    comparison: bool = Field(
        False,
        title="Compare with other budgets and methods",
        description="It spends far more, and its figures are not private. Leave it off for a real release.",
    )
    description: str = Field(
        "Short texts", max_length=300, title="What the texts are", description="Such as: Support tickets. It is public."
    )
    labels: str = Field("", max_length=2_000, title="Labels to use", description="With commas. Blank means all.")
    shots: int = Field(1, ge=1, le=8, title="Examples for each label")
    account: str = Field(
        "",
        max_length=200,
        title="Ledger account",
        description="Name one to add up the spending on tables that share no rows, but the same people.",
    )
    limit: float | None = Field(
        None, gt=0, title="Most ε in all", description="A run that would take the ledger past this is refused."
    )
    tokens: int = Field(6, ge=1, le=200, title="Tokens in an example", description="At most. T.", **RARE)
    groups: int = Field(8, ge=2, le=100, title="Prompts for each token", description="M.", **RARE)
    group_size: int = Field(1, ge=1, le=8, title="Rows in each prompt", description="N.", **RARE)
    candidates: int = Field(100, ge=2, le=200, title="Candidate tokens", description="K.", **RARE)
    shrinkings: int = Field(2, ge=0, le=5, title="Rounds of shrinking", description="H.", **RARE)
    margin: float = Field(0.25, ge=0, le=2, title="λ, the ball's margin", **RARE)
    radius_noise: float = Field(15, gt=0, le=1_000, description="s0.", **RARE)
    count_noise: float = Field(5, gt=0, le=1_000, description="s2.", **RARE)
    record_tokens: int = Field(48, ge=4, le=256, title="Tokens read of a row", **RARE)
    tested: int = Field(20, ge=4, le=5_000, title="Test rows", description="At most.", **RARE)

    @property
    def levels(self) -> list[float]:
        """The values of ε to run at. The chosen one comes first, and replaces the usual level nearest to it."""
        others = sorted(USUAL_LEVELS, key=lambda level: abs(math.log(level / self.epsilon)))[1:]
        return [self.epsilon, *(sorted(others) if self.comparison else [])]
