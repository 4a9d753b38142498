"""Test-time adaptation: AEA's three losses, and a copy of a classifier that takes a step on each batch it predicts."""

import copy
import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, softplus

from steerboard.core.errors import InputError
from steerboard.methods.aea.data import Settings
from steerboard.training.classifiers.networks import Classifier

NORMS = (nn.BatchNorm2d, nn.GroupNorm, nn.LayerNorm)


def energy(logits: Tensor) -> Tensor:
    return -logits.logsumexp(1)


def entropy(logits: Tensor) -> Tensor:
    """L_EM, the mean entropy of the predictions."""
    return -(logits.softmax(1) * logits.log_softmax(1)).sum(1).mean()


def energy_alignment(logits: Tensor) -> Tensor:
    """L_SFEA. The mean energy of the batch's lower half stands in for the energy of the source data."""
    energies = energy(logits)
    reference = energies.detach().topk(math.ceil(len(logits) / 2), largest=False).values.mean()
    return softplus(energies - reference).mean()


def logit_cosine(logits: Tensor, head: Tensor, threshold: float) -> Tensor:
    """L_LCS, which is 0 where no row is confident enough. Row k of W·Wᵀ is class k's typical logits."""
    confidence, classes = logits.detach().softmax(1).max(1)
    sure = confidence >= threshold
    distances = 1 - cosine_similarity(logits[sure], head[classes[sure]] @ head.T)
    return (torch.exp(confidence[sure] - threshold) * distances).sum() / sure.sum().clamp(min=1)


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
            entropy(logits)
            + self.settings.alignment * energy_alignment(logits)
            + self.settings.cosine * logit_cosine(logits, self.head, self.settings.confidence)
        )

    def settled(self, batches: Iterable[Tensor]) -> Classifier:
        """Recompute the batch-norm statistics under the final weights, so that single images can be classified."""
        torch.optim.swa_utils.update_bn(batches, self.classifier)
        return self.classifier.eval()
