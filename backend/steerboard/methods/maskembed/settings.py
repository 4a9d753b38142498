"""The method's settings."""

from pydantic import Field

from steerboard.methods import contract
from steerboard.methods.contract import RARE, Weights


class Settings(contract.Settings):
    network: Weights = Field(
        "google/vit-base-patch16-224", min_length=1, title="Hugging Face model", description="A ViT, DeiT or DINOv2."
    )
    images: int = Field(32, ge=8, le=10_000, title="Most training images")
    epochs: int = Field(4, ge=1, le=100)
    side: int = Field(96, ge=16, le=448, title="Pixels a side", description="Cut down to a whole number of patches.")
    classes: str = Field(
        "",
        max_length=200,
        pattern=r"^[0-9, ]*$",
        title="Mask values to probe",
        description="Such as 1, 3. With none, the commonest are taken.",
    )
    tested: int = Field(32, ge=4, le=500, title="Most test images", **RARE)
    blocks: int = Field(2, ge=1, le=48, title="Last blocks to tune", **RARE)
    mask_pairs: int = Field(1, ge=1, le=100, title="Ways to hide each image's patches", **RARE)
    batch: int = Field(4, ge=1, le=256, **RARE)
    rate: float = Field(3e-4, gt=0, le=0.1, title="Learning rate", **RARE)
    probe_seeds: int = Field(3, ge=1, le=10, title="Probes to average", **RARE)
