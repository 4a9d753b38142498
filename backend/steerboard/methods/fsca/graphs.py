"""The graphs over the sequence (part 1, prompt, part 2, prompt). A matrix's row is an edge's target."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor


def edge_groups(sizes: Sequence[int]) -> Tensor:
    """A prompt is fed by every patch before it, and feeds the part after it. Sizes of 1 give the coarse graph."""
    spans, groups = [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))], []
    for place in range(1, len(spans), 2):
        asking, answering = torch.zeros(2, sum(sizes), sum(sizes))
        for part in spans[:place:2]:
            asking[spans[place].start, part] = 1
        groups.append(asking)
        if place + 1 < len(spans):
            answering[spans[place + 1], spans[place].stop - 1] = 1
            groups.append(answering)
    return torch.stack(groups)


def shuffled(groups: Tensor) -> Tensor:
    """Random edges for the ablation: as many in each group, and still pointing forward."""
    pairs, random = torch.tril_indices(groups.shape[1], groups.shape[2], -1), torch.zeros_like(groups)
    for old, new in zip(groups, random, strict=True):
        new[*pairs[:, torch.randperm(pairs.shape[1])[: int(old.sum())]]] = 1
    return random


def weighted(groups: Tensor, embeddings: Tensor) -> Tensor:
    """Weight each edge by 1 + the cosine between its ends, rescaled so that each group sums to 1."""
    directions = torch.nn.functional.normalize(embeddings.detach(), dim=-1)
    weights = (1 + directions @ directions.mT)[:, None] * groups
    return (weights / weights.sum((2, 3), keepdim=True).clamp(min=1e-12)).sum(1)


def normalised(edges: Tensor) -> Tensor:
    """The normalised adjacency matrix Â, with self-loops."""
    edges = edges + torch.eye(edges.shape[-1], device=edges.device)
    scale = edges.sum(-1).rsqrt()
    return scale[..., :, None] * edges * scale[..., None, :]


def membership(sizes: Sequence[int]) -> Tensor:
    """The matrix Γ, which spreads each coarse node over its positions."""
    return torch.block_diag(*(torch.full((size, 1), 1 / size) for size in sizes))
