"""Lowering g(θ): Sign-OPT, Prior-Sign-OPT and Prior-OPT differ only in how they estimate its gradient."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from steerboard.methods.prior_opt.rays import Oracle, SpentError, unit

STARTS, TRIES, FIRST_STEP, LONGEST_GRADIENT = 100, 15, 0.2, 0.1
COARSE = 1e-3  # A radius's tolerance where it is only compared with another.
Prior = Callable[[Tensor, float], Tensor | None]  # A surrogate's gradient of g, from θ and g(θ).
Signs = Callable[[Tensor], Tensor]
Slope = Callable[[Tensor], float]
Estimator = Callable[[Tensor, int, Signs, Slope], Tensor]


def basis_of(priors: Sequence[Tensor], probes: int, dimensions: int, chance: torch.Generator) -> Tensor:
    """Orthonormal rows: the priors', and then random ones."""
    random = torch.randn(probes - len(priors), dimensions, generator=chance)
    return torch.linalg.qr(torch.vstack([*(prior.float() for prior in priors), random]).T).Q.T.double()


def from_signs(basis: Tensor, priors: int, signs: Signs, slope: Slope) -> Tensor:
    """Prior-Sign-OPT, which with no prior is Sign-OPT."""
    return signs(basis) @ basis / len(basis)


def from_slopes(basis: Tensor, priors: int, signs: Signs, slope: Slope) -> Tensor:
    """Prior-OPT measures how much each prior is worth, beside the sum of the random probes."""
    directions = torch.vstack([basis[:priors], unit(signs(basis[priors:]) @ basis[priors:])])
    slopes = torch.tensor([slope(direction) for direction in directions], dtype=basis.dtype)
    finite = slopes.isfinite()
    return slopes[finite] @ directions[finite] / finite.sum().clamp(min=1)


class Search:
    def __init__(self, oracle: Oracle, probes: int, sigma: float, seed: int) -> None:
        self.oracle, self.sigma, self.chance = oracle, sigma, torch.Generator().manual_seed(seed)
        self.dimensions = oracle.goal.dimensions
        self.probes, self.alpha = min(probes, self.dimensions), FIRST_STEP
        self.theta, self.radius = torch.zeros(self.dimensions, dtype=torch.float64), math.inf

    def start(self, aims: Sequence[Tensor] = ()) -> None:
        """The best of `aims`, which lead to examples that would do, and with no target, of some random directions."""
        random = torch.randn(STARTS * (self.oracle.goal.target is None), self.dimensions, generator=self.chance)
        with suppress(SpentError):
            for direction in (*aims, *unit(random)):
                theta = unit(direction.double())
                if self.radius < math.inf:
                    self._take_if_better(theta)
                else:
                    near = direction.norm().item()
                    self.theta, self.radius = theta, self.oracle.radius(theta, near, COARSE, stride=1)

    def descend(self, estimator: Estimator, priors: Sequence[Prior]) -> None:
        """Until the budget is spent."""
        with suppress(SpentError):
            while self.radius < math.inf:
                # A probe moves g by far less than COARSE, so its sign needs g to be known more closely.
                self.radius = self.oracle.radius_below(self.theta, self.radius, self.sigma / 500, COARSE)
                found = [own for prior in priors if (own := prior(self.theta, self.radius)) is not None]
                found = found[: self.probes - 1]
                basis = basis_of(found, self._affordable(len(found)), self.dimensions, self.chance)
                gradient = estimator(basis, len(found), self._signs, self._slope)
                self._line_search(gradient * (LONGEST_GRADIENT / gradient.norm().clamp(min=LONGEST_GRADIENT)))

    def _affordable(self, priors: int) -> int:
        """The last round probes less, so that what is left of the budget is still of use."""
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
        """One query drops a direction that does not flip at the best radius so far."""
        if not self.oracle.ask(self.radius * theta):
            return False
        if (radius := self.oracle.radius_below(theta, self.radius, COARSE)) == self.radius:
            return False
        self.theta, self.radius = theta, radius
        return True
