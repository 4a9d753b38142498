"""Two ways to learn a preference. Each gives margins Δ = r(x, y₁) − r(x, y₂)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from steerboard.methods.contract import Run
from steerboard.methods.weak_teacher import charts
from steerboard.methods.weak_teacher.cases import Cases
from steerboard.training import heads
from steerboard.training.heads import Array

if TYPE_CHECKING:
    from steerboard.training.sequences import Group
    from steerboard.training.trainer import Trainer

STRETCHES = 2


class Lesson(NamedTuple):
    places: Array
    labels: Array  # ±1. A tie, at 0, teaches nothing.
    weights: Array | None = None

    def without_ties(self) -> "Lesson":
        decided = self.labels != 0
        return Lesson(
            self.places[decided], self.labels[decided], None if self.weights is None else self.weights[decided]
        )


def confidence(margins: Array) -> Array:
    """C = 2·σ(|Δ|) − 1. It orders the labels, and is no probability."""
    return np.tanh(abs(margins) / 2)


@dataclass
class HeadLearner:
    cases: Cases
    embeddings: Array
    run: Run

    def learn(self, name: str, lesson: Lesson, asked: Array) -> Array:
        """One step."""
        places, labels, weights = lesson.without_ties()

        def fit() -> Array:
            if not len(places):
                return np.zeros(len(asked))
            pairs = np.where(labels[:, None, None] > 0, self.embeddings[places], self.embeddings[places, ::-1])
            head = heads.linear(pairs, self.cases.prompts(places), seed=self.run.seed, weights=weights)
            return head.margins(self.embeddings[asked])

        return np.array(self.run.step(name, fit))


@dataclass
class DpoLearner:
    """SFT on the chosen answers gives the reference, and DPO goes on from there."""

    trainer: "Trainer"
    groups: Sequence["Group"]
    beta: float
    run: Run
    problems: list[str]
    STEPS = 2 * STRETCHES + 1

    def learn(self, name: str, lesson: Lesson, asked: Array) -> Array:
        import torch

        from steerboard.training.losses import margin
        from steerboard.training.trainer import Course, Trained

        places, labels, weights = lesson.without_ties()
        groups, sides = [self.groups[n] for n in places], [(0, 1) if label > 0 else (1, 0) for label in labels]
        reference, trainer = f"{name}, SFT", self.trainer
        imitate = trainer.sft(groups, [side[:1] for side in sides])
        prefer = trainer.dpo(groups, reference, sides, None if weights is None else weights.tolist())
        first: Trained[None] = trainer.train(
            Course(reference, len(groups), imitate, stretches=STRETCHES), lambda update, loss: None
        )
        second: Trained[None] = trainer.train(
            Course(name, len(groups), prefer, stretches=STRETCHES, after=reference),
            lambda update, loss: self.run.report(charts.LOSS, name, update, loss),
        )
        self.problems += filter(None, (first.problem, second.problem))

        @torch.no_grad()
        def label() -> list[float]:
            policy, margins = trainer.at(name), list[float]()
            for group in (self.groups[place] for place in asked):
                margins.append(float(margin(policy.log_probs(group), trainer.reference(reference, group), self.beta)))
                self.run.advance(len(margins) / len(asked))
            return margins

        return np.array(self.run.step(f"{name}, labelling", label))
