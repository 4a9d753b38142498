"""Adversarial perturbations: changing each input by about ε, so as to raise its loss."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Losses = Callable[[Tensor], Tensor]  # Gives each row's loss at the given inputs.


@dataclass(frozen=True)
class Ball:
    """The allowed perturbations: up to ε for each movable value, within the inputs' limits."""

    epsilon: float
    movable: Tensor
    limits: tuple[float, float]

    def climb(self, losses: Losses, inputs: Tensor, steps: int, rng: torch.Generator, pull: float = 1) -> Tensor:
        """Climb the loss. Any excess over ε is pulled back by the share `pull` (λ), so at 1 this is PGD."""
        stride = self.epsilon * max(2.5 / steps, 0.25)
        delta = self._valid(inputs, self.epsilon * (2 * torch.rand(inputs.shape, generator=rng) - 1))
        for _ in range(steps):
            delta = delta + stride * _uphill(losses, inputs + delta)
            delta = self._valid(inputs, delta - pull * (delta - delta.clamp(-self.epsilon, self.epsilon)))
        return inputs + delta

    def one_step(self, losses: Losses, inputs: Tensor) -> Tensor:
        """The fast gradient sign method (FGSM)."""
        return inputs + self._valid(inputs, self.epsilon * _uphill(losses, inputs))

    def _valid(self, inputs: Tensor, delta: Tensor) -> Tensor:
        return (inputs + delta * self.movable).clamp(*self.limits) - inputs


@torch.enable_grad()
def _uphill(losses: Losses, inputs: Tensor) -> Tensor:
    """The sign of the loss's gradient in the inputs. The parameters' gradients are left alone."""
    inputs = inputs.detach().requires_grad_()
    return torch.autograd.grad(losses(inputs).sum(), inputs)[0].sign()
