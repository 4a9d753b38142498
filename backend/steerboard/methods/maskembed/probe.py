"""How well a small head can tell, from frozen features, which classes touch each patch."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

WIDTH, HEADS, BATCH, EPOCHS, FEWEST_STEPS, RESAMPLES = 64, 4, 16, 10, 150, 500


def patch_labels(mask: NDArray[np.int64], classes: list[int], grid: int) -> NDArray[np.bool_]:
    """A row for each patch, in the tokens' order, and a column for each class."""
    patches = mask.reshape(grid, -1, grid, len(mask) // grid)
    return np.stack([(patches == value).any((1, 3)).ravel() for value in classes], 1)


class Probe(nn.Module):
    def __init__(self, patches: int, width: int, classes: int, *, linear: bool) -> None:
        super().__init__()
        self.first = nn.Linear(width, classes if linear else WIDTH)
        self.positions, self.rest = nn.Parameter(0.2 * torch.randn(patches, WIDTH)), None
        if not linear:
            layers = (
                nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0, batch_first=True, norm_first=True)
                for _ in range(2)
            )
            self.rest = nn.Sequential(*layers, nn.LayerNorm(WIDTH), nn.Linear(WIDTH, classes))

    def forward(self, features: Tensor) -> Tensor:
        return self.rest(self.first(features) + self.positions) if self.rest else self.first(features)


def probed(training: Tensor, labels: Tensor, test: Tensor, seed: int, *, linear: bool) -> NDArray[np.float32]:
    """Each test patch's chance of each class. Features are standardised, so that a final norm's scale is no merit."""
    torch.manual_seed(seed)
    spread, centre = torch.std_mean(training, (0, 1))
    training, test = ((own - centre) / (spread + 1e-6) for own in (training, test))
    probe, steps = (
        Probe(len(training[0]), training.shape[2], labels.shape[2], linear=linear),
        EPOCHS * math.ceil(len(labels) / BATCH),
    )
    optimiser = torch.optim.AdamW(probe.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps := max(steps, FEWEST_STEPS), 1e-4)
    for _ in range(steps):
        batch = torch.randperm(len(labels))[:BATCH]
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(probe(training[batch]), labels[batch].float()).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        return probe(test).sigmoid().numpy()


def image_weights(images: int) -> NDArray[np.float32]:
    """How often each is drawn in each resample. The first row is the sample itself."""
    drawn = np.random.default_rng(0).multinomial(images, np.full(images, 1 / images), RESAMPLES)
    return np.vstack([np.ones(images), drawn]).astype(np.float32)


def precision_and_recall(
    chances: NDArray[np.float32], labels: NDArray[np.bool_], weights: NDArray[np.float32]
) -> NDArray[np.float64]:
    """Average precision and recall at 0.5, as means over the classes, for each row of weights on the images."""
    found = []
    for chance, label in zip(np.moveaxis(chances, 2, 0), np.moveaxis(labels, 2, 0), strict=True):
        order = np.argsort(-chance, axis=None, kind="stable")
        ends = np.flatnonzero(np.diff(chance.ravel()[order], append=-1))  # Equal chances share one threshold.
        counted = weights[:, order // chance.shape[1]]
        hits, taken = ((counted * own).cumsum(1)[:, ends] for own in (label.ravel()[order], 1))
        present = np.where(hits[:, -1] > 0, hits[:, -1], np.nan)
        precision = (np.diff(hits, prepend=0) * hits / taken.clip(1)).sum(1)
        found.append([precision / present, weights @ (label & (chance >= 0.5)).sum(1) / present])
    return np.ma.masked_invalid(found).mean(0).filled(np.nan)
