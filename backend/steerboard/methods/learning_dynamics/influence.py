"""One plain gradient step, to first order: Δ log π(y) = −η·⟨∇ log π(y), ∇ Loss⟩.

That is the paper's −η·A·K·G summed over an answer, without building the kernel K.
"""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from steerboard.training import losses
from steerboard.training.policy import Policy
from steerboard.training.sequences import Group

Matrix = list[list[float]]  # A row for each pair that is trained on, and a column for each watched answer.


def gradient(value: Tensor, parameters: Iterable[Tensor]) -> Tensor:
    return torch.cat([each.flatten() for each in torch.autograd.grad(value, list(parameters))]).double()


def predicted_change(watched: Tensor, loss: Tensor, rate: float) -> Tensor:
    """The predicted change, given the watched log-probabilities' gradients as rows, and the loss's gradient."""
    return -rate * watched @ loss


def trace(
    policy: Policy, groups: Sequence[Group], beta: float, rate: float, advance: Callable[[float], None]
) -> dict[str, tuple[Matrix, Matrix]]:
    """For SFT and for DPO's first step: the predicted changes, and those that a real step makes."""
    parameters, start = list(policy.parameters.values()), policy.weights()

    @torch.no_grad()
    def chosen() -> Tensor:
        return torch.cat([policy.log_probs(group, [0]) for group in groups]).double()

    def dpo_loss(group: Group) -> Tensor:
        log_probs = policy.log_probs(group)
        return losses.dpo(log_probs, log_probs.detach(), beta)

    watched, before = torch.stack([gradient(policy.log_probs(each, [0])[0], parameters) for each in groups]), chosen()
    found: dict[str, tuple[Matrix, Matrix]] = {"SFT": ([], []), "DPO": ([], [])}
    for index, group in enumerate(groups):
        for name, slope in (("SFT", -watched[index]), ("DPO", gradient(dpo_loss(group), parameters))):
            found[name][0].append(predicted_change(watched, slope, rate).tolist())
            with torch.no_grad():
                for weight, part in zip(parameters, slope.split([each.numel() for each in parameters]), strict=True):
                    weight -= rate * part.view_as(weight)
            found[name][1].append((chosen() - before).tolist())
            policy.load(start)
        advance((index + 1) / len(groups))
    return found
