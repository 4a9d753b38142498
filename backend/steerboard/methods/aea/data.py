"""The method's settings and data: its classifier, clean images and stream of shifted images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.pictures import pictures_in
from steerboard.methods import classifying
from steerboard.methods.classifying import FEWEST_TRAINED, Origin, origin_of
from steerboard.methods.contract import RARE, Inputs
from steerboard.training.classifiers.data import Examples, read_examples

FEWEST_STREAMED = 20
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


@dataclass
class Data:
    origin: Origin
    clean: Examples | None
    stream: Examples  # The same object as `clean` if the shift is a built-in corruption.

    @property
    def is_corrupted(self) -> bool:
        return self.stream is self.clean

    def held_out(self, *, trained_here: bool) -> list[int]:
        """The clean rows that the classifier was not trained on, as far as that is known."""
        if not self.clean:
            return []
        return self.clean.unseen if trained_here or self.clean.split_given else list(range(len(self.clean.labels)))

    def streamed(self, settings: Settings, seed: int, *, trained_here: bool) -> list[int]:
        """The rows of the stream, in the order in which they arrive."""
        rows = self.held_out(trained_here=trained_here) if self.is_corrupted else list(range(len(self.stream.labels)))
        if len(rows) < FEWEST_STREAMED:
            raise self.stream.error(
                f"A stream takes {FEWEST_STREAMED} images that were not trained on, and there are {len(rows)}."
            )
        if settings.shuffle:
            rows = np.random.default_rng(seed).permutation(rows).tolist()
        return rows[: settings.streamed]


def read(inputs: Inputs, settings: Settings) -> Data:
    origin = origin_of(inputs, settings)
    clean, shifted = (
        read_examples(pictures_in(*tables), labels_needed=needed) if (tables := inputs.tables.get(name)) else None
        for name, needed in (("data", origin.is_blank), ("shifted", False))
    )
    if not (stream := shifted or clean):
        raise InputError("Give clean images to corrupt, or your own shifted ones.")
    if origin.is_blank and (count := len(clean.training) if clean else 0) < FEWEST_TRAINED:
        raise InputError(f"Give a classifier, or {FEWEST_TRAINED} clean images to train one on. There are {count}.")
    known = clean or stream
    if blueprint := origin.check(known, known.training):
        blueprint.check(stream)
    data = Data(origin, clean, stream)
    data.streamed(settings, 0, trained_here=origin.is_blank)
    return data
