"""The pairs, and their split by conversation."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.tables import Role
from steerboard.methods.contract import Inputs
from steerboard.methods.preferences import read_pairs, shuffled
from steerboard.methods.weak_teacher.settings import Settings
from steerboard.training.heads import Array
from steerboard.votes.preferences import ROLES, Pair, Preferences, read_preferences

UNLABELLED_ROLES = (
    ROLES[0],
    Role("answer_a", "One answer", ("response_a", "answer_1", "response_1", "output_1"), required=True),
    Role("answer_b", "The other answer", ("response_b", "answer_2", "response_2", "output_2"), required=True),
)
FEWEST_PROMPTS, TEST = 15, 0.2


class Data(NamedTuple):
    labelled: Preferences
    unlabelled: Preferences


class Dataset(NamedTuple):
    """The pairs and their split. A pair's sides are in alphabetical order, so only `labels` says which was chosen."""

    pairs: list[Pair]
    labels: Array  # 1 where the first side was chosen, −1 where the second was, and 0 where nobody has said.
    train: Array  # The indices of the paper's D_l, which the teacher learns from.
    hidden: Array  # The indices of D_u, whose labels the teacher never sees.
    test: Array
    new: Array  # The indices of the uploaded pairs that have no label.

    @classmethod
    def split(cls, labelled: Sequence[Pair], unlabelled: Sequence[Pair], share: float, seed: int) -> Self:
        prompts = shuffled(sorted({pair.opening for pair in labelled}), seed)
        first, last = max(3, round(share * len(prompts))), len(prompts) - round(TEST * len(prompts))
        parts = {prompt: (index >= first) + (index >= last) for index, prompt in enumerate(prompts)}
        part = np.array([parts[pair.opening] for pair in labelled] + [3] * len(unlabelled))
        pairs = [pair if pair.chosen < pair.rejected else pair.swapped() for pair in (*labelled, *unlabelled)]
        labels = np.array([1 if pair.chosen < pair.rejected else -1 for pair in labelled] + [0] * len(unlabelled))
        return cls(pairs, labels, *(np.flatnonzero(part == number) for number in range(4)))

    @property
    def unseen(self) -> Array:
        return np.r_[self.hidden, self.test]

    def prompts(self, indices: Array) -> list[str]:
        return [self.pairs[index].opening for index in indices]

    def ordered(self, indices: Array, labels: Array) -> list[Pair]:
        """The pairs at those indices, each with the side that its label prefers as the chosen one."""
        return [
            self.pairs[n] if label > 0 else self.pairs[n].swapped() for n, label in zip(indices, labels, strict=True)
        ]


def read(inputs: Inputs, settings: Settings) -> Data:
    labelled, unlabelled = read_pairs(inputs, FEWEST_PROMPTS), Preferences()
    for table in inputs.tables.get("unlabelled", []):
        unlabelled = read_preferences(table, ("answer_a", "answer_b"))
        if not (count := len(unlabelled.pairs)):
            raise InputError(" ".join([f"{table.title} has no pair to label.", *unlabelled.warnings]))
        if count > (most := 10 * settings.most_pairs):
            raise InputError(f"{table.title} has {count:,} pairs, and this size labels {most:,}. Choose a larger one.")
    return Data(labelled, unlabelled)
