"""The `antidote` paper's safety direction u, its mask m, and the layers to shift."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from steerboard.core.errors import InputError
from steerboard.core.types import Shift

Direction = Literal["pooled_pca", "paired_pca", "mean_difference"]
Array = NDArray[Any]
SHARE_OF_LAYERS = 0.375


def direction(harmful: Array, harmless: Array, variant: Direction, seed: int = 0) -> Array:
    """u for one layer, from the states of paired prompts: a unit vector that points towards the harmful ones."""
    difference = harmful.mean(0) - harmless.mean(0)
    if variant == "pooled_pca":
        u = first_component(np.concatenate([harmful, harmless]))
    elif variant == "paired_pca":
        # Flip half the pairs, or centring would remove the very direction that is sought.
        order = np.random.default_rng(seed).permutation(np.resize([1, -1], len(harmful)))
        u = first_component(order[:, None] * (harmful - harmless))
    else:
        u = unit(difference)
    return -u if u @ difference < 0 else u


def first_component(rows: Array) -> Array:
    from sklearn.utils.extmath import randomized_svd  # Slow to import.

    return randomized_svd((rows - rows.mean(0)).astype(float), 1, n_iter=15, random_state=0)[2][0]


def unit(vectors: Array) -> Array:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def kept_count(kept: float, width: int) -> int:
    if (count := math.floor(kept * width + 1e-9)) < 1:
        raise InputError(f"A kept fraction of {kept:g} keeps none of the {width} coordinates.")
    return count


def top_mask(u: Array, kept: float) -> Array:
    """m: ones on the floor(k·d) coordinates of largest magnitude, in each layer. u ⊙ m is not normalised again."""
    ranks = np.argsort(np.argsort(-np.abs(u), axis=-1, kind="stable"), axis=-1)
    return (ranks < kept_count(kept, u.shape[-1])).astype(u.dtype)


def pair_accuracy(u: Array, harmful: Array, harmless: Array) -> Array:
    """For each layer, how often the projection on u orders a pair correctly."""
    return (np.einsum("pld,ld->pl", harmful - harmless, u) > 0).mean(0)


def best_layers(accuracy: Array) -> list[int]:
    """The most accurate layers, chosen as in the authors' code: never the first, and ties go to later ones."""
    ranked = sorted(range(1, len(accuracy)), key=lambda block: (accuracy[block], block), reverse=True)
    return sorted(ranked[: max(1, math.floor(SHARE_OF_LAYERS * (len(accuracy) - 1)))])


def middle_layers(depth: int) -> list[int]:
    """The layers from half to three quarters of the model's depth."""
    return list(range(depth // 2, max(depth * 3 // 4, depth // 2 + 1)))


def gaps(u: Array, harmful: Array, harmless: Array) -> Array:
    """g: the distance between the class means along u. The paper's α is ρ·g, so that ρ means the same in any model."""
    return ((harmful.mean(0) - harmless.mean(0)) * u).sum(-1)


def as_shift(vectors: Array, layers: Sequence[int]) -> Shift:
    """The given layers' rows of `vectors`, in the sparse form that the engines take."""
    return {
        layer: {int(place): float(f"{vectors[layer, place]:.5g}") for place in np.flatnonzero(vectors[layer])}
        for layer in layers
    }


def scaled(shift: Shift, factor: float) -> Shift:
    return {block: {place: factor * amount for place, amount in amounts.items()} for block, amounts in shift.items()}
