"""The method's settings."""

from typing import Literal

from pydantic import Field

from steerboard.methods import classifying
from steerboard.methods.contract import RARE

Corruption = Literal["Gaussian noise", "shot noise", "salt and pepper", "low contrast", "pixelation", "blur"]


class Settings(classifying.Settings):
    corruption: Corruption = Field("Gaussian noise", description="The shift, if you give no shifted images.")
    severity: int = Field(5, ge=1, le=5, description="Of the corruption.")
    streamed: int = Field(4_000, ge=20, le=10_000, title="Most images in the stream")
    shuffle: bool = Field(True, title="Shuffle the stream", description="If not, it comes in the zip's order.")
    batch: int = Field(64, ge=2, le=512, **RARE)
    rate: float = Field(1e-3, ge=0, le=1, title="Learning rate", **RARE)
    alignment: float = Field(1, ge=0, le=100, title="λ₁, the energy alignment", **RARE)
    cosine: float = Field(25, ge=0, le=100, title="λ₂, the logits' cosine", **RARE)
    confidence: float = Field(0.99, ge=0, le=1, title="τ, the confidence that the cosine needs", **RARE)
