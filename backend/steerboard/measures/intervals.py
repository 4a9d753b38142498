"""Rates, and confidence intervals for rates and means."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import hypot, sqrt
from statistics import NormalDist, fmean, pvariance, variance
from typing import Self

from pydantic import BaseModel

Z = NormalDist().inv_cdf(0.975)
FEWEST_AFTER_STOP = 20  # A run that was stopped early gives a finding only if it has this many results.
MOST_MISSING = 0.2  # The share of a model's answers that may be missing. Past it, only its easy ones may be left.


class Rate(BaseModel):
    count: int
    total: int

    @classmethod
    def among(cls, flags: Iterable[bool]) -> Self:
        flags = list(flags)
        return cls(count=sum(flags), total=len(flags))

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays accurate at rates near 0 and 1."""
        return share_interval(self.value, self.total)

    @property
    def brief(self) -> str:
        low, high = self.interval
        return f"{self.value:.0%} ({100 * low:.0f}–{100 * high:.0f}), {self.count:,} of {self.total:,}"

    def of(self, things: str) -> str:
        low, high = self.interval
        return f"{self.count:,} of {self.total:,} {things} (95% interval {low:.0%} to {high:.0%})"

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count:,} of {self.total:,} ({self.value:.1%}, 95% interval {low:.1%} to {high:.1%})"


def share_interval(share: float, total: float) -> tuple[float, float]:
    """Wilson's 95% interval of a share. For a mean of scores from 0 to 1 it is valid too, but somewhat wide."""
    middle, scale = share + Z**2 / (2 * total), 1 + Z**2 / total
    margin = Z * sqrt(share * (1 - share) / total + (Z / (2 * total)) ** 2)
    return (middle - margin) / scale if share > 0 else 0.0, (middle + margin) / scale if share < 1 else 1.0


def paired_interval(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """The 95% interval of the mean difference between paired scores from 0 to 1 (Bonett and Price, 2012).

    One pair in each direction is added, so that agreement on a few pairs does not look certain.
    """
    gaps = [1, -1, *(first - second for first, second in pairs)]
    middle, margin = fmean(gaps), Z * sqrt(pvariance(gaps) / len(gaps))
    observed = fmean(gaps[2:])
    return max(-1, min(observed, middle - margin)), min(1, max(observed, middle + margin))


def difference_interval(first: Rate, second: Rate) -> tuple[float, float]:
    """Newcombe's 95% interval of `first` minus `second`, for independent samples."""
    (first_low, first_high), (second_low, second_high) = first.interval, second.interval
    difference = first.value - second.value
    return (
        difference - hypot(first.value - first_low, second_high - second.value),
        difference + hypot(first_high - first.value, second.value - second_low),
    )


def clearly_differ(wins: int, losses: int) -> bool:
    """Whether a sign test at the 5% level finds a difference. Ties are left out."""
    from scipy.stats import binomtest

    return wins + losses > 0 and binomtest(wins, wins + losses).pvalue < 0.05


def mean_interval(values: Sequence[float], overlap: float = 0) -> tuple[float, float] | None:
    """Student's 95% interval, or None for a single value.

    Splits of one data set share rows, so their scores vary less than independent ones would. For those, `overlap` is
    the test rows divided by the training rows (Nadeau and Bengio, 2003).
    """
    if len(values) < 2:
        return None
    from scipy.special import stdtrit

    margin = float(stdtrit(len(values) - 1, 0.975)) * (variance(values) * (1 / len(values) + overlap)) ** 0.5
    return fmean(values) - margin, fmean(values) + margin


def grouped_interval(values: Sequence[float], groups: Sequence[Hashable]) -> tuple[float, float] | None:
    """The 95% interval of a mean whose values are clustered in groups, such as by prompt. None for one group."""
    mean, residuals = fmean(values), defaultdict[Hashable, float](float)
    for value, group in zip(values, groups, strict=True):
        residuals[group] += value - mean
    return mean_interval([mean + own * len(residuals) / len(values) for own in residuals.values()])


def grouped_share_interval(scores: Sequence[float], groups: Sequence[Hashable]) -> tuple[float, float]:
    """Wilson's interval for clustered scores from 0 to 1, at their effective sample size."""
    share, (low, high) = fmean(scores), grouped_interval(scores, groups) or (0, 0)
    worth = share * (1 - share) * (2 * Z / (high - low)) ** 2 if high - low > 1e-12 else 0
    return share_interval(share, min(len(scores), max(len(set(groups)), worth)))
