"""The losses of fine-tuning. A log-probability here is the sum over an answer's tokens."""

import torch
from torch import Tensor


def sft(log_probs: Tensor, tokens: int) -> Tensor:
    """The mean loss of a token. `tokens` counts those of the whole batch, of which these may be a part."""
    return -log_probs.sum() / tokens


def implicit_reward(log_probs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """r(x, y) = β·[log π(y|x) − log π_ref(y|x)]."""
    return beta * (log_probs - reference)


def margin(log_probs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """h = r(x, y⁺) − r(x, y⁻), with the chosen and the rejected answer along the last axis."""
    chosen, rejected = implicit_reward(log_probs, reference, beta).unbind(-1)
    return chosen - rejected


def bradley_terry(margins: Tensor) -> Tensor:
    """−log σ(h), for each pair."""
    return -torch.nn.functional.logsigmoid(margins)


def dpo(log_probs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """Rafailov et al., 2023."""
    return bradley_terry(margin(log_probs, reference, beta))
