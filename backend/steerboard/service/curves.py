"""The points that a run has reported: all of them, or few enough to draw."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steerboard.store import traces

Numbers = NDArray[np.float64]


class Curve(NamedTuple):
    trial: int
    chart: str
    series: str
    x: Numbers
    y: Numbers

    def as_json(self) -> dict[str, Any]:
        """JSON has no NaN, so a gap is null."""
        return self._asdict() | {name: _with_nulls(values) for name, values in (("x", self.x), ("y", self.y))}


def curves(run_id: str, trials: Collection[int] | None = None) -> list[Curve]:
    parts = defaultdict(list)
    for chunk in traces.chunks(run_id, trials):
        parts[chunk.position, chunk.chart, chunk.series].append(chunk.pairs)
    return [curve_of(*key, b"".join(pairs)) for key, pairs in parts.items()]


def curve_of(trial: int, chart: str, series: str, pairs: bytes) -> Curve:
    numbers = np.frombuffer(pairs, "<f8")
    return Curve(trial, chart, series, numbers[0::2], numbers[1::2])


def thinned(curve: Curve, most: int) -> Curve:
    """In order of x. Each stretch keeps its lowest point, its highest and its first gap, so no spike is hidden."""
    order = np.flatnonzero(np.isfinite(curve.x))
    order = order[np.argsort(curve.x[order], kind="stable")]
    x, y = curve.x[order], np.where(np.isfinite(curve.y[order]), curve.y[order], np.nan)
    if len(x) > most:
        size = -(-len(x) // max(1, (most - 2) // 3))
        stretches = np.pad(y, (0, -len(x) % size), "edge").reshape(-1, size)
        gaps, first = np.isnan(stretches), np.arange(len(stretches)) * size
        lowest, highest = np.where(gaps, np.inf, stretches).argmin(1), np.where(gaps, -np.inf, stretches).argmax(1)
        kept = np.unique(np.r_[0, first + lowest, first + highest, (first + gaps.argmax(1))[gaps.any(1)], len(x) - 1])
        x, y = x[kept], y[kept]
    return curve._replace(x=x, y=y)


def _with_nulls(values: Numbers) -> list[float | None]:
    listed = values.tolist()
    for place in np.flatnonzero(~np.isfinite(values)):
        listed[place] = None
    return listed
