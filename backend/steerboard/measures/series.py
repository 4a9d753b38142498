"""The points that a run has reported: all of them, or few enough to draw."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steerboard.store import traces

Numbers = NDArray[np.float64]
Window = Sequence[float] | None  # The two ends of a stretch of x.


class Series(NamedTuple):
    trial: int
    chart: str
    series: str
    x: Numbers
    y: Numbers

    def as_json(self) -> dict[str, Any]:
        """JSON has no NaN, so a gap is null."""
        return self._asdict() | {name: _with_nulls(values) for name, values in (("x", self.x), ("y", self.y))}


def load(run_id: str, trials: Collection[int] | None = None) -> list[Series]:
    parts = defaultdict(list)
    for chunk in traces.blocks(run_id, trials):
        parts[chunk.position, chunk.chart, chunk.series].append(chunk.pairs)
    return [series_of(*key, b"".join(pairs)) for key, pairs in parts.items()]


def series_of(trial: int, chart: str, series: str, pairs: bytes) -> Series:
    numbers = np.frombuffer(pairs, "<f8")
    return Series(trial, chart, series, numbers[0::2], numbers[1::2])


def thinned(curve: Series, most: int, window: Window = None) -> Series:
    """At most that many points in order of x, and as many again inside the window."""
    order = np.flatnonzero(np.isfinite(curve.x))
    order = order[np.argsort(curve.x[order], kind="stable")]
    x, y = curve.x[order], np.where(np.isfinite(curve.y[order]), curve.y[order], np.nan)
    kept = _telling(y, most)
    if window:
        first, last = np.searchsorted(x, [min(window), max(window)])
        first = max(0, first - 1)
        kept = np.union1d(kept, first + _telling(y[first : last + 1], most))
    return curve._replace(x=x[kept], y=y[kept])


def _telling(y: Numbers, most: int) -> NDArray[np.int64]:
    """Each stretch keeps its lowest point, its highest and its first gap, so no spike is hidden."""
    if len(y) <= most:
        return np.arange(len(y))
    size = -(-len(y) // max(1, (most - 2) // 3))
    stretches = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
    gaps, first = np.isnan(stretches), np.arange(len(stretches)) * size
    lowest, highest = np.where(gaps, np.inf, stretches).argmin(1), np.where(gaps, -np.inf, stretches).argmax(1)
    return np.unique(np.r_[0, first + lowest, first + highest, (first + gaps.argmax(1))[gaps.any(1)], len(y) - 1])


def _with_nulls(values: Numbers) -> list[float | None]:
    listed = values.tolist()
    for place in np.flatnonzero(~np.isfinite(values)):
        listed[place] = None
    return listed
