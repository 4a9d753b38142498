"""The classifier, the clean images that it knows, and the stream that it meets."""

from dataclasses import dataclass

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.pictures import pictures_in
from steerboard.methods.aea.settings import Settings
from steerboard.methods.classifying import FEWEST_TRAINED, origin_of
from steerboard.methods.contract import Inputs
from steerboard.methods.shapes import sorted_shapes
from steerboard.training.classifiers.data import OPTIONAL_LABEL, Examples, read_examples
from steerboard.training.classifiers.origin import Origin

FEWEST_STREAMED = 20


@dataclass
class Material:
    origin: Origin
    clean: Examples | None
    stream: Examples  # The clean ones, if a corruption is the shift.

    @property
    def is_corrupted(self) -> bool:
        return self.stream is self.clean

    def held_out(self, *, trained_here: bool) -> list[int]:
        """The clean rows that the classifier has not learnt, as far as can be told."""
        if not self.clean:
            return []
        return self.clean.unseen if trained_here or self.clean.split_given else list(range(len(self.clean.labels)))

    def streamed(self, settings: Settings, seed: int, *, trained_here: bool) -> list[int]:
        rows = self.held_out(trained_here=trained_here) if self.is_corrupted else list(range(len(self.stream.labels)))
        if len(rows) < FEWEST_STREAMED:
            lack = f"A stream takes {FEWEST_STREAMED} images that were not trained on, and there are {len(rows)}."
            raise InputError(" ".join([lack, *self.stream.notes]))
        return (np.random.default_rng(seed).permutation(rows).tolist() if settings.shuffle else rows)[
            : settings.streamed
        ]


def example(settings: Settings, seed: int) -> Inputs:
    return Inputs({"data": [sorted_shapes(1_000, min(settings.streamed, 5_000), seed, OPTIONAL_LABEL)]})


def read(inputs: Inputs, settings: Settings) -> Material:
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
    if blueprint := origin.blueprint(known, known.training):
        blueprint.check(known)
        blueprint.check(stream)
    material = Material(origin, clean, stream)
    material.streamed(settings, 0, trained_here=origin.is_blank)
    return material
