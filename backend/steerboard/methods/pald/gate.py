"""No sentence is flagged unless its whole text scores higher than all but a chosen share of human texts."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from steerboard.serving.protocol import Strict, Text

FALSE_ALARM_RATE, LOWEST_RATE, HIGHEST_RATE = 0.01, 0.001, 0.25
FEWEST_TEXTS, MOST_TEXTS = 20, 2_000  # In an analyst's calibration.

Verdict = Literal["none", "some", "all", "cannot tell"]


class Calibration(Strict):
    """How one kind of human writing scores."""

    name: Text
    detector: str  # The fingerprint of the one that scored it.
    level: float = Field(ge=-20, le=20)  # As in authorship.Voices.
    level_spread: float = Field(gt=0, le=20)
    scores: list[float] = Field(min_length=FEWEST_TEXTS)


def texts_needed(rate: float) -> int:
    """With fewer, a new human text outscores them all more often than that."""
    return math.ceil(round(1 / rate, 9)) - 1


def threshold_for(human_scores: Sequence[float], rate: float) -> float:
    """A new text of the same kind exceeds it with probability `rate` at most, given enough of them (conformal)."""
    rank = math.ceil(round((len(human_scores) + 1) * (1 - rate), 9))
    return sorted(human_scores)[min(rank, len(human_scores)) - 1]
