"""Ways to tell which answer is better, by a margin Δ = r(x, y₁) − r(x, y₂). Two learn, and two baselines do not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from steerboard.measures.judges import better_of
from steerboard.methods.contract import Run, tracked
from steerboard.methods.weak_teacher import outcome
from steerboard.methods.weak_teacher.data import Dataset, Settings
from steerboard.serving.batches import at_once, in_parallel
from steerboard.serving.client import Engine
from steerboard.training import heads
from steerboard.training.heads import Array
from steerboard.training.losses import margin
from steerboard.training.sequences import Group
from steerboard.training.trainer import Stage, Trainer
from steerboard.votes.preferences import Pair

CHECKPOINTS = 2
LIKELIHOOD, JUDGE = "Untrained model's likelihood", "Prompted judge"
LONGEST = 1_024  # In tokens. A longer pair counts as a tie.


class Labelling(NamedTuple):
    indices: Array
    labels: Array  # ±1. A tie, at 0, teaches nothing.
    weights: Array | None = None

    def without_ties(self) -> "Labelling":
        decided = self.labels != 0
        weights = None if self.weights is None else self.weights[decided]
        return Labelling(self.indices[decided], self.labels[decided], weights)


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
        report = partial(self.run.report, outcome.LOSS, name)
        trainer.train(Stage(reference, len(groups), imitate, checkpoints=CHECKPOINTS))
        trainer.train(Stage(name, len(groups), prefer, checkpoints=CHECKPOINTS, after=reference, report=report))

        @torch.no_grad()
        def label() -> list[float]:
            policy = trainer.at(name)
            return [
                float(margin(policy.log_probs(group), trainer.reference(reference, group), self.beta))
                for group in tracked(self.run, [self.groups[index] for index in asked])
            ]

        return np.array(self.run.step(f"{name}, labelling", label))


@torch.no_grad()
def by_likelihood(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[float]:
    policy = Trainer(run.model(settings.teacher_model).source, settings, run).policy
    groups = (policy.chat.pair(pair, LONGEST) for pair in tracked(run, pairs))
    return [-float(policy.log_probs(group).diff()) if group else 0 for group in groups]


def by_judge(pairs: Sequence[Pair], settings: Settings, run: Run) -> list[int]:
    """Ask the judge once about each pair, with the chosen answer first in every other one. No verdict is a tie."""
    margins: dict[int, int] = {}

    async def work(engine: Engine) -> None:
        async def judge(index: int) -> None:
            prompt, first, second, _ = pairs[index].swapped() if index % 2 else pairs[index]
            word, _ = await better_of(engine, prompt, first, second)
            margins[index] = {"A": 1, "B": -1}.get(word or "", 0) * (-1) ** index
            run.advance(len(margins) / len(pairs))

        await in_parallel(judge, range(len(pairs)), at_once(engine.model))

    run.ask(settings.judge, work)
    return [margins[index] for index in range(len(pairs))]
