"""The method's settings and data: the pairs, and their split by conversation."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import Role
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName, Weights
from steerboard.methods.preferences import read_pairs, shuffled
from steerboard.serving.models import MEDIUM, SMALL, Model
from steerboard.training.heads import Array
from steerboard.training.settings import ENCODER, Tuning, check_trainable
from steerboard.votes.preferences import ROLES, Pair, Preferences, read_preferences

UNLABELLED_ROLES = (
    ROLES[0],
    Role("answer_a", "One answer", ("response_a", "answer_1", "response_1", "output_1"), required=True),
    Role("answer_b", "The other answer", ("response_b", "answer_2", "response_2", "output_2"), required=True),
)
FEWEST_PROMPTS, TEST = 15, 0.2


class OwnSettings(contract.Settings):
    teacher_model: ModelName = Field(
        SMALL.name, title="Small model", description="The teacher under DPO. Untrained, it is also a baseline."
    )
    model: ModelName = Field(MEDIUM.name, title="Student model", description="Used only if students learn by DPO.")
    judge: ModelName = Field(MEDIUM.name, title="Prompted judge", description="A baseline: it is simply asked.")
    labelled: float = Field(
        0.4, ge=0.05, le=0.7, title="Labelled share", description="Of the conversations. A fifth more is the test."
    )
    teacher: Literal["head", "dpo"] = Field(
        "head", description="A linear head on an encoder takes seconds. DPO's implicit reward takes many minutes."
    )
    student: Literal["head", "dpo"] = Field(
        "head", title="Students", description="With DPO, five are trained, and the weakly taught one's adapter is kept."
    )
    encoder: Weights = Field(ENCODER, min_length=1, title="Teacher's encoder")
    student_encoder: Weights = Field("sentence-transformers/all-MiniLM-L12-v2", min_length=1, title="Students' encoder")
    most_pairs: int = Field(500, ge=20, le=200_000, description="A larger file is sampled.", **RARE)
    asked_pairs: int = Field(
        16, ge=0, le=20_000, description="Test pairs for the untrained model and the judge. 0 leaves both out.", **RARE
    )
    most_tokens: int = Field(
        256, ge=32, le=8_192, description="In a prompt with its answer, under DPO. Earlier turns go first.", **RARE
    )


class Settings(Tuning, OwnSettings):
    """The method's own settings come first."""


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


def admit(inputs: Inputs, settings: Settings, models: Mapping[str, Model]) -> None:
    if settings.teacher == "dpo" or settings.asked_pairs:
        check_trainable(models[settings.teacher_model])
    if settings.student == "dpo":
        check_trainable(models[settings.model])
