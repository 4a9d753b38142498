"""The worst weights p for a batch's losses: max Σ pᵢℓᵢ, subject to KL(uniform ‖ p) ≤ γ.

At the optimum pᵢ ∝ 1 / (ν − ℓᵢ), for the one ν above every loss at which the divergence is γ. With dᵢ = max ℓ − ℓᵢ and
u = 1 / (ν − max ℓ), that is pᵢ ∝ 1 / (1 + u·dᵢ), and the divergence rises with u from 0 without end.
"""

import math

import numpy as np
from numpy.typing import NDArray

TOLERANCE, MOST_STEPS, LONGEST_STEP = 1e-6, 100, 3.0


def worst_weights(losses: NDArray[np.float64], gamma: float) -> NDArray[np.float64]:
    """Newton's method on log u, which falls back on bisection if it leaves its bracket."""
    count, gaps = len(losses), losses.max() - losses
    if gamma < 1e-14 or not (total := gaps.sum()) > 0:
        return np.full(count, 1 / count)
    gaps *= count / total
    # For a small γ the divergence is u² · variance / 2.
    low, high, at = -math.inf, math.inf, math.log(2 * gamma / (gaps @ gaps / count - 1)) / 2
    for _ in range(MOST_STEPS):
        scaled = math.exp(at) * gaps
        weights = 1 / (1 + scaled)
        mean = weights.sum() / count
        excess = math.log(mean) + np.log1p(scaled).sum() / count - gamma
        slope = weights @ weights / count / mean - mean
        step = max(-LONGEST_STEP, min(LONGEST_STEP, -excess / max(slope, 1e-300)))
        low, high = (at, high) if excess < 0 else (low, at)
        at = at + step if low <= at + step <= high else (low + high) / 2
        if abs(step) < TOLERANCE:  # Newton's method converges quadratically, so the error left is far smaller.
            break
    weights = 1 / (1 + math.exp(at) * gaps)
    return weights / weights.sum()
