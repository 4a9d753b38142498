"""Lowering g(θ): Sign-OPT, Prior-Sign-OPT and Prior-OPT differ only in how they estimate its gradient."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from steerboard.methods.prior_opt.rays import BudgetError, Oracle, unit

STARTS, TRIES, FIRST_STEP, LONGEST_GRADIENT = 100, 15, 0.2, 0.1
COARSE = 1e-3  # The tolerance for a radius that is only compared with another.
Prior = Callable[[Tensor, float], Tensor | None]  # A surrogate's gradient of g, from θ and g(θ).
Signs = Callable[[Tensor], Tensor]
Slope = Callable[[Tensor], float]
Estimator = Callable[[Tensor, int, Signs, Slope], Tensor]


def basis_of(priors: Sequence[Tensor], probes: int, dimensions: int, rng: torch.Generator) -> Tensor:
    """Orthonormal rows: first the priors' directions, and then random ones."""
    random = torch.randn(probes - len(priors), dimensions, generator=rng)
    return torch.linalg.qr(torch.vstack([*(prior.float() for prior in priors), random]).T).Q.T.double()


def from_signs(basis: Tensor, priors: int, signs: Signs, slope: Slope) -> Tensor:
    """Prior-Sign-OPT's gradient estimate. With no prior, it is Sign-OPT's."""
    return signs(basis) @ basis / len(basis)


def from_slopes(basis: Tensor, priors: int, signs: Signs, slope: Slope) -> Tensor:
    """Prior-OPT's gradient estimate, which measures the slope along each prior and along the random probes' sum."""
    directions = torch.vstack([basis[:priors], unit(signs(basis[priors:]) @ basis[priors:])])
    slopes = torch.tensor([slope(direction) for direction in directions], dtype=basis.dtype)
    finite = slopes.isfinite()
    return slopes[finite] @ directions[finite] / finite.sum().clamp(min=1)


class Search:
    def __init__(self, oracle: Oracle, probes: int, sigma: float, seed: int) -> None:
        self.oracle, self.sigma, self.rng = oracle, sigma, torch.Generator().manual_seed(seed)
        self.dimensions = oracle.goal.dimensions
        self.probes, self.alpha = min(probes, self.dimensions), FIRST_STEP
        self.theta, self.radius = torch.zeros(self.dimensions, dtype=torch.float64), math.inf

    def start(self, aims: Sequence[Tensor] = ()) -> None:
        """Start on the best ray towards one of the examples in `aims`. With no target, random rays are tried too."""
        random = torch.randn(STARTS if self.oracle.goal.target is None else 0, self.dimensions, generator=self.rng)
        with suppress(BudgetError):
            for direction in (*aims, *unit(random)):
                theta = unit(direction.double())
                if self.radius < math.inf:
                    self._take_if_better(theta)
                else:
                    near = direction.norm().item()
                    self.theta, self.radius = theta, self.oracle.radius(theta, near, COARSE, stride=1)

    def descend(self, estimator: Estimator, priors: Sequence[Prior]) -> None:
        """Descend the estimated gradient of g until the query budget is spent."""
        with suppress(BudgetError):
            while self.radius < math.inf:
                # A probe moves g by far less than COARSE, so its sign needs g to be known more closely.
                self.radius = self.oracle.radius_below(self.theta, self.radius, self.sigma / 500, COARSE)
                found = [each for prior in priors if (each := prior(self.theta, self.radius)) is not None]
                found = found[: self.probes - 1]
                basis = basis_of(found, self._affordable(len(found)), self.dimensions, self.rng)
                gradient = estimator(basis, len(found), self._signs, self._slope)
                self._line_search(gradient * (LONGEST_GRADIENT / gradient.norm().clamp(min=LONGEST_GRADIENT)))

    def _affordable(self, priors: int) -> int:
        """The number of probes for this round. The last has fewer, to leave queries for its line search."""
        return max(priors + 1, int(min(self.probes, (self.oracle.budget - self.oracle.queries) / 2)))

    def _signs(self, directions: Tensor) -> Tensor:
        return 1 - 2 * self.oracle.ask_many(self.radius * unit(self.theta + self.sigma * directions)).double()

    def _slope(self, direction: Tensor) -> float:
        turned = unit(self.theta + self.sigma * direction)
        return (self.oracle.radius(turned, self.radius, self.sigma / 100, self.sigma) - self.radius) / self.sigma

    def _line_search(self, gradient: Tensor) -> None:
        theta, radius = self.theta, self.radius
        for _ in range(TRIES):
            if not self._take_if_better(unit(theta - self.alpha * gradient)):
                break
            self.alpha *= 2
        for _ in range(TRIES):
            if self.radius < radius:
                break
            self.alpha /= 4
            self._take_if_better(unit(theta - self.alpha * gradient))
        if self.alpha < 1e-4:
            self.alpha, self.sigma = 1, max(self.sigma / 10, 1e-8)

    def _take_if_better(self, theta: Tensor) -> bool:
        """Move to θ if its radius is smaller. One query rejects a ray that does not flip at the best radius so far."""
        if not self.oracle.ask(self.radius * theta):
            return False
        if (radius := self.oracle.radius_below(theta, self.radius, COARSE)) == self.radius:
            return False
        self.theta, self.radius = theta, radius
        return True
