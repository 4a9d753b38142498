"""SR-WDRO's reweighting as a cone programme, which is the reference for its root finder."""

import math
from collections.abc import Callable

import cvxpy
import numpy as np
from numpy.typing import NDArray

Solver = Callable[[NDArray[np.float64]], NDArray[np.float64]]


def cone_solver(count: int, gamma: float) -> Solver:
    """The problem is compiled here, once, so that a benchmark times only the solving."""
    losses, weights = cvxpy.Parameter(count), cvxpy.Variable(count)
    limits = [cvxpy.sum(weights) == 1, cvxpy.sum(cvxpy.log(weights)) / count >= -gamma - math.log(count)]
    problem = cvxpy.Problem(cvxpy.Maximize(losses @ weights), limits)

    def solve(values: NDArray[np.float64]) -> NDArray[np.float64]:
        losses.value = values
        problem.solve(solver="CLARABEL")
        return weights.value

    solve(np.arange(count, dtype=float))
    return solve
