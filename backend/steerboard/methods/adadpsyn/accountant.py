"""Rényi differential privacy (RDP), where neighbouring tables differ by one replaced record."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import gammaln, logsumexp

Array = NDArray[Any]
ORDERS = np.arange(2, 257)
BISECTIONS = 3  # The paper's B.
_A, _J = ORDERS[:, None], ORDERS[None, :]
_LOG_BINOMIALS = np.where(_J <= _A, gammaln(_A + 1) - gammaln(_J + 1) - gammaln(np.maximum(_A - _J, 0) + 1), -np.inf)


def adaptive_rho(radius_noise: float, count_noise: float, sum_noise: float, shrinkings: int) -> float:
    """The ρ at which one token is (a, a·ρ)-RDP. Every round is charged, even after an early stop."""
    return (2 * BISECTIONS / radius_noise**2 + shrinkings / count_noise**2 + (shrinkings + 1) / sum_noise**2) / 2


def cost(rho: float, rate: float, steps: int) -> Array:
    """The RDP, at each order, of `steps` tokens that each sample a share `rate` of a pool (Wang et al., 2019)."""
    growth = np.log(2) + ORDERS * (ORDERS - 1) * rho
    growth[0] = min(growth[0], np.log(4) + 2 * rho + np.log(-np.expm1(-2 * rho)))
    sampled = np.logaddexp(0, logsumexp(_LOG_BINOMIALS + ORDERS * np.log(rate) + growth, axis=1)) / (ORDERS - 1)
    return steps * np.minimum(sampled, ORDERS * rho)


def epsilon(total: Array, delta: float) -> float:
    return max(0, float(np.min(total + np.log1p(-1 / ORDERS) - np.log(delta * ORDERS) / (ORDERS - 1))))


@cache
def largest_rho(target: float, delta: float, rate: float, steps: int) -> float:
    """The largest ρ within the target ε, less a little so that rounding never overspends. 0 if there is none."""

    def excess(log_rho: float) -> float:
        return epsilon(cost(np.exp(log_rho), rate, steps), delta) - target

    return float(np.exp(brentq(excess, -25, 10, xtol=1e-9) - 1e-8)) if excess(-25) < 0 else 0
