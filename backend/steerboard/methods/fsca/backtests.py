"""Backtests: forecasts from past dates, their errors and their intervals. An origin is a forecast's first step."""

import math
from collections.abc import Callable
from itertools import count

import numpy as np
from numpy.typing import NDArray

from steerboard.methods.fsca.series import Series, Values

Origins = NDArray[np.int64]
Forecaster = Callable[[Origins], Values]  # It returns the shape (origins, series, steps ahead), in standard deviations.
COVERAGE, MOST_STRETCHES = 0.95, 15


def origins_in(series: Series, start: int, end: int, horizon: int, season: int, most: int) -> Origins:
    """Up to `most` evenly spaced origins. Their stride is coprime with the season, so that they cover all its steps."""
    every = np.arange(start, end - horizon + 1)
    every = every[[not np.isnan(series.values[origin : origin + horizon]).all() for origin in every]]
    return every[:: next(stride for stride in count(math.ceil(len(every) / most)) if math.gcd(stride, season) == 1)]


def windows(values: Values, starts: Origins, length: int) -> Values:
    return values[starts[:, None] + np.arange(length)].transpose(0, 2, 1)


def misses(series: Series, origins: Origins, forecasts: Values) -> Values:
    """Actual values less forecasts. A gap in the data gives NaN, and is never scored."""
    return windows(series.scaled, origins, forecasts.shape[2]) - forecasts


def squared_errors(missed: Values) -> Values:
    """The mean squared error of each backtest."""
    return np.nanmean(missed**2, (1, 2))


def stretches(origins: Origins, horizon: int) -> list[int]:
    """Group the backtests into stretches of time. Overlapping ones are correlated, so intervals count stretches."""
    span = origins[-1] - origins[0] + 1
    return ((origins - origins[0]) * min(max(span // (2 * horizon), 2), MOST_STRETCHES) // span).tolist()


def half_widths(missed: Values) -> Values:
    """Each series' interval at each step ahead: the typical error there, scaled to cover 95% of the series' errors."""
    from scipy.ndimage import uniform_filter1d

    known, reach = ~np.isnan(missed), max(3, missed.shape[2] // 4)
    squares = uniform_filter1d((np.nan_to_num(missed) ** 2).sum(0), reach, mode="nearest")
    counts = uniform_filter1d(known.sum(0, float), reach, mode="nearest")
    overall = np.nanmean(missed**2, (0, 2))[:, None]
    usual = np.sqrt(np.where(counts > 1e-9, squares / counts.clip(1e-9), overall).clip(1e-18))
    return usual * np.nanquantile(abs(missed) / usual, COVERAGE, axis=(0, 2), method="higher")[:, None]
