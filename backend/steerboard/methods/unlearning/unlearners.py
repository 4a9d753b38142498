"""One epoch of each unlearning method: the paper's game, and three baselines."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from steerboard.methods.unlearning import game
from steerboard.methods.unlearning.data import Settings
from steerboard.training.classifiers.networks import Classifier

AUDIT_BATCH = 1_000
Rows = tuple[Tensor, Tensor]  # Inputs and targets.


@dataclass
class Unlearner:
    """Changes a classifier in place, an epoch at a time. It is never given a test row."""

    classifier: Classifier
    retained: Rows
    forgotten: Rows
    unseen: Rows
    settings: Settings
    seed: int

    def __post_init__(self) -> None:
        self._optimiser = torch.optim.SGD(self.classifier.parameters(), self.settings.rate, 0.9, weight_decay=5e-4)
        self._order, self._rng = (torch.Generator().manual_seed(self.seed + n) for n in range(2))
        torch.manual_seed(self.seed)

    def fine_tune(self) -> None:
        self.classifier.train_epoch(*self.retained, self._optimiser, self._order)

    def ascend(self) -> None:
        self.classifier.train_epoch(*self.forgotten, self._optimiser, self._order, sign=-1)

    def relabel(self) -> None:
        """Train on the retained rows together with the forgotten ones, which get random wrong labels."""
        (inputs, targets), classes = self.forgotten, len(self.classifier.blueprint.classes)
        wrong = (targets + torch.randint(1, classes, targets.shape, generator=self._rng)) % classes
        rows = torch.cat([self.retained[0], inputs]), torch.cat([self.retained[1], wrong])
        self.classifier.train_epoch(*rows, self._optimiser, self._order)

    def play(self) -> None:
        """Fine-tune on the retained rows for an epoch, and then take one step down the gradient of α·M."""
        self.fine_tune()
        if not self.settings.alpha:
            return
        self._optimiser.zero_grad()
        count = len(self.forgotten[1])
        batches = -(-count // min(AUDIT_BATCH, len(self.unseen[1])))
        for batch in torch.randperm(count, generator=self._rng).tensor_split(batches):
            inputs, logits, utility = self._audited(batch)
            if not logits.isfinite().all():
                return
            weight = self.settings.alpha * len(batch) / count
            [slopes] = torch.autograd.grad(weight * utility(logits.requires_grad_()), logits)
            # Backpropagate a few rows at a time, so that memory does not grow with the audit.
            size = self.classifier.batch
            for rows, slope in zip(inputs.split(size), slopes.split(size), strict=True):
                self.classifier(rows).backward(slope.float())
        self._optimiser.step()

    def gradient_error(self) -> float:
        _, logits, utility = self._audited(torch.arange(min(len(self.forgotten[1]), len(self.unseen[1]), AUDIT_BATCH)))
        return game.gradient_error(utility, logits, self._rng)

    def _audited(self, batch: Tensor) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
        """Pair forgotten rows with as many unseen ones. Returns inputs, logits, and M as a function of logits."""
        others = torch.randperm(len(self.unseen[1]), generator=self._rng)[: len(batch)]
        inputs = torch.cat([self.forgotten[0][batch], self.unseen[0][others]])
        targets = torch.cat([self.forgotten[1][batch], self.unseen[1][others]])
        members = torch.tensor([1.0, -1.0], dtype=torch.float64).repeat_interleave(len(batch))
        parts, auditor = list(game.splits(members, targets, self._rng)), game.AUDITORS[self.settings.auditor]

        def utility(logits: Tensor) -> Tensor:
            return game.utility(game.features(logits, targets), members, parts, auditor)

        return inputs, self.classifier.logits(inputs).double(), utility
