"""A text's score, and the threshold for flagging it: the score that only a chosen share of human texts exceed."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.types import Strict, Text
from steerboard.detect.posterior import Array

FALSE_ALARM_RATE, LOWEST_RATE, HIGHEST_RATE = 0.01, 0.001, 0.25
FEWEST_TEXTS, MOST_TEXTS = 20, 2_000  # The number of texts that a calibration may have.

PRIOR_CHARACTERS, PRIOR_LEVEL, SEARCH_COST = 15, -3.0, 0.4
LONGEST_STRETCH = 200  # Sentences. The whole text is always tried too.

Verdict = Literal["none", "some", "all", "cannot tell"]


class Calibration(Strict):
    """How one kind of human writing scores."""

    name: Text
    detector: str  # The fingerprint of the detector that scored the texts.
    level: float = Field(ge=-20, le=20)  # Its texts' mean evidence.
    level_spread: float | None = Field(None, gt=0, le=20)  # Unused, but stored calibrations may hold it.
    scores: list[float] = Field(min_length=FEWEST_TEXTS)


def text_score(evidence: Array, lengths: Array) -> float:
    """The mean evidence of the text's most LLM-like stretch of sentences.

    A short stretch is shrunk towards the human level, and each stretch is penalised for the number of places where it
    could have been found. So a human text is no more suspect for being short or for being long.
    """
    sums, ends = (np.concatenate([[0], np.cumsum(each)]) for each in (evidence * lengths, lengths))
    best = -math.inf
    for count in {*range(1, min(len(lengths), LONGEST_STRETCH) + 1), len(lengths)}:
        characters = ends[count:] - ends[:-count]
        means = (sums[count:] - sums[:-count] + PRIOR_CHARACTERS * PRIOR_LEVEL) / (characters + PRIOR_CHARACTERS)
        best = max(best, (means - SEARCH_COST * np.log(ends[-1] / characters)).max())
    return round(float(best), 3)


def texts_needed(rate: float) -> int:
    """The fewest human texts that can guarantee this false-alarm rate."""
    return math.ceil(round(1 / rate, 9)) - 1


def allowed_above(texts: int, rate: float) -> int:
    """How many of `texts` human texts may score above the threshold."""
    return max(0, texts - math.ceil(round((texts + 1) * (1 - rate), 9)))


def threshold_for(human_scores: Sequence[float], rate: float) -> float:
    """The conformal threshold: given enough scores, a new text of their kind exceeds it at most at this `rate`."""
    return sorted(human_scores)[-1 - allowed_above(len(human_scores), rate)]
