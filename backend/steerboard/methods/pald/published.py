"""PaLD and its baselines on one scorer, calibrated on texts of known authorship."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from steerboard.detect.thresholds import FALSE_ALARM_RATE, Verdict, threshold_for
from steerboard.methods.pald import changepoints, share
from steerboard.methods.pald.changepoints import Labels
from steerboard.methods.pald.search import Scorer
from steerboard.methods.pald.splicing import KnownText

NEARLY = 0.1  # A share this close to 0 or 1 counts as that.


@dataclass(frozen=True)
class Estimate:
    mode: float
    mean: float
    low: float
    high: float
    covers: bool  # Whether the 95% set, which may have gaps, holds the known share.
    verdict: Verdict
    in_range: bool  # Of the calibration's scores.


class Calibrated:
    def __init__(
        self,
        texts: Sequence[KnownText],
        scores: Sequence[float],
        levels: int,
        prior: Literal["uniform", "beta"] = "uniform",
    ) -> None:
        self.shares, self.scores, self._prior = np.array([text.share for text in texts]), np.array(scores), prior
        self.levels: dict[float, list[float]] = {}
        for known, score in zip(self.shares.tolist(), scores, strict=True):
            step = min(max(round(known * (levels - 1)), 1), levels - 2)
            self.levels.setdefault(known if known in (0, 1) else step / (levels - 1), []).append(score)
        self.gate = threshold_for(self.levels[0], FALSE_ALARM_RATE)

    def estimate(self, score: float, known: float) -> Estimate:
        """The search always finds both authors, so the verdict comes from a test against the human texts."""
        density = share.posterior(score, self.levels, self._prior)
        inside, mode = share.highest_density(density), share.mode(density)
        if score > self.gate:
            verdict: Verdict = "all" if mode >= 1 - NEARLY else "some"
        else:
            verdict = "none" if mode <= NEARLY else "cannot tell"
        low, high = share.GRID[inside][[0, -1]].tolist()
        covers = bool(inside[round(known * (len(share.GRID) - 1))])
        in_range = bool(self.scores.min() <= score <= self.scores.max())
        return Estimate(mode, share.mean(density), low, high, covers, verdict, in_range)

    def isotonic(self, scores: Sequence[float]) -> list[float]:
        from sklearn.isotonic import IsotonicRegression  # Slow to import.

        return list(IsotonicRegression(out_of_bounds="clip").fit(self.scores, self.shares).predict(scores).tolist())


def sentence_baselines(sentences: Sequence[str], scorer: Scorer, threshold: float) -> dict[str, Labels]:
    """Where a change-point method finds no change, the threshold says whose the whole text is."""
    y, words = np.array(scorer(sentences)), np.array([len(sentence.split()) for sentence in sentences], float)
    alike = np.full(len(y), np.average(y, weights=words) > threshold)

    wcp = alike
    if len(segments := changepoints.weighted_segments(y, words)) > 1:
        rescored = scorer([" ".join(sentences[segment.start : segment.stop]) for segment in segments])
        wcp = np.repeat(changepoints.higher_cluster(np.array(rescored)), [len(segment) for segment in segments])
    states = changepoints.recurring_states(y, words)
    return {
        "threshold": y > threshold,
        "vote": changepoints.vote(y > threshold),
        "wcp": wcp,
        "rwcp_r": states if states.any() and not states.all() else alike,
        "all_human": np.zeros(len(y), bool),
        "all_llm": np.ones(len(y), bool),
    }
