"""Where the probability goes when an unlikely token is pushed down."""

from collections.abc import Sequence

import torch
from torch import Tensor

from steerboard.training.sequences import Group
from steerboard.training.trainer import Trainer


def squeeze(p: Tensor, pushed: Tensor, size: float) -> Tensor:
    """A linear softmax head after one step against class k: p′ᵢ ∝ pᵢ·exp(s·(pᵢ − [i = k]))."""
    after = p * (size * (p - torch.nn.functional.one_hot(pushed, p.shape[-1]))).exp()
    return after / after.sum(-1, keepdim=True)


def shares(trainer: Trainer, groups: Sequence[Group], before: str, after: str) -> list[list[list[float]]]:
    """For each prompt and bucket: the mean probability before DPO, after it, and after one step by the formula.

    The means are over the positions in the rejected answer where its token was not the likeliest.
    """
    found = []
    for group in groups:
        (first, tokens), (last, _) = (next(trainer.at(stage).distributions(group, [1])) for stage in (before, after))
        positions = first.argmax(-1) != tokens
        positions |= ~positions.any()  # An answer that the model would write itself has no such position.
        first, last, tokens = first[positions].exp(), last[positions].exp(), tokens[positions]
        likeliest = first.scatter(1, tokens[:, None], -1).topk(10).indices
        moments = torch.stack([first, last, squeeze(first, tokens, 1)])
        columns = (tokens[:, None], likeliest[:, :1], likeliest[:, 1:])
        named = torch.stack([moments.gather(2, each.expand(len(moments), -1, -1)).sum(2).mean(1) for each in columns])
        found.append([*named.tolist(), (1 - named.sum(0)).tolist()])
    return found
