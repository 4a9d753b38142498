"""PaLD: Detection of Text Partially Written by Large Language Models. Lei, Hsu and Chen, ICLR 2025.

The share δ of a text that an LLM wrote gets a Bayesian estimate from a text score T, with a Gaussian KDE of T at each
known level of δ (the paper's PaLD-PE; the details are a reconstruction). Sentences are located by a two-state model
of authorship runs in place of the paper's subset search, so that one forward pass serves a whole text.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

GRID = np.linspace(0, 1, 1001)
BANDWIDTH_FLOOR = 0.03


def level_density(score: float, known_scores: Sequence[float]) -> float:
    """log φ_k(T): a Gaussian KDE with Scott's bandwidth, and a floor under it."""
    known = np.asarray(known_scores)
    bandwidth = max(known.std(ddof=1) * len(known) ** -0.2, BANDWIDTH_FLOOR)
    exponents = -0.5 * ((score - known) / bandwidth) ** 2
    return float(np.logaddexp.reduce(exponents) - np.log(len(known) * bandwidth * np.sqrt(2 * np.pi)))


def share_posterior(score: float, levels: Sequence[Sequence[float]], prior: Array) -> Array:
    """p(δ | T) on GRID. `levels` holds the known scores at evenly spaced shares from 0 to 1."""
    log_densities = np.array([level_density(score, known) for known in levels])
    likelihood = np.interp(GRID, np.linspace(0, 1, len(levels)), np.exp(log_densities - log_densities.max()))
    posterior = likelihood * prior
    return posterior / posterior.sum()


def share_prior(pure: float) -> Array:
    """Uniform, with the mass `pure` on each of 0 and 1: most real texts have one author."""
    prior = np.full(len(GRID), (1 - 2 * pure) / len(GRID))
    prior[[0, -1]] += pure
    return prior


def median(posterior: Array) -> float:
    return float(GRID[np.searchsorted(np.cumsum(posterior), 0.5)])


def shortest_interval(posterior: Array, mass: float = 0.95) -> tuple[float, float]:
    """The highest-density set, made one piece."""
    through = np.cumsum(posterior)
    ends = np.searchsorted(through, through - posterior + mass)
    widths = np.where(ends < len(GRID), ends - np.arange(len(GRID)), len(GRID))
    start = int(widths.argmin())
    return float(GRID[start]), float(GRID[ends[start]])


def smooth_over_runs(evidence: Array, switch: float) -> Array:
    """Each sentence's log-odds of being the LLM's, given every sentence's evidence (forward-backward).

    The author changes between two sentences with probability `switch`.
    """

    def carried(sequence: Array) -> Array:
        """The log-odds that each sentence inherits from the ones before it."""
        stay, change = np.log1p(-switch), np.log(switch)
        inherited = np.zeros(len(sequence))
        for place in range(1, len(sequence)):
            belief = inherited[place - 1] + sequence[place - 1]
            inherited[place] = np.logaddexp(belief + stay, change) - np.logaddexp(belief + change, stay)
        return inherited

    return evidence + carried(evidence) + carried(evidence[::-1])[::-1]


def run_evidence(evidence: Array) -> float:
    """The log of the mean likelihood ratio over all runs of sentences.

    It is a mean and not a maximum, so a human text does not score higher merely for being long.
    """
    ending_here = total = -np.inf
    for weight in evidence:
        ending_here = weight + np.logaddexp(ending_here, 0)
        total = np.logaddexp(total, ending_here)
    return float(total - np.log(len(evidence) * (len(evidence) + 1) / 2))
