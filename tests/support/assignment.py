"""The balanced stable marriage as CP-SAT's assignment model. It knows nothing of rotations, so it can check them."""

import numpy as np
from ortools.sat.python import cp_model

from steerboard.methods.isorropia.rotations import NEVER, Ranks


def assignment_model(ranks_a: Ranks, ranks_b: Ranks) -> cp_model.CpModel:
    model = cp_model.CpModel()
    x = {(a, b): model.new_bool_var("") for a, b in np.argwhere((ranks_a < NEVER) & (ranks_b.T < NEVER)).tolist()}
    of_a = [[(int(ranks_a[a, b]), x[a, b]) for b in range(len(ranks_b)) if (a, b) in x] for a in range(len(ranks_a))]
    of_b = [[(int(ranks_b[b, a]), x[a, b]) for a in range(len(ranks_a)) if (a, b) in x] for b in range(len(ranks_b))]
    complete = len(x) == len(ranks_a) ** 2 == len(ranks_b) ** 2
    for options in of_a + of_b:
        (model.add_exactly_one if complete else model.add_at_most_one)(pair for _, pair in options)
    for (a, b), pair in x.items():  # Either they are paired, or one of them has someone better.
        better = [other for rank, other in of_a[a] if rank < ranks_a[a, b]]
        model.add_bool_or([pair, *better, *(other for rank, other in of_b[b] if rank < ranks_b[b, a])])
    balance = model.new_int_var(0, ranks_a.size, "balance")
    for side in (of_a, of_b):
        model.add(balance >= sum(rank * pair for options in side for rank, pair in options))
    model.minimize(balance)
    return model


def optimum(model: cp_model.CpModel, workers: int = 1) -> int:
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = workers
    if solver.solve(model) != cp_model.OPTIMAL:
        raise RuntimeError("CP-SAT proved no optimum.")
    return round(solver.objective_value)


def ranks_of(lists: np.ndarray) -> Ranks:
    return (lists.argsort(axis=1) + 1).astype(np.int32)
