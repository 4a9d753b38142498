"""A fitted classifier as plain arrays. It predicts without torch, and is saved as safetensors."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from steerboard.core.errors import InputError
from steerboard.files.tables import key_of
from steerboard.methods.multiview.views import Features, View

Arrays = dict[str, NDArray[np.floating]]


class About(BaseModel):
    classes: list[str]
    columns: dict[str, list[str]]  # Each view's column names.
    fusion: str


class Prediction(NamedTuple):
    """A classifier's output, with an entry for each row."""

    classes: list[str]
    margins: list[float]  # The top class's lead over the next, from 0 to 1. It is not a probability of being right.
    inside: list[int]  # How many classes' expanded spheres contain the row. Unless that is one, the row is ambiguous.


@dataclass(frozen=True)
class Classifier:
    about: About
    arrays: Arrays

    def embed(self, views: Sequence[Features]) -> Features:
        codes = []
        for number, values in enumerate(views):
            hidden = np.maximum(self._linear(f"{number}.hidden", self._standardised(number, values)), 0)
            code = self._linear(f"{number}.code", hidden)
            codes.append(code / np.maximum(np.linalg.norm(code, axis=1, keepdims=True), 1e-12))
        return np.mean(codes, axis=0) if self.about.fusion == "mean" else np.hstack(codes) / np.sqrt(len(codes))

    def predict(self, views: Sequence[Features]) -> Prediction:
        fused = self.embed(views)
        probabilities = softmax(self._linear("head", fused))
        spheres = zip(self.arrays["centres"], self.arrays["radii"], strict=True)
        inside = np.sum([np.linalg.norm(fused - centre, axis=1) <= radius for centre, radius in spheres], axis=0)
        second, first = np.sort(np.c_[np.zeros(len(probabilities)), probabilities], axis=1)[:, -2:].T
        return Prediction(self._named(probabilities), (first - second).round(4).tolist(), inside.tolist())

    def predict_alone(self, views: Sequence[Features]) -> dict[str, list[str]]:
        """The classes that each view predicts by itself, through a linear model."""
        return {
            name: self._named(self._linear(f"{number}.alone", self._standardised(number, values)))
            for number, (name, values) in enumerate(zip(self.about.columns, views, strict=True))
        }

    def features_in(self, views: Sequence[View]) -> list[Features]:
        """Find each view's columns in the table of the same name, or else in whichever table has them."""
        found = []
        for name, columns in self.about.columns.items():
            sources = [view for view in views if key_of(view.name) == key_of(name)] or views
            held = [(key_of(column), view.values[:, n]) for view in sources for n, column in enumerate(view.columns)]
            by_key, keys = dict(held), [key for key, _ in held]
            if unclear := next((column for column in columns if keys.count(key_of(column)) != 1), None):
                problem = "is in several tables" if key_of(unclear) in by_key else "is missing"
                raise InputError(f"The classifier reads the column '{unclear}' of the view '{name}', which {problem}.")
            found.append(np.column_stack([by_key[key_of(column)] for column in columns]))
        return found

    def to_bytes(self) -> bytes:
        about = np.frombuffer(json.dumps(self.about.model_dump()).encode(), np.uint8)
        arrays = {name: np.ascontiguousarray(array) for name, array in self.arrays.items()}
        return safetensors.numpy.save({**arrays, "about": about})

    def _standardised(self, number: int, values: Features) -> Features:
        return (values - self.arrays[f"{number}.mean"]) / self.arrays[f"{number}.scale"]

    def _linear(self, name: str, values: Features) -> Features:
        return values @ self.arrays[f"{name}.weight"].T + self.arrays[f"{name}.bias"]

    def _named(self, scores: Features) -> list[str]:
        return [self.about.classes[place] for place in scores.argmax(axis=1)]


def from_bytes(content: bytes) -> Classifier:
    try:
        arrays = safetensors.numpy.load(content)
        classifier = Classifier(About.model_validate_json(arrays.pop("about").tobytes()), arrays)
        row = [np.zeros((1, len(columns))) for columns in classifier.about.columns.values()]
        classifier.predict(row), classifier.predict_alone(row)
    except (safetensors.SafetensorError, ValidationError, ValueError, LookupError, TypeError):
        raise InputError("The classifier is not a classifier.safetensors that this method wrote.") from None
    return classifier


def softmax(logits: Features) -> Features:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
