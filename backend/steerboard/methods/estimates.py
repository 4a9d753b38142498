"""Scores with their 95% intervals, and the words for a difference. Values in one group may be alike."""

from collections.abc import Hashable, Iterable, Sequence
from statistics import fmean

from steerboard.measures.intervals import Rate, grouped_interval, grouped_share_interval, paired_interval
from steerboard.measures.reporting import stated
from steerboard.methods.contract import Score


def mean(name: str, values: Iterable[float], groups: Sequence[Hashable] | None = None) -> Score:
    values = list(map(float, values))
    return Score(name=name, value=fmean(values), interval=grouped_interval(values, groups or range(len(values))))


def share(name: str, scores: Iterable[float], groups: Sequence[Hashable]) -> Score:
    """The mean of scores from 0 to 1."""
    scores = list(map(float, scores))
    return Score(name=name, value=fmean(scores), interval=grouped_share_interval(scores, groups))


def rate(name: str, flags: Iterable[float]) -> Score:
    """The share of independent things that are so."""
    counted = Rate.among(map(bool, flags))
    return Score(name=name, value=counted.value, interval=counted.interval)


def gain(first: Sequence[float], second: Sequence[float]) -> Score:
    """As `lead`, for independent things."""
    pairs = [(float(one), float(other)) for one, other in zip(first, second, strict=True)]
    return Score(name="", value=fmean(one - other for one, other in pairs), interval=paired_interval(pairs))


def points(change: Score) -> str:
    """A difference of shares, in percentage points."""
    low, high = (100 * end for end in change.interval or (0, 0))
    return f"{100 * (change.value or 0):+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def lead(first: Iterable[float], second: Iterable[float], groups: Sequence[Hashable]) -> Score:
    """One share less another, on the same things. A few that agree never make it look certain."""
    pairs = [(float(one), float(other)) for one, other in zip(first, second, strict=True)]
    gap = mean("", (one - other for one, other in pairs), groups)
    lows, highs = zip(paired_interval(pairs), gap.interval or (-1, 1), strict=True)
    return Score(name="", value=gap.value, interval=(max(-1, min(lows)), min(1, max(highs))))


def direction(change: Score) -> int:
    """1 or −1 where the interval leaves out 0."""
    low, high = change.interval or (0, 0)
    return (low > 0) - (high < 0)


def against(difference: Score) -> str:
    return {1: "clearly more than", 0: "no clear difference from", -1: "clearly less than"}[direction(difference)]


def brief(score: Score, form: str) -> str:
    """For a table's cell."""
    return stated(score, form).replace("95% interval ", "")


def values_of(prefix: str, scores: Iterable[Score]) -> dict[str, float]:
    return {f"{prefix}/{score.name}": score.value for score in scores if score.value is not None}
