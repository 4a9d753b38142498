"""SR-WDRO's reweighting beside a cone solver's: `python -m benchmarks.reweighting`."""

import math
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import cvxpy
import numpy as np
from numpy.typing import NDArray

from steerboard.methods.sr_wdro.reweighting import worst_weights

GAMMA, BATCH, BATCHES = 0.1, 128, 200
Solver = Callable[[NDArray[np.float64]], NDArray[np.float64]]


def cone_solver(count: int, gamma: float) -> Solver:
    """Compiled once, so that only its solving is timed."""
    losses, weights = cvxpy.Parameter(count), cvxpy.Variable(count)
    limits = [cvxpy.sum(weights) == 1, cvxpy.sum(cvxpy.log(weights)) / count >= -gamma - math.log(count)]
    problem = cvxpy.Problem(cvxpy.Maximize(losses @ weights), limits)

    def solve(values: NDArray[np.float64]) -> NDArray[np.float64]:
        losses.value = values
        problem.solve(solver="CLARABEL")
        return weights.value

    solve(np.arange(count, dtype=float))
    return solve


def main() -> None:
    solvers: list[Solver] = [partial(worst_weights, gamma=GAMMA), cone_solver(BATCH, GAMMA)]
    seconds, gaps = [list[float](), list[float]()], []
    for batches in np.random.default_rng(0).exponential(size=(10, BATCHES // 10, BATCH)):
        objectives = []
        for solve, own in zip(solvers, seconds, strict=True):
            began = time.perf_counter()
            objectives.append([solve(losses) @ losses for losses in batches])
            own.append((time.perf_counter() - began) / len(batches))
        gaps.append(abs(np.diff(objectives, axis=0)).max())
    ratios = np.divide(seconds[1], seconds[0])
    print(f"Root: {1e6 * median(seconds[0]):.0f} µs. Cone solver: {1e6 * median(seconds[1]):.0f} µs.")
    print(f"{np.median(ratios):.0f} times faster ({ratios.min():.0f} to {ratios.max():.0f}).")
    print(f"The objectives agree within {max(gaps):.0e}.")


if __name__ == "__main__":
    main()
