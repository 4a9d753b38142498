"""Queries a classifier for labels, to find g(θ): the radius at which the ray along θ flips the label."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Logits = Callable[[Tensor], Tensor]
FARTHEST, NEAREST = 1_000.0, 1e-6  # These radii end the search if the label never flips, or always does.


class BudgetError(Exception):
    """The budget does not cover the next query."""


@dataclass(frozen=True)
class Goal:
    """An input to attack, and what counts as a flip. A change is a vector with an entry for each movable value."""

    original: Tensor
    label: int
    movable: Tensor
    limits: tuple[float, float] = (-math.inf, math.inf)
    target: int | None = None

    @property
    def dimensions(self) -> int:
        return int(self.movable.sum())

    def changed(self, changes: Tensor) -> Tensor:
        if changes.shape[1] < self.original.numel():
            changes = changes.new_zeros(len(changes), *self.movable.shape).masked_scatter(self.movable, changes)
        return (self.original + changes.view(-1, *self.original.shape).to(self.original.dtype)).clamp(*self.limits)

    def flips(self, logits: Tensor) -> Tensor:
        return logits.argmax(1) != self.label if self.target is None else logits.argmax(1) == self.target


class Oracle:
    """Counts the queries to the audited classifier, answers only whether the label flipped, and keeps the best flip."""

    def __init__(self, logits: Logits, goal: Goal, budget: float = math.inf) -> None:
        self.logits, self.goal, self.budget, self.queries = logits, goal, budget, 0
        self.best, self.history = goal.original, list[tuple[int, float]]()

    @property
    def distortion(self) -> float:
        return self.history[-1][1] if self.history else math.inf

    @torch.no_grad()
    def ask_many(self, changes: Tensor) -> Tensor:
        if self.queries + len(changes) > self.budget:
            raise BudgetError
        self.queries += len(changes)
        return self.goal.flips(self.logits(self.goal.changed(changes)))

    def ask(self, change: Tensor) -> bool:
        """Query one change, and keep it if it is the best. Batches are not kept: their rounding can alter a label."""
        if flipped := bool(self.ask_many(change[None])):
            [changed] = self.goal.changed(change[None])
            if (distance := (changed - self.goal.original).norm().item()) < self.distortion:
                self.best = changed
                self.history.append((self.queries, distance))
        return flipped

    def radius(self, theta: Tensor, near: float, tolerance: float, stride: float = 0.01) -> float:
        """Find g(θ) to a relative `tolerance`, searching from `near` in doubling strides. The result is a flip."""
        if self.ask(near * theta):
            return self.radius_below(theta, near, tolerance, stride)
        while not self.ask((far := near * (1 + stride)) * theta):
            if far > FARTHEST:
                return math.inf
            near, stride = far, 2 * stride
        return self.bisect(theta, near, far, tolerance)

    def radius_below(self, theta: Tensor, far: float, tolerance: float, stride: float = 0.01) -> float:
        """Find g(θ), given that the ray is known to flip the label at `far`."""
        while (near := far / (1 + stride)) > NEAREST and self.ask(near * theta):
            far, stride = near, 2 * stride
        return self.bisect(theta, near, far, tolerance)

    def bisect(self, theta: Tensor, near: float, far: float, tolerance: float) -> float:
        while far - near > tolerance * far:
            middle = (near + far) / 2
            near, far = (near, middle) if self.ask(middle * theta) else (middle, far)
        return far


def unit(vectors: Tensor) -> Tensor:
    return torch.nn.functional.normalize(vectors, dim=-1, eps=1e-30)
