"""PaLD-PE: a Bayesian estimate of the share δ that an LLM wrote, from a text's score T."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steerboard.detect.thresholds import FALSE_ALARM_RATE, Verdict, threshold_for
from steerboard.methods.pald.splicing import KnownText

Array = NDArray[np.float64]
Levels = Mapping[float, Sequence[float]]  # Known shares from 0 to 1, and the scores of the texts at each.
Prior = Literal["uniform", "beta"]

GRID = np.linspace(0, 1, 1001)
BANDWIDTH_FLOOR = 0.05  # In standard deviations of all the known scores.
NEARLY = 0.1  # A share this close to 0 or 1 counts as that.


def level_density(score: float, known_scores: Sequence[float], floor: float = 0) -> float:
    """log φ_k(T): a Gaussian KDE with Scott's bandwidth."""
    known = np.asarray(known_scores)
    bandwidth = max(known.std(ddof=1) * len(known) ** -0.2 if len(known) > 1 else 0, floor)
    exponents = -0.5 * ((score - known) / bandwidth) ** 2
    return float(np.logaddexp.reduce(exponents) - np.log(len(known) * bandwidth * np.sqrt(2 * np.pi)))


def posterior(score: float, levels: Levels, prior: Prior = "uniform") -> Array:
    """p(δ | T) on GRID. Between two levels, the likelihood is a mixture of theirs."""
    shares = sorted(levels)
    floor = BANDWIDTH_FLOOR * (float(np.concatenate(list(levels.values())).std()) or 1)
    log_densities = np.array([level_density(score, levels[share], floor) for share in shares])
    likelihood = np.interp(GRID, shares, np.exp(log_densities - log_densities.max()))
    weighed = likelihood * (GRID * (1 - GRID) if prior == "beta" else 1)
    return weighed / weighed.sum()


def mode(density: Array) -> float:
    return float(GRID[density.argmax()])


def mean(density: Array) -> float:
    return float(GRID @ density)


def highest_density(density: Array, mass: float = 0.95) -> NDArray[np.bool_]:
    """The fewest points of GRID that hold that mass. They need not be contiguous."""
    order = np.argsort(-density, kind="stable")
    inside = np.zeros(len(GRID), bool)
    inside[order[: np.searchsorted(np.cumsum(density[order]), mass) + 1]] = True
    return inside


@dataclass(frozen=True)
class Estimate:
    mode: float
    mean: float
    low: float
    high: float
    covers: bool  # Whether the 95% set, which may have gaps, holds the known share.
    verdict: Verdict
    in_range: bool  # Whether the score lies within the range of the calibration's scores.


class Calibrated:
    """PaLD's estimator for one scorer, calibrated on texts of known authorship."""

    def __init__(
        self, texts: Sequence[KnownText], scores: Sequence[float], levels: int, prior: Prior = "uniform"
    ) -> None:
        self.shares, self.scores, self._prior = np.array([text.share for text in texts]), np.array(scores), prior
        self.levels: dict[float, list[float]] = {}
        for known, score in zip(self.shares.tolist(), scores, strict=True):
            step = min(max(round(known * (levels - 1)), 1), levels - 2)
            self.levels.setdefault(known if known in (0, 1) else step / (levels - 1), []).append(score)
        self.gate = threshold_for(self.levels[0], FALSE_ALARM_RATE)

    def estimate(self, score: float, known: float) -> Estimate:
        """Estimate a text's share. The verdict comes from a test against the human texts' scores."""
        density = posterior(score, self.levels, self._prior)
        inside, likeliest = highest_density(density), mode(density)
        if score > self.gate:
            verdict: Verdict = "all" if likeliest >= 1 - NEARLY else "some"
        else:
            verdict = "none" if likeliest <= NEARLY else "cannot tell"
        low, high = GRID[inside][[0, -1]].tolist()
        covers = bool(inside[round(known * (len(GRID) - 1))])
        in_range = bool(self.scores.min() <= score <= self.scores.max())
        return Estimate(likeliest, mean(density), low, high, covers, verdict, in_range)

    def isotonic(self, scores: Sequence[float]) -> list[float]:
        from sklearn.isotonic import IsotonicRegression  # Slow to import.

        return list(IsotonicRegression(out_of_bounds="clip").fit(self.scores, self.shares).predict(scores).tolist())
