"""The points that a run has reported, and downsampling them for drawing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steerboard.store import traces

Numbers = NDArray[np.float64]
Window = Sequence[float] | None  # The two ends of a range of x.


class Series(NamedTuple):
    trial: int
    chart: str
    series: str
    x: Numbers
    y: Numbers

    def as_json(self) -> dict[str, Any]:
        """The series as JSON types. JSON has no NaN, so a gap becomes null."""
        x, y = (np.ma.masked_invalid(values).tolist() for values in (self.x, self.y))
        return self._asdict() | {"x": x, "y": y}


def load(run_id: str, trials: Collection[int] | None = None) -> list[Series]:
    parts = defaultdict(list)
    for chunk in traces.blocks(run_id, trials):
        parts[chunk.position, chunk.chart, chunk.series].append(chunk.pairs)
    return [series_of(*key, b"".join(pairs)) for key, pairs in parts.items()]


def series_of(trial: int, chart: str, series: str, pairs: bytes) -> Series:
    numbers = np.frombuffer(pairs, "<f8")
    return Series(trial, chart, series, numbers[0::2], numbers[1::2])


def thinned(curve: Series, most: int, window: Window = None) -> Series:
    """Downsample to at most `most` points in order of x, plus as many again inside `window`."""
    order = np.flatnonzero(np.isfinite(curve.x))
    order = order[np.argsort(curve.x[order], kind="stable")]
    x, y = curve.x[order], np.where(np.isfinite(curve.y[order]), curve.y[order], np.nan)
    kept = _extremes(y, most)
    if window:
        first, last = np.searchsorted(x, [min(window), max(window)])
        first = max(0, first - 1)
        kept = np.union1d(kept, first + _extremes(y[first : last + 1], most))
    return curve._replace(x=x[kept], y=y[kept])


def _extremes(y: Numbers, most: int) -> NDArray[np.int64]:
    """The indices to keep: each stretch's lowest point, its highest and its first gap, so that no spike is hidden."""
    if len(y) <= most:
        return np.arange(len(y))
    size = -(-len(y) // max(1, (most - 2) // 3))
    stretches = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
    gaps, first = np.isnan(stretches), np.arange(len(stretches)) * size
    lowest, highest = np.where(gaps, np.inf, stretches).argmin(1), np.where(gaps, -np.inf, stretches).argmax(1)
    return np.unique(np.r_[0, first + lowest, first + highest, (first + gaps.argmax(1))[gaps.any(1)], len(y) - 1])
