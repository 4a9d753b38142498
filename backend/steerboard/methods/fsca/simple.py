"""The forecasts that need no language model."""

from functools import partial

import numpy as np
from sklearn.linear_model import Ridge

from steerboard.methods.fsca import charts
from steerboard.methods.fsca.backtests import Forecaster, Origins, misses, squared_errors, windows
from steerboard.methods.fsca.material import SEASONS, Material
from steerboard.methods.fsca.series import Values

PENALTIES, MOST_WINDOWS = (1e-3, 1e-2, 0.1, 1, 10), 60_000


def forecasters(material: Material, validation: Origins) -> dict[str, Forecaster]:
    season, repeat = material.season, partial(seasonal_mean, material.series.filled, material.horizon)
    found: dict[str, Forecaster] = {charts.LAST_VALUE: partial(repeat, 1, 1)}
    if season > 1:
        found[charts.LAST_SEASON] = partial(repeat, season, 1)
    found[charts.PROFILE if season > 1 else charts.RECENT_MEAN] = partial(repeat, season, SEASONS)
    return found | {charts.LINEAR: linear(material, validation)}


def seasonal_mean(values: Values, horizon: int, season: int, seasons: int, origins: Origins) -> Values:
    """Of the last seasons, or as many as there are, step by step."""
    starts = (origin - season * min(seasons, origin // season) for origin in origins)
    pasts = (
        values[start:origin].reshape(-1, season, values.shape[1]) for start, origin in zip(starts, origins, strict=True)
    )
    return np.stack([past.mean(0)[np.arange(horizon) % season].T for past in pasts])


def linear(material: Material, validation: Origins) -> Forecaster:
    """One ridge regression for all series, on windows less their mean. Validation chooses the penalty."""
    series, context, horizon = material.series, material.context, material.horizon

    def centred(origins: Origins) -> tuple[Values, Values]:
        past = windows(series.filled, origins - context, context).reshape(-1, context)
        return past - past.mean(1, keepdims=True), past.mean(1, keepdims=True)

    def forecast(model: Ridge, origins: Origins) -> Values:
        past, level = centred(origins)
        return (model.predict(past).reshape(-1, horizon) + level).reshape(len(origins), -1, horizon)

    training = np.arange(context, series.training_end - horizon + 1)[-MOST_WINDOWS // len(series.names) :]
    past, level = centred(training)
    future = windows(series.filled, training, horizon).reshape(-1, horizon) - level
    fitted = [partial(forecast, Ridge(penalty * len(past)).fit(past, future)) for penalty in PENALTIES]
    return min(fitted, key=lambda own: squared_errors(misses(series, validation, own(validation))).mean())
