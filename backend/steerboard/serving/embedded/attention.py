"""Attention for a packed pass: many requests' tokens lie in one row, and each request attends only to its own cache."""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from steerboard.serving.embedded import kernels
from steerboard.serving.embedded.sequence import SPANS, TokenSequence

NAME = "steerboard"
GROWTH = 128  # The spare room, in tokens, that a cache gets each time it grows.
SMALL_WORK = 200_000  # Below this many multiplications, the compiled kernel is faster than a call to torch.
EXTRA_TERMS = ("softcap", "s_aux", "position_bias")


def attend(layer: int, heads: torch.Tensor, groups: int, scale: float, window: int | None) -> torch.Tensor:
    """`heads` is [tokens, queries + 2 × groups, size]: each token's queries, then its keys, then its values.

    No request is padded to another's length, so none can slow or change another.
    """
    tokens, count, size = heads.shape
    count -= 2 * groups
    out = heads.new_empty(tokens, count, size)
    arrays = (heads.numpy(), out.numpy()) if heads.is_cpu and heads.dtype == torch.float32 else None
    for span in SPANS.get():
        read, row = span.sequence.read, span.first_row
        if span.sequence.last_block is not None and layer > span.sequence.last_block:
            out[span.rows] = 0  # This sequence needs no more layers, so it keeps no cache for them.
            continue
        cache = _cache(span.sequence, layer, heads, groups)
        first = max(0, read + 1 - window) if window else 0
        if arrays and span.count == 1 and (read - first) * count * size < SMALL_WORK:
            kernels.attend_one(arrays[0][row], cache.numpy(), first, read, scale, arrays[1][row])
            continue

        queries, keys_and_values = heads[span.rows].transpose(0, 1).split([count, 2 * groups])
        cache[:, :, read : read + span.count] = keys_and_values.unflatten(0, (2, groups))
        keys, values = cache[:, :, first : read + span.count].chunk(2)
        if span.count == 1:  # Treat a group's query heads as positions, so that its keys are read only once.
            found = scaled_dot_product_attention(queries.reshape(1, groups, -1, size), keys, values, scale=scale)
        else:
            visible = torch.ones(span.count, keys.shape[2], dtype=torch.bool, device=keys.device).tril_(read - first)
            if window:
                visible.triu_(read - first + 1 - window)
            found = scaled_dot_product_attention(queries[None], keys, values, visible, scale=scale, enable_gqa=True)
        out[span.rows] = found.reshape(count, span.count, size).transpose(0, 1)
    return out


def packed_attention(
    windows: list[int | None],
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None = None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    """`attend`, adapted to transformers' attention interface."""
    if attention_mask is not None or any(options.get(term) is not None for term in EXTRA_TERMS):
        raise ValueError("This attention has terms that a packed pass lacks.")
    heads = torch.cat([part[0].transpose(0, 1) for part in (query, key, value)], dim=1)
    layer, scale = module.layer_idx, float(scaling or query.shape[-1] ** -0.5)
    return attend(layer, heads, key.shape[1], scale, windows[layer])[None], None


def _cache(sequence: TokenSequence, layer: int, like: torch.Tensor, groups: int) -> torch.Tensor:
    """The sequence's keys and values in this layer, as [2, groups, capacity, size], grown to hold all its tokens."""
    cache = sequence.cache.get(layer)
    if cache is None or cache.shape[2] < len(sequence.tokens):
        grown = like.new_empty(2, groups, len(sequence.tokens) + GROWTH, like.shape[2])
        if cache is not None:
            grown[:, :, : sequence.read] = cache[:, :, : sequence.read]
        cache = sequence.cache[layer] = grown
    return cache
