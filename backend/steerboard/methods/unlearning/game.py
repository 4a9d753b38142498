"""The auditor's best response a*(θ), and its utility M. Autograd through each solve gives the implicit gradient."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy.optimize import linprog
from torch import Tensor

RIDGE, SPARSITY = 0.1, 1e-3  # The penalty ρ of the fast auditor, and of the hinge auditor.
SPLITS, FITTED_SHARE, FEWEST_IN_GROUP = 3, 0.7, 4
Auditor = Callable[[Tensor, Tensor], Tensor]  # From features with a 1 appended, and labels ±1, to weights.
Split = tuple[Tensor, Tensor]  # The rows that an auditor is fitted on, and the rows that it is scored on.


def features(logits: Tensor, targets: Tensor) -> Tensor:
    """What the auditor sees of each row: its logits, its loss, and a constant 1."""
    loss = torch.nn.functional.cross_entropy(logits, targets, reduction="none")
    return torch.column_stack([logits, loss, torch.ones_like(loss)])


def fast_auditor(rows: Tensor, members: Tensor) -> Tensor:
    """Minimises mean max(0, 1 − y·w·s)² + ρ·|w|²/2: a ridge regression on the rows whose margin is below 1."""

    def solved(active: Tensor) -> Tensor:
        ridge = len(rows) * RIDGE / 2 * torch.eye(rows.shape[1], dtype=rows.dtype)
        return torch.linalg.solve(rows[active].T @ rows[active] + ridge, rows[active].T @ members[active])

    def objective(weights: Tensor) -> Tensor:
        return (1 - members * (rows @ weights)).relu().square().mean() + RIDGE / 2 * weights @ weights

    with torch.no_grad():
        weights = rows.new_zeros(rows.shape[1])
        for _ in range(100):  # Newton's steps, halved where they overshoot.
            step = solved(active := members * (rows @ weights) < 1) - weights
            if torch.equal(members * (rows @ (weights + step)) < 1, active):
                break
            sizes = (0.5**halvings for halvings in range(30))
            weights = weights + step * next((n for n in sizes if objective(weights + n * step) < objective(weights)), 0)
    return solved(active)


def hinge_auditor(rows: Tensor, members: Tensor) -> Tensor:
    """Minimises mean max(0, 1 − y·w·s) + ρ·|w|₁. At its vertex, the rows on the margin fix the weights in use."""
    signed, (count, width) = (members[:, None] * rows).detach().numpy(), rows.shape
    costs = np.r_[np.full(2 * width, SPARSITY), np.full(count, 1 / count)]
    found = linprog(costs, -np.c_[signed, -signed, np.eye(count)], -np.ones(count), method="highs-ds").x
    weights = found[:width] - found[width : 2 * width]
    used, on_margin = abs(weights) > 1e-9, abs(signed @ weights - 1) < 1e-6
    selection = torch.eye(width, dtype=rows.dtype)[:, used]
    return selection @ torch.linalg.pinv(rows[on_margin][:, used]) @ members[on_margin]


AUDITORS: dict[str, Auditor] = {"fast": fast_auditor, "hinge": hinge_auditor}


def splits(members: Tensor, classes: Tensor, rng: torch.Generator) -> Iterator[Split]:
    """Yield three random splits for each class. Classes with too few members or non-members are pooled."""
    groups = classes.clone()
    for each in classes.unique():
        if min(((classes == each) & (members == side)).sum() for side in (1, -1)) < FEWEST_IN_GROUP:
            groups[classes == each] = -1
    for group in groups.unique():
        sides = [((groups == group) & (members == side)).nonzero()[:, 0] for side in (1, -1)]
        for _ in range(SPLITS if min(map(len, sides)) >= 2 else 0):
            shuffled = [side[torch.randperm(len(side), generator=rng)] for side in sides]
            fitted, scored = zip(
                *(side.tensor_split([int(FITTED_SHARE * len(side))]) for side in shuffled), strict=True
            )
            yield torch.cat(fitted), torch.cat(scored)


def utility(rows: Tensor, members: Tensor, parts: list[Split], auditor: Auditor) -> Tensor:
    """M: the auditors' negated hinge loss on their held-out rows, divided by the number of rows."""
    hinges = [(1 - members[held] * (rows[held] @ auditor(rows[fit], members[fit]))).relu().sum() for fit, held in parts]
    return -sum(hinges, 0 * rows.sum()) / len(rows)


def gradient_error(value_of: Callable[[Tensor], Tensor], at: Tensor, rng: torch.Generator) -> float:
    """The relative difference between autograd and central differences, along a random direction."""
    at, direction = at.detach().requires_grad_(), torch.randn(at.shape, generator=rng, dtype=at.dtype)
    slope = (torch.autograd.grad(value_of(at), at)[0] * direction).sum()
    measured = (value_of(at + 1e-7 * direction) - value_of(at - 1e-7 * direction)).detach() / 2e-7
    return float((slope - measured).abs() / measured.abs().clamp_min(1e-6))
