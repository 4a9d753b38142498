"""Test-time adaptation: a copy of a classifier that takes a step on each batch it predicts, with no labels."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from steerboard.core.errors import InputError
from steerboard.methods.aea import losses
from steerboard.methods.aea.data import Settings
from steerboard.training.classifiers.networks import Classifier

NORMS = (nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm)


class Adapter:
    def __init__(self, source: Classifier, settings: Settings) -> None:
        self.classifier, self.settings = copy.deepcopy(source).eval().requires_grad_(False), settings
        layers = list(self.classifier.modules())
        self.head = [layer for layer in layers if isinstance(layer, nn.Linear)][-1].weight.cpu()

        for layer in layers:
            layer.training = isinstance(layer, nn.BatchNorm2d)  # Batch norm alone, so that dropout stays off.
        trainable = [
            each.requires_grad_() for layer in layers if isinstance(layer, NORMS) for each in layer.parameters()
        ]
        if not trainable:
            raise InputError("This classifier has no normalisation layer, and those are all that can be adapted.")
        self.optimiser = torch.optim.SGD(trainable, settings.rate, momentum=0.9, nesterov=True)

    def answer(self, inputs: Tensor) -> Tensor:
        """Take one adaptation step on a batch, and return its logits from before the step."""
        with torch.set_grad_enabled(self.settings.rate > 0):
            logits = self.classifier(inputs)
        if logits.requires_grad:
            self.optimiser.zero_grad()
            self.objective(logits).backward()
            self.optimiser.step()
        return logits.detach()

    def objective(self, logits: Tensor) -> Tensor:
        return (
            losses.entropy(logits)
            + self.settings.alignment * losses.energy_alignment(logits)
            + self.settings.cosine * losses.logit_cosine(logits, self.head, self.settings.confidence)
        )

    def settled(self, batches: Iterable[Tensor]) -> Classifier:
        """Recompute the batch-norm statistics under the final weights, so that single images can be classified."""
        torch.optim.swa_utils.update_bn(batches, self.classifier)
        return self.classifier.eval()
