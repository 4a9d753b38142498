"""Probes: small heads that learn, from frozen features, which classes touch each patch."""

import math
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

WIDTH, HEADS, BATCH, EPOCHS, FEWEST_STEPS, RESAMPLES = 64, 4, 16, 10, 150, 500


def patch_labels(mask: NDArray[np.int64], classes: list[int], grid: int) -> NDArray[np.bool_]:
    """Which classes touch each patch. It has a row for each patch, in token order, and a column for each class."""
    patches = mask.reshape(grid, -1, grid, len(mask) // grid)
    return np.stack([(patches == value).any((1, 3)).ravel() for value in classes], 1)


class Probe(nn.Module):
    def __init__(self, patches: int, width: int, classes: int, *, linear: bool) -> None:
        super().__init__()
        self.first = nn.Linear(width, classes if linear else WIDTH)
        self.positions, self.rest = nn.Parameter(0.2 * torch.randn(patches, WIDTH)), None
        if not linear:
            layer = partial(nn.TransformerEncoderLayer, WIDTH, HEADS, 2 * WIDTH, 0, batch_first=True, norm_first=True)
            self.rest = nn.Sequential(layer(), layer(), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, classes))

    def forward(self, features: Tensor) -> Tensor:
        return self.rest(self.first(features) + self.positions) if self.rest else self.first(features)


def probed(training: Tensor, labels: Tensor, test: Tensor, seed: int, *, linear: bool) -> NDArray[np.float32]:
    """Train a probe, and return each test patch's class probabilities. Standardising makes features comparable."""
    torch.manual_seed(seed)
    spread, centre = torch.std_mean(training, (0, 1))
    training, test = ((each - centre) / (spread + 1e-6) for each in (training, test))
    probe = Probe(len(training[0]), training.shape[2], labels.shape[2], linear=linear)
    steps = max(EPOCHS * math.ceil(len(labels) / BATCH), FEWEST_STEPS)
    optimiser = torch.optim.AdamW(probe.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps, 1e-4)
    for _ in range(steps):
        batch = torch.randperm(len(labels))[:BATCH]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(probe(training[batch]), labels[batch].float()).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return probe(test).sigmoid().numpy()


def image_weights(images: int) -> NDArray[np.float32]:
    """How often each image is drawn in each bootstrap sample. The first row is the original sample."""
    drawn = np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), RESAMPLES)
    return np.vstack([np.ones(images), drawn]).astype(np.float32)


def precision_and_recall(
    scores: NDArray[np.float32], labels: NDArray[np.bool_], weights: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Average precision and recall at 0.5, as means over the classes, for each row of weights on the images."""
    found = []
    for score, label in zip(np.moveaxis(scores, 2, 0), np.moveaxis(labels, 2, 0), strict=True):
        order = np.argsort(-score, axis=None, kind="stable")
        ends = np.flatnonzero(np.diff(score.ravel()[order], append=-1))  # Equal scores share one threshold.
        counted = weights[:, order // score.shape[1]]
        hits, taken = ((counted * each).cumsum(1)[:, ends] for each in (label.ravel()[order], 1))
        present = np.where(hits[:, -1] > 0, hits[:, -1], np.nan)
        precision = (np.diff(hits, prepend=0) * hits / taken.clip(1)).sum(1)
        found.append([precision / present, weights @ (label & (score >= 0.5)).sum(1) / present])
    return np.ma.masked_invalid(found).mean(0).filled(np.nan)
