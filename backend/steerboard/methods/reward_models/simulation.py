"""The paper's simulated annotator, and its measure: the gold reward of the best of N answers."""

from math import comb

import numpy as np

from steerboard.training.heads import Array

SAME, CROSS = "Same prompt", "Different prompts"


def draw_pairs(
    prompts: Array, candidates: int, count: int, pairing: str, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw pairs at random. Return the index of the prompt, and that of the answer, on each side of each."""

    def two(among: int, *, distinct: bool) -> Array:
        first = rng.integers(among, size=count)
        return np.c_[first, (first + rng.integers(1, among, size=count) * distinct) % among]

    owners = prompts[two(len(prompts), distinct=pairing == CROSS)]
    return owners, two(candidates, distinct=True)


def first_wins(gaps: Array, beta: float, rng: np.random.Generator) -> Array:
    """Whether the first answer wins, with probability σ(β·(g₁ − g₂)/s). `gaps` are already divided by s."""
    return rng.logistic(size=len(gaps)) < beta * gaps


def best_of(rewards: Array, gold: Array, n: int) -> float:
    """The expected gold reward of the top-ranked among n of one prompt's K answers: Σᵢ g₍ᵢ₎·C(i−1, n−1)/C(K, n)."""
    _, tie, sizes = np.unique(rewards, return_inverse=True, return_counts=True)
    ranked = np.repeat(np.bincount(tie, gold) / sizes, sizes)
    return float(ranked @ [comb(below, n - 1) / comb(len(gold), n) for below in range(len(gold))])


def spearman(rewards: Array, gold: Array) -> float:
    """Spearman's rank correlation, or 0 if either side is constant."""
    from scipy.stats import spearmanr

    return float(spearmanr(rewards, gold).statistic) if np.ptp(rewards) and np.ptp(gold) else 0
