"""A method's charts, ready to draw. The pages and the offline report show the same ones."""

from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from steerboard.kinds.method import sweeps
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.result import distinct_labels
from steerboard.measures import plots
from steerboard.measures.figures import Figure, score_figure, score_frame, score_row
from steerboard.measures.reporting import BOUNDS, Chart, Score
from steerboard.measures.series import Series, Window, thinned
from steerboard.methods.registry import AnyMethod

DRAWN_POINTS = 3_000  # In one chart.
FEW_POINTS = 40  # Up to this many, a line shows each of its points.
MOST_OVERLAID = len(plots.COLOURS)


def curve_figures(
    method: AnyMethod, by_run: Mapping[str, Sequence[Series]], windows: Mapping[str, Window] | None = None
) -> list[Figure]:
    """The live charts. Colours tell series apart in one run, and runs apart in several. `windows` are zooms."""
    lines = {
        chart: [
            (run, curve)
            for run, curves in by_run.items()
            for curve in sorted(curves, key=lambda curve: curve.series != method.own_series)
            if curve.chart == chart.key
        ]
        for chart in method.charts
    }
    names = [[curve.series for _, curve in own if not curve.series.endswith(BOUNDS)] for own in lines.values()]
    looks = None if len(by_run) > 1 else looks_of(names)
    return [_curve_figure(chart, own, (windows or {}).get(chart.key), looks) for chart, own in lines.items() if own]


def looks_of(charts: Sequence[Sequence[str]]) -> dict[str, int]:
    """A style number for each series: the same in every chart, and unlike that of any series beside it."""
    looks: dict[str, int] = {}
    for name in dict.fromkeys(name for chart in charts for name in chart):
        taken = {looks.get(other) for chart in charts if name in chart for other in chart}
        looks[name] = next(look for look in count() if look not in taken)
    return looks


def summary_figure(method: AnyMethod, result: MethodResult, names: Collection[str] | None = None) -> Figure | None:
    """The scores of a single trial, of several seeds, or along a sweep. `names` picks a sweep's lines."""
    if not (levels := [level for level in sweeps.levels(result.request, result.trials) if level.scores]):
        return None
    measure, seeds = method.measure, result.request.seeds
    over_seeds = f"Points are means over {seeds} seeds, and intervals are 95% over those." if seeds > 1 else None
    if not (sweep := result.request.sweep) or len(result.trials) == 1:
        figure = score_figure(measure, {"": levels[0].scores})
        return Figure(figure.key, figure.title, over_seeds or figure.meaning, figure.rows, figure.spec)

    names = names or score_names(result)[:4]
    rows = [
        {"x": level.value, "order": order, **score_row(score, measure)}
        for level in levels
        for order, score in reversed([*enumerate(level.scores)])  # The method's own is drawn last, on top.
        if score.name in names
    ]
    setting, wide = setting_title(method, sweep.setting), 0 < min(sweep.values) <= max(sweep.values) / 50
    spec = plots.sweep(setting, measure.title, measure.format, log_x=wide)
    caution = "The best point of a sweep is partly luck, so try it again with other seeds or data."
    meaning = f"{over_seeds or measure.meaning} {caution}"
    return Figure("sweep", f"{measure.title} at each value", meaning, score_frame(rows), spec)


def score_names(result: MethodResult) -> list[str]:
    return list(dict.fromkeys(score.name for trial in result.trials for score in trial.scores))


def setting_title(method: AnyMethod, name: str) -> str:
    field = method.settings.model_fields.get(name)
    return (field and field.title) or name.replace("_", " ").capitalize()


def overlaid_scores(results: Sequence[MethodResult]) -> dict[str, list[Score]]:
    """Each run's scores, by its label. A sweep has no single set of scores, and is left out."""
    found = zip(distinct_labels(results), (sweeps.levels(run.request, run.trials) for run in results), strict=True)
    return {label: levels[0].scores for label, levels in found if len(levels) == 1 and levels[0].scores}


def _curve_figure(
    chart: Chart, lines: Sequence[tuple[str, Series]], window: Window, looks: Mapping[str, int] | None
) -> Figure:
    """One live chart. `looks` is None where several runs are overlaid."""
    overlaid = looks is None
    bounds = {
        (run, each.series): dict(zip(each.x, each.y, strict=True))
        for run, each in lines
        if each.series.endswith(BOUNDS)
    }
    lines = [(run, curve) for run, curve in lines if (run, curve.series) not in bounds]
    joined, frames, reported = chart.mark == "line", [], sum(len(curve.x) for _, curve in lines)
    most = DRAWN_POINTS if reported <= DRAWN_POINTS else max(100, DRAWN_POINTS // len(lines))
    for order, (run, whole) in enumerate(lines):
        curve = thinned(whole, most, window)
        gap, few = np.isnan(curve.y), len(curve.x) <= FEW_POINTS
        ends = np.r_[gap[1:], True][: len(gap)]  # Of a line, or of a lone point between two gaps.
        size = np.where(ends | few, 45, 0) if joined else 170 if len(curve.x) == 1 else 25
        columns: dict[str, Any] = {"x": curve.x, "y": curve.y, "gap": gap, "size": size, "order": order}
        for end, ending in zip(("low", "high"), BOUNDS, strict=True):
            own = bounds.get((run, curve.series + ending))
            columns[end] = [own.get(x, np.nan) for x in curve.x] if own else np.nan
        frames.append(pd.DataFrame(columns | {"series": curve.series, "line": run if overlaid else curve.series}))
    rows = pd.concat(reversed(frames), ignore_index=True)  # The first series is drawn last, on top.
    meaning = chart.meaning
    if len(rows) < reported:
        meaning += f" {len(rows):,} of {reported:,} points are drawn, with every spike."
        meaning += " Zooming in draws more, and the exports hold them all."
    if bounds:
        meaning += f" {'Bands' if joined else 'Bars'} are 95% intervals."
    if rows["gap"].any():
        meaning += " A dotted line marks a value that is missing or not finite."
    own_looks = tuple(looks[curve.series] for _, curve in lines) if looks else ()
    spec = plots.curves(
        chart.x, chart.y, chart.y_format, joined=joined, log_x=chart.log_x, overlaid=overlaid, looks=own_looks
    )
    return Figure(chart.key, chart.title, meaning, rows, spec)
