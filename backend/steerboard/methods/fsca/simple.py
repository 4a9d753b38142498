"""The baseline forecasts, which need no language model."""

from functools import partial

import numpy as np
from sklearn.linear_model import Ridge

from steerboard.methods.fsca import outcome
from steerboard.methods.fsca.backtests import Forecaster, Origins, misses, squared_errors, windows
from steerboard.methods.fsca.data import SEASONS, Data
from steerboard.methods.fsca.series import Values

PENALTIES, MOST_WINDOWS = (1e-3, 1e-2, 0.1, 1, 10), 60_000


def forecasters(data: Data, validation: Origins) -> dict[str, Forecaster]:
    season, repeat = data.season, partial(seasonal_mean, data.series.filled, data.horizon)
    found: dict[str, Forecaster] = {outcome.LAST_VALUE: partial(repeat, 1, 1)}
    if season > 1:
        found[outcome.LAST_SEASON] = partial(repeat, season, 1)
    found[outcome.PROFILE if season > 1 else outcome.RECENT_MEAN] = partial(repeat, season, SEASONS)
    return found | {outcome.LINEAR: linear(data, validation)}


def seasonal_mean(values: Values, horizon: int, season: int, seasons: int, origins: Origins) -> Values:
    """Forecast each step as its mean over the last `seasons` seasons, or over as many as there are."""
    starts = origins - season * np.minimum(seasons, origins // season)
    pasts = (values[start:origin] for start, origin in zip(starts, origins, strict=True))
    profiles = (past.reshape(-1, season, values.shape[1]).mean(0) for past in pasts)
    return np.stack([profile[np.arange(horizon) % season].T for profile in profiles])


def linear(data: Data, validation: Origins) -> Forecaster:
    """Fit one ridge regression for all series, on centred windows. The validation backtests choose its penalty."""
    series, context, horizon = data.series, data.context, data.horizon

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
    return min(fitted, key=lambda each: squared_errors(misses(series, validation, each(validation))).mean())
