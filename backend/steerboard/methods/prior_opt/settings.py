"""The method's settings."""

from pydantic import Field

from steerboard.methods import classifying
from steerboard.methods.contract import RARE, SavedName, Weights

MOST_SURROGATES = 3


class Settings(classifying.Settings):
    audited: int = Field(10, ge=1, le=1_000, title="Examples to audit")
    queries: int = Field(1_000, ge=100, le=50_000, description="For each example and search.")
    radius: float = Field(1, gt=0, le=100, title="A small change", description="The length within which flips count.")
    target: str = Field(
        "", max_length=200, title="Class to aim at", description="With none, any wrong answer counts as a flip."
    )
    saved_surrogate: SavedName = Field("", title="Saved surrogate")
    surrogate_network: Weights = Field("", title="Hugging Face surrogate", description="With the same classes.")
    surrogates: int = Field(
        2, ge=0, le=MOST_SURROGATES, title="Surrogates to train", description="If you give none.", **RARE
    )
    probes: int = Field(200, ge=5, le=1_000, title="q, probes for a gradient", **RARE)
    sigma: float = Field(1e-3, gt=0, le=0.1, title="σ, a probe's turn", **RARE)
