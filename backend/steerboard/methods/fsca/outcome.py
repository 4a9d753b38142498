"""Which forecast to use, and how far to trust it. A simple one wins unless FSCA is clearly better than all of them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from steerboard.methods.contract import Outcome, Score, Sheet
from steerboard.methods.estimates import against, brief, direction, mean, share, stated, values_of
from steerboard.methods.fsca.backtests import Origins, half_widths, squared_errors, stretches
from steerboard.methods.fsca.charts import FEW_SHOT, OWN, TRANSFER
from steerboard.methods.fsca.material import Material
from steerboard.methods.fsca.series import Values
from steerboard.methods.fsca.settings import Settings

LOW, HIGH = "95% from", "95% to"
FEW_STRETCHES, POOR_COVERAGE, SHOWN_HORIZONS, FEWEST_SHOWN = 5, 0.9, 4, 36


class Tried(NamedTuple):
    validation: Values  # What it missed by, by origin, series and step ahead.
    test: Values
    future: Values


def outcome(
    material: Material, settings: Settings, origins: Origins, learnt: Mapping[str, Tried], plain: Mapping[str, Tried]
) -> Outcome:
    series, ways, groups = material.series, {**learnt, **plain}, stretches(origins, material.horizon)
    errors = {name: squared_errors(own.test) for name, own in ways.items()}
    scores = {name: _not_below_zero(mean(name, own, groups)) for name, own in errors.items()}
    contenders = [name for name in (OWN, FEW_SHOT, TRANSFER) if name in learnt]
    contender = min(contenders, key=lambda name: squared_errors(ways[name].validation).mean())
    rival = min(plain, key=lambda name: errors[name].mean())
    leads = {name: mean("", own - errors[rival], groups) for name, own in errors.items()}
    chosen = contender if direction(leads[contender]) < 0 else rival
    covered = {name: _coverage(own, groups) for name, own in ways.items()}

    verdict = (
        f"For the next {series.calendar.span(material.horizon)}, use the {'simple ' * (chosen == rival)}forecast "
        f"“{chosen}”. In backtests the error of “{contender}” is {stated(scores[contender], '.3f')}: "
        f"{against(leads[contender])} {scores[rival].value:.3f} for “{rival}”."
    )
    last, date = len(series.values) - 1, series.calendar.text
    notes = [
        f"Intervals made from earlier backtests held {stated(covered[chosen], '.0%')} of the test values, and aim at "
        "95%. The forecast's own also use the test's misses. None foresees a change that the history never showed.",
        f"There were {len(origins):,} backtests from {date(series.test_start)} to {date(last)}. The models learnt from "
        f"the first {series.training_end:,} dates, and the few-shot one from "
        f"{material.few_shot_end(settings.few_shot):,}. "
        f"They read the last {series.calendar.span(material.context)}"
        + (f", and a season is {series.calendar.span(material.season)}." if material.season > 1 else "."),
    ]
    warnings = [*series.notes, *(material.related.notes if material.related else [])]
    if (covered[chosen].value or 0) < POOR_COVERAGE:
        warnings.append("The intervals proved too narrow in the backtests, so these may be too.")
    if len(set(groups)) < FEW_STRETCHES:
        warnings.append("The history is short for this horizon. The backtests overlap, and every interval is rough.")
    rows = [
        {"Forecast": name, "Error": brief(scores[name], ".3f")}
        | {f"Less that of “{rival}”": brief(leads[name], "+.3f") if name != rival else None}
        | {"Held by its intervals": brief(covered[name], ".0%")}
        for name in ways
    ]
    sheets = {
        "forecast": _forecast(material, ways, chosen),
        "backtests": Sheet.of("Backtests, with 95% intervals", rows),
        "history": _history(material),
    }
    metrics = values_of("mse", scores.values()) | {"coverage": covered[chosen].value or 0}
    return Outcome(verdict, list(scores.values()), metrics, notes, warnings, sheets)


def _not_below_zero(score: Score) -> Score:
    return score.model_copy(update={"interval": score.interval and (max(0, score.interval[0]), score.interval[1])})


def _coverage(tried: Tried, groups: list[int]) -> Score:
    known, held = ~np.isnan(tried.test), abs(tried.test) <= half_widths(tried.validation)
    return share("", held.sum((1, 2)) / known.sum((1, 2)), groups)


def _forecast(material: Material, ways: Mapping[str, Tried], chosen: str) -> Sheet:
    series, own = material.series, ways[chosen]
    centres, spreads = (each[:, None] for each in series.scales)
    floors = np.where(np.nanmin(series.values, 0) < 0, -np.inf, 0)[:, None]  # What never was negative will not be.

    def in_units(scaled: Values) -> list[float]:
        places = 4 - np.floor(np.log10(spreads[:, 0])).astype(int)
        values = np.maximum(scaled * spreads + centres, floors)
        return [round(float(value), int(digits)) for row, digits in zip(values, places, strict=True) for value in row]

    reach = half_widths(np.concatenate([own.validation, own.test]))
    columns = _dated(material, range(len(series.values), len(series.values) + material.horizon))
    columns |= {"Forecast": in_units(own.future), LOW: in_units(own.future - reach), HIGH: in_units(own.future + reach)}
    return Sheet("Forecast", columns | {name: in_units(each.future) for name, each in ways.items()})


def _history(material: Material) -> Sheet:
    steps = range(len(material.series.values))[-max(FEWEST_SHOWN, SHOWN_HORIZONS * material.horizon) :]
    values = [None if np.isnan(value) else value for value in material.series.values[steps].T.ravel().tolist()]
    return Sheet("Recent history", _dated(material, steps) | {"Value": values})


def _dated(material: Material, steps: range) -> dict[str, list[Any]]:
    names, dates = material.series.names, list(map(material.series.calendar.text, steps))
    return {"Series": [name for name in names for _ in steps], "Date": dates * len(names)}
