"""The method's charts and outcome: a simple forecast is recommended unless FSCA clearly beats them all."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.contract import Chart, Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, difference, direction, mean, share, values_of
from steerboard.methods.fsca.backtests import Origins, half_widths, squared_errors, stretches
from steerboard.methods.fsca.data import Data, Settings
from steerboard.methods.fsca.series import Values

OWN, FEW_SHOT, TRANSFER, PLAIN = "FSCA", "FSCA, few-shot", "FSCA, transfer", "GPT-2 alone (GPT4TS)"
NO_GRAPHS, RANDOM_EDGES, NO_COARSE, UNTRAINED = "No graphs", "Random edges", "No coarse graph", "Random GPT-2"
LAST_VALUE, LAST_SEASON, PROFILE, LINEAR = "Last value", "Last season", "Mean of 8 seasons", "Linear model"
RECENT_MEAN = "Mean of 8 values"

LEARNING = Chart(
    "learning",
    "Training",
    "Step",
    "Error on validation dates",
    "Each way keeps its best step. These dates lie between the training ones and the test's.",
    y_format=".2f",
)

LOW, HIGH = "95% from", "95% to"
FEW_STRETCHES, POOR_COVERAGE, SHOWN_HORIZONS, FEWEST_SHOWN = 5, 0.9, 4, 36


class Backtest(NamedTuple):
    validation: Values  # The errors, with the shape (origins, series, steps ahead).
    test: Values
    future: Values  # The forecast beyond the last date.


def summarise(
    data: Data, settings: Settings, origins: Origins, learnt: Mapping[str, Backtest], plain: Mapping[str, Backtest]
) -> Outcome:
    series, arms, groups = data.series, {**learnt, **plain}, stretches(origins, data.horizon)
    errors = {name: squared_errors(each.test) for name, each in arms.items()}
    scores = {name: _not_below_zero(mean(name, each, groups)) for name, each in errors.items()}
    contenders = [name for name in (OWN, FEW_SHOT, TRANSFER) if name in learnt]
    contender = min(contenders, key=lambda name: squared_errors(arms[name].validation).mean())
    rival = min(plain, key=lambda name: errors[name].mean())
    leads = {name: difference(each, errors[rival], groups) for name, each in errors.items()}
    chosen = contender if direction(leads[contender]) < 0 else rival
    covered = {name: _coverage(each, groups) for name, each in arms.items()}

    kind = "simple forecast" if chosen == rival else "forecast"
    verdict = (
        f"For the next {series.calendar.span(data.horizon)}, use the {kind} "
        f"“{chosen}”. In backtests the error of “{contender}” is {stated(scores[contender], '.3f')}: "
        f"{against(leads[contender])} {scores[rival].value:.3f} for “{rival}”."
    )
    last, date = len(series.values) - 1, series.calendar.text
    notes = [
        f"Intervals made from earlier backtests held {stated(covered[chosen], '.0%')} of the test values, and aim at "
        "95%. The forecast's own also use the test's misses. None foresees a change that the history never showed.",
        f"There were {len(origins):,} backtests from {date(series.test_start)} to {date(last)}. The models learnt from "
        f"the first {series.training_end:,} dates, and the few-shot one from "
        f"{data.few_shot_end(settings.few_shot):,}. "
        f"They read the last {series.calendar.span(data.context)}"
        + (f", and a season is {series.calendar.span(data.season)}." if data.season > 1 else "."),
    ]
    warnings = [*series.notes, *(data.related.notes if data.related else [])]
    if (covered[chosen].value or 0) < POOR_COVERAGE:
        warnings.append("The intervals proved too narrow in the backtests, so these may be too.")
    if len(set(groups)) < FEW_STRETCHES:
        warnings.append("The history is short for this horizon. The backtests overlap, and every interval is rough.")
    rows = [
        {"Forecast": name, "Error": brief(scores[name], ".3f")}
        | {f"Less that of “{rival}”": brief(leads[name], "+.3f") if name != rival else None}
        | {"Held by its intervals": brief(covered[name], ".0%")}
        for name in arms
    ]
    sheets = {
        "forecast": _forecast(data, arms, chosen),
        "backtests": Sheet.of("Backtests, with 95% intervals", rows),
        "history": _history(data),
    }
    metrics = values_of("mse", scores.values()) | {"coverage": covered[chosen].value or 0}
    return Outcome(verdict, list(scores.values()), metrics, notes, warnings, sheets)


def _not_below_zero(score: Score) -> Score:
    return score.model_copy(update={"interval": score.interval and (max(0, score.interval[0]), score.interval[1])})


def _coverage(backtest: Backtest, groups: list[int]) -> Score:
    known, held = ~np.isnan(backtest.test), abs(backtest.test) <= half_widths(backtest.validation)
    return share("", held.sum((1, 2)) / known.sum((1, 2)), groups)


def _forecast(data: Data, arms: Mapping[str, Backtest], chosen: str) -> Sheet:
    series, best = data.series, arms[chosen]
    centres, spreads = (each[:, None] for each in series.scales)
    floors = np.where(np.nanmin(series.values, 0) < 0, -np.inf, 0)[:, None]  # A series never negative stays so.

    def in_units(scaled: Values) -> list[float]:
        places = 4 - np.floor(np.log10(spreads[:, 0])).astype(int)
        values = np.maximum(scaled * spreads + centres, floors)
        return [round(float(value), int(digits)) for row, digits in zip(values, places, strict=True) for value in row]

    reach = half_widths(np.concatenate([best.validation, best.test]))
    columns = _dated(data, range(len(series.values), len(series.values) + data.horizon))
    columns |= {
        "Forecast": in_units(best.future),
        LOW: in_units(best.future - reach),
        HIGH: in_units(best.future + reach),
    }
    return Sheet("Forecast", columns | {name: in_units(each.future) for name, each in arms.items()})


def _history(data: Data) -> Sheet:
    steps = range(len(data.series.values))[-max(FEWEST_SHOWN, SHOWN_HORIZONS * data.horizon) :]
    values = [None if np.isnan(value) else value for value in data.series.values[steps].T.ravel().tolist()]
    return Sheet("Recent history", _dated(data, steps) | {"Value": values})


def _dated(data: Data, steps: range) -> dict[str, list[Any]]:
    names, dates = data.series.names, list(map(data.series.calendar.text, steps))
    return {"Series": [name for name in names for _ in steps], "Date": dates * len(names)}
