"""The losses of fine-tuning. A log-probability here is the sum over an answer's tokens."""

import torch
from torch import Tensor


def sft(log_probs: Tensor, tokens: int) -> Tensor:
    """The mean loss per token. `tokens` counts the whole batch, of which `log_probs` may be a part."""
    return -log_probs.sum() / tokens


def margin(log_probs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """h = r(x, y⁺) − r(x, y⁻), where r = β·[log π(y|x) − log π_ref(y|x)] and the last axis holds y⁺ and y⁻."""
    chosen, rejected = (beta * (log_probs - reference)).unbind(-1)
    return chosen - rejected


def bradley_terry(margins: Tensor) -> Tensor:
    """−log σ(h), for each pair."""
    return -torch.nn.functional.logsigmoid(margins)


def dpo(log_probs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """The loss of direct preference optimisation (Rafailov et al., 2023)."""
    return bradley_terry(margin(log_probs, reference, beta))
