"""The fitted detector: from the features of a text's sentences to a share, an interval and flags."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from steerboard.methods import pald
from steerboard.serving.protocol import SentenceFeatures
from steerboard.training.probe import Probe

PATH = Path(__file__).with_name("detector.json")
FALSE_ALARM_RATE = 0.01
SHORT_TEXT = 7  # Sentences. Shorter texts are less certain, and have a calibration of their own.
PURE_PRIOR = 0.1
RESOLUTION = 0.05  # Half the step between calibration levels. No interval claims to be surer than that.
NEGLIGIBLE_SHARE = 0.1
SWITCH = 0.15
STRONGEST_EVIDENCE = 6.0  # Log-odds. No single sentence may settle a text.

Verdict = Literal["none", "some", "all", "cannot tell"]


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    share: float
    interval: tuple[float, float]
    scores: list[float]
    flagged: list[bool]


class Detector(BaseModel):
    model: str
    revision: str | None
    block: int
    probe: Probe
    threshold: float  # The run evidence that only FALSE_ALARM_RATE of the human calibration texts exceed.
    short_levels: list[list[float]]
    long_levels: list[list[float]]

    def read(self, features: Sequence[SentenceFeatures], lengths: Sequence[int]) -> Reading:
        evidence = sentence_evidence(self.probe, features)
        scores = sentence_scores(evidence)
        levels = self.short_levels if len(features) < SHORT_TEXT else self.long_levels
        posterior = pald.share_posterior(text_score(scores, lengths), levels, pald.share_prior(PURE_PRIOR))
        share, (low, high) = pald.median(posterior), pald.shortest_interval(posterior)
        low, high = max(0.0, min(low, share - RESOLUTION)), min(1.0, max(high, share + RESOLUTION))

        flagged = (scores > 0.5) & (pald.run_evidence(evidence) > self.threshold)
        verdict = _verdict(flagged.tolist(), share)
        return Reading(verdict, round(share, 3), (round(low, 3), round(high, 3)), scores.tolist(), flagged.tolist())


def feature_row(sentence: SentenceFeatures) -> list[float]:
    # Fast-DetectGPT's score, per token: how much likelier the text is than one the model would draw.
    curvature = (sentence.log_probability + sentence.entropy) / np.sqrt(max(sentence.variance, 1e-6))
    statistics = [sentence.log_probability, sentence.log_rank, sentence.top_choice, sentence.entropy, sentence.variance]
    return [curvature, *statistics, *sentence.state]


def sentence_evidence(probe: Probe, features: Sequence[SentenceFeatures]) -> pald.Array:
    """Each sentence's own log-odds of being an LLM's. A fragment of a few tokens says little."""
    trust = np.minimum(1, np.array([sentence.tokens for sentence in features]) / 12)
    log_odds = probe.log_odds([feature_row(sentence) for sentence in features])
    return trust * np.clip(log_odds, -STRONGEST_EVIDENCE, STRONGEST_EVIDENCE)


def sentence_scores(evidence: pald.Array) -> pald.Array:
    return 1 / (1 + np.exp(-pald.smooth_over_runs(evidence, SWITCH)))


def text_score(scores: pald.Array, lengths: Sequence[int]) -> float:
    """PaLD's T: the sentence scores' mean, by length."""
    return float(np.average(scores, weights=lengths))


def _verdict(flagged: Sequence[bool], share: float) -> Verdict:
    if any(flagged):
        return "all" if all(flagged) else "some"
    return "none" if share < NEGLIGIBLE_SHARE else "cannot tell"


@cache
def shipped() -> Detector:
    return Detector.model_validate_json(PATH.read_bytes())
