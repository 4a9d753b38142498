"""Changing each input by about ε, so as to raise its loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Losses = Callable[[Tensor], Tensor]  # Each row's, at these inputs.


@dataclass(frozen=True)
class Ball:
    epsilon: float
    movable: Tensor
    limits: tuple[float, float]

    def climb(self, losses: Losses, inputs: Tensor, steps: int, chance: torch.Generator, pull: float = 1) -> Tensor:
        """What strays beyond ε is pulled back by the share λ, which is `pull`. At 1, this is PGD."""
        stride = self.epsilon * max(2.5 / steps, 0.25)
        delta = self._valid(inputs, self.epsilon * (2 * torch.rand(inputs.shape, generator=chance) - 1))
        for _ in range(steps):
            delta = delta + stride * _uphill(losses, inputs + delta)
            delta = self._valid(inputs, delta - pull * (delta - delta.clamp(-self.epsilon, self.epsilon)))
        return inputs + delta

    def one_step(self, losses: Losses, inputs: Tensor) -> Tensor:
        """FGSM."""
        return inputs + self._valid(inputs, self.epsilon * _uphill(losses, inputs))

    def _valid(self, inputs: Tensor, delta: Tensor) -> Tensor:
        return (inputs + delta * self.movable).clamp(*self.limits) - inputs


@torch.enable_grad()
def _uphill(losses: Losses, inputs: Tensor) -> Tensor:
    """It leaves the parameters' gradients alone."""
    inputs = inputs.detach().requires_grad_()
    return torch.autograd.grad(losses(inputs).sum(), inputs)[0].sign()
