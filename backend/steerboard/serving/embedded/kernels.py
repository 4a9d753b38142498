"""Numba kernels, in float32, for the small steps between a block's matrix products.

Reading the weights empties the processor's caches, after which each torch call costs tens of microseconds however
little it does. At one token a pass, those calls took as long as the products.
"""

import numpy as np
from numba import njit

# Sums may be reordered, so that they vectorise. Infinities and NaN keep their meaning.
compiled = njit(cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


@compiled
def _scale_to_unit(values: np.ndarray, gains: np.ndarray, epsilon: float, out: np.ndarray) -> None:
    total = np.float32(0)
    for place in range(len(values)):
        total += values[place] * values[place]
    scale = np.float32(1 / np.sqrt(total / len(values) + epsilon))
    for place in range(len(values)):
        out[place] = values[place] * scale * gains[place]


@compiled
def rms_norm(hidden: np.ndarray, gains: np.ndarray, epsilon: float) -> np.ndarray:
    normed = np.empty_like(hidden)
    for token in range(len(hidden)):
        _scale_to_unit(hidden[token], gains, epsilon, normed[token])
    return normed


@compiled
def rotate(heads: np.ndarray, count: int, cos: np.ndarray, sin: np.ndarray, gains: np.ndarray, epsilon: float) -> None:
    """The rotary embedding on each token's first `count` heads, in place. Heads that have gains are normed first."""
    half = heads.shape[2] // 2
    for token in range(len(heads)):
        for number in range(count):
            head = heads[token, number]
            if len(gains):
                _scale_to_unit(head, gains[number], epsilon, head)
            for place in range(half):
                first, second = head[place], head[half + place]
                head[place] = first * cos[token, place] - second * sin[token, place]
                head[half + place] = second * cos[token, place] + first * sin[token, place]


@compiled
def swiglu(gate_and_up: np.ndarray) -> np.ndarray:
    width = gate_and_up.shape[1] // 2
    out = np.empty((len(gate_and_up), width), np.float32)
    for token in range(len(out)):
        for place in range(width):
            gate = gate_and_up[token, place]
            out[token, place] = gate / (np.float32(1) + np.exp(-gate)) * gate_and_up[token, width + place]
    return out


@compiled
def attend_one(heads: np.ndarray, cache: np.ndarray, first: int, position: int, scale: float, out: np.ndarray) -> None:
    """Store one token's keys and values at `position`, and attend from `first` to there. Shapes are as in `attend`."""
    count, size = out.shape
    groups = cache.shape[1]
    for row in range(2 * groups):
        for place in range(size):
            cache[row // groups, row % groups, position, place] = heads[count + row, place]

    weights = np.empty(position + 1 - first, np.float32)
    for number in range(count):
        query, result, group = heads[number], out[number], number * groups // count
        keys, values = cache[0, group, first:], cache[1, group, first:]
        largest, total = np.float32(-np.inf), np.float32(0)
        for earlier in range(len(weights)):
            score = np.float32(0)
            for place in range(size):
                score += query[place] * keys[earlier, place]
            weights[earlier] = score * np.float32(scale)
            largest = max(largest, weights[earlier])
        for earlier in range(len(weights)):
            weights[earlier] = np.exp(weights[earlier] - largest)
            total += weights[earlier]
        result[:] = 0
        for earlier in range(len(weights)):
            weight = weights[earlier] / total
            for place in range(size):
                result[place] += weight * values[earlier, place]
