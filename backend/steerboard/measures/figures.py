"""Charts with their data, ready for a page or the offline report to draw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pandas as pd

from steerboard.core.formatting import money
from steerboard.measures import plots
from steerboard.measures.reporting import Measure, Score, stated

LABELLED_MODELS = 12
# What quality can be plotted against: a noun for the chart's title, the axis title and the axis format.
COSTS = {
    "seconds": ("speed", "Seconds an answer", ",~g"),
    "cost": ("cost", "Cost of an answer", "$,~g"),
    "words": ("length", "Words in an answer", ",~g"),
}


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    meaning: str
    rows: pd.DataFrame
    spec: plots.Spec


def score_figure(measure: Measure, by_run: Mapping[str, Sequence[Score]]) -> Figure:
    named = [(run, score) for run, scores in by_run.items() for score in scores]
    rows = [{"run": run, "order": n, **score_row(score, measure)} for n, (run, score) in enumerate(named)]
    signed = any((end or 0) < 0 for _, score in named for end in (score.value, *(score.interval or ())))
    count = len({score.name for _, score in named})
    spec = plots.scores(measure.title, measure.format, count, len(by_run), signed=signed)
    return Figure("scores", f"{measure.title}, beside the baselines", measure.meaning, score_frame(rows), spec)


def score_row(score: Score, measure: Measure) -> dict[str, Any]:
    low, high = score.interval or (None, None)
    return {
        "name": score.name,
        "value": score.value,
        "low": low,
        "high": high,
        "short": stated(Score(name=score.name, value=score.value), measure.format),
        "stated": stated(score, measure.format),
    }


def score_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows).astype({"value": float, "low": float, "high": float})


class Estimate(NamedTuple):
    model: str
    x: float
    y: float
    low: float
    high: float


def trade_off_figure(measure: str, points: Sequence[Estimate], quality: str, form: str) -> Figure:
    (noun, title, x_format), rows = COSTS[measure], list[dict[str, Any]]()
    for each in points:
        unbeaten = not any(other.x <= each.x and other.y >= each.y and other[1:3] != each[1:3] for other in points)
        label = each.model if unbeaten or len(points) <= LABELLED_MODELS else ""
        x_stated = money(each.x) if measure == "cost" else f"{each.x:,.1f}"
        y_stated = f"{each.y:{form}} ({each.low:{form}} to {each.high:{form}})"
        rows.append(each._asdict() | {"unbeaten": unbeaten, "label": label, "x_stated": x_stated, "y_stated": y_stated})
    gap, above = (max(each.high for each in points) - min(each.low for each in points)) / 20, math.inf
    for row in sorted((row for row in rows if row["label"]), key=lambda row: -row["y"]):  # So no labels overlap.
        row["label_y"] = above = min(row["y"], above - gap)
    meaning = "Up and to the left is better. No other estimate beats a diamond on both. Bars are 95% intervals."
    if measure == "words":
        meaning = "If ratings climb with length, try style control. Bars are 95% intervals."
        rows = [row | {"unbeaten": False} for row in rows]
    spec = plots.quality_against_cost(title, x_format, quality, form)
    return Figure(measure, f"Quality against {noun}", meaning, pd.DataFrame(rows), spec)


def titled_scores(measure: Measure, scores: Sequence[Score], key: str, title: str) -> Figure:
    return replace(score_figure(measure, {"": scores}), key=key, title=title)
