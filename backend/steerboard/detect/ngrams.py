"""A logistic regression on a sentence's words and word pairs, as a second opinion beside the encoder's.

It is weaker than the encoder, but it is fitted on all the training texts and seldom makes the same confident mistake.
"""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

FILE, HOW_TO_FILE = "ngrams.safetensors", "how_to.safetensors"
BUCKETS = 2**20
TOKEN = re.compile(r"\w+|[^\w\s]")


def buckets_of(text: str) -> list[int]:
    """The hash buckets of a text's unigrams and bigrams. Hashing keeps the training text out of the weights."""
    tokens = TOKEN.findall(text.lower())
    return sorted({zlib.crc32(gram.encode()) % BUCKETS for gram in (*tokens, *map(" ".join, pairwise(tokens)))})


@dataclass(frozen=True)
class NgramModel:
    weights: NDArray[np.float16]  # One for each bucket, and then the bias.

    @classmethod
    def load(cls, path: Path) -> "NgramModel":
        return cls(load_file(path)["weights"])

    def save(self, path: Path) -> None:
        save_file({"weights": self.weights}, path)

    def log_odds(self, sentences: Sequence[str]) -> list[float]:
        found = (self.weights[buckets_of(sentence)] for sentence in sentences)
        return [float(own.sum(dtype=float) / max(1, len(own)) ** 0.5 + float(self.weights[-1])) for own in found]


class Regressions(NamedTuple):
    author: NgramModel  # Whether an LLM produced a sentence.
    how_to: NgramModel  # Whether it reads like a step of a guide, whoever wrote it.

    @classmethod
    def load(cls, folder: Path) -> "Regressions":
        return cls(NgramModel.load(folder / FILE), NgramModel.load(folder / HOW_TO_FILE))

    def save(self, folder: Path) -> None:
        self.author.save(folder / FILE)
        self.how_to.save(folder / HOW_TO_FILE)
