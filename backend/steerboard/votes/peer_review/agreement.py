"""How far a ranking agrees with a reference. A permutation lists the reference's places in the predicted order."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from steerboard.votes.ratings import Array


def permutation(scores: Array, reference: Array) -> list[int]:
    return np.argsort(np.argsort(-reference, kind="stable"))[np.argsort(-scores, kind="stable")].tolist()


def kendall(scores: Array, reference: Array) -> Array:
    """Kendall's τ for each row of scores. A tied pair counts for neither side."""
    a, b = np.triu_indices(len(reference), 1)
    ours, theirs = (np.sign((each[..., a] - each[..., b]).round(9)) for each in (scores, reference))
    return (ours * theirs).mean(-1)


def spearman(x: Sequence[int]) -> float:
    return float(np.corrcoef(x, range(len(x)))[0, 1])


def inversions(x: Sequence[int]) -> int:
    """The number of pairs in the wrong order, which PiCO's paper calls CIN."""
    return sum(first > second for first, second in combinations(x, 2))


def longest_increasing(x: Sequence[int]) -> int:
    """The length of the longest increasing subsequence, which PiCO's paper calls LIS."""
    ends: list[int] = []
    for value in x:
        place = bisect_left(ends, value)
        ends[place : place + 1] = [value]
    return len(ends)


def permutation_entropy(x: Sequence[int]) -> float:
    """PiCO's PEN, over all triples. A reversed ranking scores 0 too, so it is never shown alone."""
    patterns = Counter((a < b, a < c, b < c) for a, b, c in combinations(x, 3))
    return sum(count / patterns.total() * math.log(patterns.total() / count) for count in patterns.values())
