"""The three terms of AEA's objective, each computed from a batch's logits."""

import math

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, softplus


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
