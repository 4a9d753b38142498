"""One epoch of each way to unlearn."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from steerboard.methods.unlearning import game
from steerboard.methods.unlearning.settings import Settings
from steerboard.training.classifiers.networks import Classifier

AUDIT_BATCH = 1_000
Rows = tuple[Tensor, Tensor]  # Inputs and targets.


@dataclass
class Unlearner:
    """It is never handed a test row."""

    classifier: Classifier
    retained: Rows
    forgotten: Rows
    unseen: Rows
    settings: Settings
    seed: int

    def __post_init__(self) -> None:
        self._optimiser = torch.optim.SGD(self.classifier.parameters(), self.settings.rate, 0.9, weight_decay=5e-4)
        self._order, self._chance = (torch.Generator().manual_seed(self.seed + n) for n in range(2))
        torch.manual_seed(self.seed)

    def fine_tune(self) -> None:
        self.classifier.learn_once(*self.retained, self._optimiser, self._order)

    def ascend(self) -> None:
        self.classifier.learn_once(*self.forgotten, self._optimiser, self._order, sign=-1)

    def relabel(self) -> None:
        """The forgotten rows are learnt with wrong labels, among the retained ones."""
        (inputs, targets), classes = self.forgotten, len(self.classifier.blueprint.classes)
        wrong = (targets + torch.randint(1, classes, targets.shape, generator=self._chance)) % classes
        rows = torch.cat([self.retained[0], inputs]), torch.cat([self.retained[1], wrong])
        self.classifier.learn_once(*rows, self._optimiser, self._order)

    def play(self) -> None:
        """A pass on the retained rows, and then one step down α·M."""
        self.fine_tune()
        if not self.settings.alpha:
            return
        self._optimiser.zero_grad()
        count = len(self.forgotten[1])
        batches = -(-count // min(AUDIT_BATCH, len(self.unseen[1])))
        for batch in torch.randperm(count, generator=self._chance).tensor_split(batches):
            inputs, logits, utility = self._audited(batch)
            if not logits.isfinite().all():
                return
            [slopes] = torch.autograd.grad(
                self.settings.alpha * len(batch) / count * utility(logits.requires_grad_()), logits
            )
            # A few rows at a time, so that the memory does not grow with the audit.
            for own, slope in zip(
                inputs.split(self.classifier.batch), slopes.split(self.classifier.batch), strict=True
            ):
                self.classifier(own).backward(slope.float())
        self._optimiser.step()

    def gradient_error(self) -> float:
        _, logits, utility = self._audited(torch.arange(min(len(self.forgotten[1]), len(self.unseen[1]), AUDIT_BATCH)))
        return game.gradient_error(utility, logits, self._chance)

    def _audited(self, batch: Tensor) -> tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]:
        """Those forgotten rows and as many unseen ones: their inputs, their logits, and M as a function of those."""
        others = torch.randperm(len(self.unseen[1]), generator=self._chance)[: len(batch)]
        inputs, targets = (
            torch.cat([own[batch], other[others]]) for own, other in zip(self.forgotten, self.unseen, strict=True)
        )
        members = torch.tensor([1.0, -1.0], dtype=torch.float64).repeat_interleave(len(batch))
        parts, auditor = list(game.splits(members, targets, self._chance)), game.AUDITORS[self.settings.auditor]

        def utility(logits: Tensor) -> Tensor:
            return game.utility(game.features(logits, targets), members, parts, auditor)

        return inputs, self.classifier.logits(inputs).double(), utility
