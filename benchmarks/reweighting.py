"""SR-WDRO's reweighting beside a cone solver's: `python -m benchmarks.reweighting`."""

import time
from functools import partial
from statistics import median

import numpy as np

from steerboard.methods.sr_wdro.reweighting import worst_weights
from tests.support.cone import Solver, cone_solver

GAMMA, BATCH, BATCHES = 0.1, 128, 200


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
