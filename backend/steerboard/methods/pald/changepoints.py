"""Baselines that label sentences from their separate scores y. Most assume that authorship comes in runs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from steerboard.methods.pald.search import Scorer
from steerboard.methods.pald.share import Array

Labels = NDArray[np.bool_]

CUT_PENALTY = SWITCH_PENALTY = 4
HUBER = 1.5
LEAST_SIGMA = 0.25
ROUNDS = 20


def sentence_baselines(sentences: Sequence[str], scorer: Scorer, threshold: float) -> dict[str, Labels]:
    """Every baseline's labels. If a change-point method finds no change, the threshold labels the whole text."""
    y, words = np.array(scorer(sentences)), np.array([len(sentence.split()) for sentence in sentences], float)
    alike = np.full(len(y), np.average(y, weights=words) > threshold)

    wcp = alike
    if len(segments := weighted_segments(y, words)) > 1:
        rescored = scorer([" ".join(sentences[segment.start : segment.stop]) for segment in segments])
        wcp = np.repeat(higher_cluster(np.array(rescored)), [len(segment) for segment in segments])
    states = recurring_states(y, words)
    return {
        "threshold": y > threshold,
        "vote": vote(y > threshold),
        "wcp": wcp,
        "rwcp_r": states if states.any() and not states.all() else alike,
        "all_human": np.zeros(len(y), bool),
        "all_llm": np.ones(len(y), bool),
    }


def best_threshold(scores: Array, by_llm: Labels) -> float:
    """The threshold at which calling the sentences above it LLM-written is right most often."""
    order = np.argsort(scores, kind="stable")
    gains = np.cumsum(np.where(by_llm[order], -1, 1))
    ends_of_ties = np.append(np.diff(scores[order]) > 0, True)
    best = int(np.where(ends_of_ties, gains, -np.inf).argmax())
    return float(scores[order][best]) if gains[best] > 0 else -np.inf


def vote(labels: Labels) -> Labels:
    """The majority of each sentence and its two neighbours."""
    padded = np.pad(labels.astype(int), 1, mode="edge")
    return padded[:-2] + padded[1:-1] + padded[2:] >= 2


def best_cuts(y: Array, weights: Array) -> list[tuple[float, list[int]]]:
    """For 0, 1, 2… cuts: the least Σ w·(y − segment mean)², and the segments' edges."""
    w, wy, wyy = (np.concatenate([[0], np.cumsum(weights * y**power)]) for power in range(3))

    def cost(start: int, end: int) -> float:
        return max(0.0, wyy[end] - wyy[start] - (wy[end] - wy[start]) ** 2 / (w[end] - w[start]))

    best = {end: (cost(0, end), [0, end]) for end in range(1, len(y) + 1)}
    found = [best[len(y)]]
    for cuts in range(1, len(y)):
        best = {
            end: min((best[cut][0] + cost(cut, end), [*best[cut][1], end]) for cut in range(cuts, end))
            for end in range(cuts + 1, len(y) + 1)
        }
        found.append(best[len(y)])
    return found


def weighted_segments(y: Array, tokens: Array) -> list[range]:
    """WCP's segments. With a cut at every place the residual is 0, so at most half of the places are cut."""
    options = best_cuts(y, tokens**2 / np.mean(tokens**2))[: len(y) // 2 + 1]
    fits = [len(y) * np.log(max(rss, 1e-12) / len(y)) + CUT_PENALTY * (len(edges) - 1) for rss, edges in options]
    return [range(start, end) for start, end in pairwise(options[int(np.argmin(fits))][1])]


def higher_cluster(scores: Array) -> Labels:
    """Whether each score is in the higher of two k-means clusters. There must be two scores or more."""
    ordered = np.sort(scores)
    _, (_, cut, _) = best_cuts(ordered, np.ones(len(scores)))[1]
    return scores >= ordered[cut]


def viterbi(costs: Array, switch: float) -> Labels:
    """The labelling with the least sum of `costs[sentence, state]`, and `switch` for each change of state."""
    total, came_from = costs[0], []
    for row in costs[1:]:
        options = total[None, :] + switch * (1 - np.eye(2))
        came_from.append(options.argmin(1))
        total = options.min(1) + row
    states = [int(total.argmin())]
    for step in reversed(came_from):
        states.append(int(step[states[-1]]))
    return np.array(states[::-1], bool)


def recurring_states(y: Array, tokens: Array) -> Labels:
    """RWCP-R: two recurring states, fitted by turns with a robust loss. If it sees no change, all get one state."""
    y = (y - np.median(y)) / (1.4826 * np.median(np.abs(y - np.median(y))) or 1)
    weights = np.clip(tokens / tokens.mean(), 0.05, 10)
    means, sigma, labels = np.quantile(y, [0.25, 0.75]), 0.5, np.zeros(len(y), bool)
    for _ in range(ROUNDS):
        residuals = np.abs(np.sqrt(weights)[:, None] * (y[:, None] - means) / sigma)
        labels = viterbi(np.where(residuals < HUBER, residuals**2 / 2, HUBER * (residuals - HUBER / 2)), SWITCH_PENALTY)
        if labels.all() or not labels.any():
            break
        # One step of reweighted least squares towards Huber's estimates.
        robust = weights * np.minimum(1, HUBER / np.maximum(residuals[np.arange(len(y)), labels.astype(int)], 1e-12))
        means = np.array([np.average(y[labels == state], weights=robust[labels == state]) for state in (False, True)])
        sigma = max(LEAST_SIGMA, float(np.sqrt(np.mean(robust * (y - means[labels.astype(int)]) ** 2))))
    return labels if means[1] >= means[0] else ~labels
