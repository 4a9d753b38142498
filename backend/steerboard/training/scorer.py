"""A reward model: an encoder's name and a head, in one safetensors file."""

import json
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field

from steerboard.store.assets import AssetStore
from steerboard.training.heads import Array, Head

FILE = "scorer.safetensors"
_ENCODER_LOCK = threading.Lock()  # Threads would each load the encoder, and then share its tokenizer.


@dataclass
class Scorer:
    encoder: str
    head: Head

    def scores(self, prompt: str, answers: Sequence[str]) -> Array:
        """Score answers to one prompt. The scores are meaningful only relative to one another."""
        with _ENCODER_LOCK:
            from steerboard.training.embeddings import shared_encoder

            distinct = sorted(set(answers))  # So that equal answers tie exactly, in any order.
            embeddings = shared_encoder(self.encoder).embed_answers([(prompt, each) for each in distinct])
        return self.head.rewards(embeddings)[[distinct.index(each) for each in answers]]

    def dump(self) -> bytes:
        about = {"encoder": self.encoder, "trees": self.head.trees, "depths": list(map(len, self.head.networks))}
        tensors = {
            f"{member}.{depth}.{name}": np.ascontiguousarray(values)
            for member, layers in enumerate(self.head.networks)
            for depth, layer in enumerate(layers)
            for name, values in zip(("weights", "biases"), layer, strict=True)
        }
        return safetensors.numpy.save(tensors | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)})

    @classmethod
    def load(cls, content: bytes) -> Self:
        tensors = safetensors.numpy.load(content)
        about = json.loads(tensors["about"].tobytes())
        networks = [
            [(tensors[f"{member}.{n}.weights"], tensors[f"{member}.{n}.biases"]) for n in range(depth)]
            for member, depth in enumerate(about["depths"])
        ]
        return cls(about["encoder"], Head(networks, about["trees"]))


@lru_cache(8)
def saved(key: str) -> Scorer:
    return Scorer.load(SCORERS.read_file(key))


class SavedScorer(BaseModel):
    name: str
    key: str = Field(description="Its file's digest.")
    run: str
    accuracy: str = Field(description="On held-out pairs, with its 95% interval.")
    created: float


SCORERS = AssetStore("scorer", SavedScorer)
