"""No sentence is flagged unless its whole text scores higher than all but a chosen share of human texts."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.types import Strict, Text
from steerboard.detect.posterior import Array

FALSE_ALARM_RATE, LOWEST_RATE, HIGHEST_RATE = 0.01, 0.001, 0.25
FEWEST_TEXTS, MOST_TEXTS = 20, 2_000  # In an analyst's calibration.

PRIOR_CHARACTERS, PRIOR_LEVEL, SEARCH_COST = 15, -3.0, 0.4
LONGEST_STRETCH = 200  # Sentences, but for the whole text.

Verdict = Literal["none", "some", "all", "cannot tell"]


class Calibration(Strict):
    """How one kind of human writing scores."""

    name: Text
    detector: str  # The fingerprint of the one that scored it.
    level: float = Field(ge=-20, le=20)  # Its texts' mean evidence.
    level_spread: float | None = Field(None, gt=0, le=20)  # Unused, but stored calibrations may hold it.
    scores: list[float] = Field(min_length=FEWEST_TEXTS)


def text_score(evidence: Array, lengths: Array) -> float:
    """The evidence of the text's most LLM-like stretch of sentences.

    A short stretch is drawn towards people's level, and a stretch pays for the number of places where it might have
    been found. A human text is then no more suspect for being short, or for being long.
    """
    sums, ends = (np.concatenate([[0], np.cumsum(each)]) for each in (evidence * lengths, lengths))
    best = -math.inf
    for count in {*range(1, min(len(lengths), LONGEST_STRETCH) + 1), len(lengths)}:
        characters = ends[count:] - ends[:-count]
        means = (sums[count:] - sums[:-count] + PRIOR_CHARACTERS * PRIOR_LEVEL) / (characters + PRIOR_CHARACTERS)
        best = max(best, (means - SEARCH_COST * np.log(ends[-1] / characters)).max())
    return round(float(best), 3)


def texts_needed(rate: float) -> int:
    """With fewer, a new human text outscores them all more often than that."""
    return math.ceil(round(1 / rate, 9)) - 1


def allowed_above(texts: int, rate: float) -> int:
    """How many of so many human texts may score above the threshold."""
    return max(0, texts - math.ceil(round((texts + 1) * (1 - rate), 9)))


def threshold_for(human_scores: Sequence[float], rate: float) -> float:
    """A new text of the same kind exceeds it with probability `rate` at most, given enough of them (conformal)."""
    return sorted(human_scores)[-1 - allowed_above(len(human_scores), rate)]
