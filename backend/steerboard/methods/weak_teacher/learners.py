"""Two ways to learn a preference. Each gives margins Δ = r(x, y₁) − r(x, y₂)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from steerboard.methods.contract import Run
from steerboard.methods.weak_teacher import charts
from steerboard.methods.weak_teacher.data import Dataset
from steerboard.training import heads
from steerboard.training.heads import Array
from steerboard.training.losses import margin
from steerboard.training.sequences import Group
from steerboard.training.trainer import Stage, Trainer

CHECKPOINTS = 2


class Labelling(NamedTuple):
    indices: Array
    labels: Array  # ±1. A tie, at 0, teaches nothing.
    weights: Array | None = None

    def without_ties(self) -> "Labelling":
        decided = self.labels != 0
        weights = None if self.weights is None else self.weights[decided]
        return Labelling(self.indices[decided], self.labels[decided], weights)


def confidence(margins: Array) -> Array:
    """C = 2·σ(|Δ|) − 1. It ranks the labels by confidence, but is not a probability."""
    return np.tanh(abs(margins) / 2)


@dataclass
class HeadLearner:
    dataset: Dataset
    embeddings: Array
    run: Run

    def learn(self, name: str, labelling: Labelling, asked: Array) -> Array:
        """Fit a linear head as one step of the run, and return its margins on the pairs at `asked`."""
        indices, labels, weights = labelling.without_ties()

        def fit() -> Array:
            if not len(indices):
                return np.zeros(len(asked))
            pairs = np.where(labels[:, None, None] > 0, self.embeddings[indices], self.embeddings[indices, ::-1])
            head = heads.linear(pairs, self.dataset.prompts(indices), seed=self.run.seed, weights=weights)
            return head.margins(self.embeddings[asked])

        return np.array(self.run.step(name, fit))


@dataclass
class DpoLearner:
    """SFT on the chosen answers gives the reference, and DPO goes on from there."""

    trainer: Trainer
    groups: Sequence[Group]
    beta: float
    run: Run
    STEPS = 2 * CHECKPOINTS + 1

    def learn(self, name: str, labelling: Labelling, asked: Array) -> Array:
        indices, labels, weights = labelling.without_ties()
        groups, sides = [self.groups[n] for n in indices], [(0, 1) if label > 0 else (1, 0) for label in labels]
        reference, trainer = f"{name}, SFT", self.trainer
        imitate = trainer.sft(groups, [side[:1] for side in sides])
        prefer = trainer.dpo(groups, reference, sides, None if weights is None else weights.tolist())
        report = partial(self.run.report, charts.LOSS, name)
        trainer.train(Stage(reference, len(groups), imitate, checkpoints=CHECKPOINTS))
        trainer.train(Stage(name, len(groups), prefer, checkpoints=CHECKPOINTS, after=reference, report=report))

        @torch.no_grad()
        def label() -> list[float]:
            policy, margins = trainer.at(name), list[float]()
            for group in (self.groups[index] for index in asked):
                margins.append(float(margin(policy.log_probs(group), trainer.reference(reference, group), self.beta)))
                self.run.advance(len(margins) / len(asked))
            return margins

        return np.array(self.run.step(f"{name}, labelling", label))
