"""Ways to choose one token from M probability vectors. `noise(σ, count)` draws that many normal values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from steerboard.methods.adadpsyn.accountant import BISECTIONS, Array

Noise = Callable[[float, int], Array]
WIDEST = math.sqrt(2) / 2  # No two probability vectors are further apart than twice this.
COVERED, MAJORITY = 0.8, 0.55


@dataclass(frozen=True)
class FixedRadius:
    """The baseline of Tang et al. (2024): a noisy mean, with noise for the widest possible spread."""

    sum_noise: float

    def __call__(self, votes: Array, noise: Noise) -> int:
        return int(noisy_centre(votes, WIDEST, self.sum_noise, noise).argmax())


@dataclass(frozen=True)
class Adaptive:
    radius_noise: float
    count_noise: float
    sum_noise: float
    shrinkings: int
    margin: float

    def __call__(self, votes: Array, noise: Noise) -> int:
        *_, (centre, _) = self.balls(votes, noise)
        return int(centre.argmax())

    def balls(self, votes: Array, noise: Noise) -> Iterator[tuple[Array, float]]:
        """Yield the centre c and the radius R of each ball, as they shrink."""
        (count, width), target, radius = votes.shape, self.target_radius(votes, noise), WIDEST
        yield (centre := noisy_centre(votes, radius, self.sum_noise, noise)), radius
        for _ in range(self.shrinkings):
            smaller = target + 2 * self.margin * radius * self.sum_noise * math.sqrt(width) / count
            if smaller > radius or within(votes, centre, smaller) + noise(self.count_noise, 1)[0] < MAJORITY * count:
                return
            radius = smaller
            yield (centre := noisy_centre(projected(votes, centre, radius), radius, self.sum_noise, noise)), radius

    def target_radius(self, votes: Array, noise: Noise) -> float:
        low, high, wanted = 0.0, WIDEST, int(COVERED * len(votes))
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            counts = np.array([crowding(votes, middle), crowding(votes, middle / 2)]) + noise(2 * self.radius_noise, 2)
            low, high = (low, middle) if counts.max() >= wanted else (middle, high)
        return (low + high) / 2


def crowding(votes: Array, radius: float) -> float:
    """L(r): the mean of the t largest counts of neighbours, each capped at t. One record moves it by at most 2."""
    wanted = int(COVERED * len(votes))
    counts = (np.linalg.norm(votes[:, None] - votes, axis=-1) <= radius).sum(1)
    return float(np.sort(np.minimum(counts, wanted))[-wanted:].mean())


def within(votes: Array, centre: Array, radius: float) -> int:
    return int((np.linalg.norm(votes - centre, axis=1) <= radius).sum())


def projected(votes: Array, centre: Array, radius: float) -> Array:
    distances = np.linalg.norm(votes - centre, axis=1, keepdims=True)
    return centre + (votes - centre) * radius / np.maximum(distances, radius)


def noisy_centre(votes: Array, radius: float, sum_noise: float, noise: Noise) -> Array:
    """The normalised noisy sum, which one record moves by at most 2R. If nothing is positive, the largest wins."""
    total = votes.sum(0) + noise(2 * radius * sum_noise, votes.shape[1])
    positive = total.clip(0) if total.max() > 0 else total == total.max()
    return positive / positive.sum()
