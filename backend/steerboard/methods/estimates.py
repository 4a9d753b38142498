"""Scores with their 95% intervals, and the formatting of differences between them.

Values in the same one of `groups`, such as answers to one prompt, may be correlated. Without groups, all are
independent.
"""

from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean

from steerboard.measures.intervals import Rate, grouped_interval, grouped_share_interval, paired_interval
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Score


def mean(name: str, values: Iterable[float], groups: Sequence[Hashable] | None = None) -> Score:
    values = list(map(float, values))
    return Score(name=name, value=fmean(values), interval=grouped_interval(values, groups or range(len(values))))


def share(name: str, scores: Iterable[float], groups: Sequence[Hashable] | None = None) -> Score:
    """The mean of scores from 0 to 1. Its value is None if there are no scores."""
    if not (scores := list(map(float, scores))):
        return Score(name=name, value=None)
    return Score(name=name, value=fmean(scores), interval=grouped_share_interval(scores, groups or range(len(scores))))


def difference(first: Iterable[float], second: Iterable[float], groups: Sequence[Hashable] | None = None) -> Score:
    """The mean of `first` minus `second`, which were measured on the same items."""
    return mean("", (one - other for one, other in zip(first, second, strict=True)), groups)


def rate(name: str, flags: Iterable[float]) -> Score:
    """The share of independent items whose flag is set."""
    counted = Rate.among(map(bool, flags))
    return Score(name=name, value=counted.value, interval=counted.interval)


def gain(first: Sequence[float], second: Sequence[float]) -> Score:
    """One share minus another, measured on the same independent items."""
    pairs = [(float(one), float(other)) for one, other in zip(first, second, strict=True)]
    return Score(name="", value=fmean(one - other for one, other in pairs), interval=paired_interval(pairs))


def points(change: Score) -> str:
    """Format a difference of shares in percentage points."""
    low, high = (100 * end for end in change.interval or (0, 0))
    return f"{100 * (change.value or 0):+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def lead(first: Iterable[float], second: Iterable[float], groups: Sequence[Hashable] | None = None) -> Score:
    """One share minus another, on the same items. The interval stays wide if they are few, even if all agree."""
    if not (pairs := [(float(one), float(other)) for one, other in zip(first, second, strict=True)]):
        return Score(name="", value=None)
    gap = mean("", (one - other for one, other in pairs), groups)
    lows, highs = zip(paired_interval(pairs), gap.interval or (-1, 1), strict=True)
    return Score(name="", value=gap.value, interval=(max(-1, min(lows)), min(1, max(highs))))


def direction(change: Score) -> int:
    """1 if the interval lies above 0, −1 if it lies below, and otherwise 0."""
    low, high = change.interval or (0, 0)
    return (low > 0) - (high < 0)


def against(change: Score) -> str:
    return {1: "clearly more than", 0: "no clear difference from", -1: "clearly less than"}[direction(change)]


def brief(score: Score, form: str) -> str:
    """Format a score and its interval for a table's cell."""
    return stated(score, form).replace("95% interval ", "")


def values_of(prefix: str, scores: Iterable[Score]) -> dict[str, float]:
    return {f"{prefix}/{score.name}": score.value for score in scores if score.value is not None}
