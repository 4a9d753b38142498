"""Charts of runs, as Vega-Lite without the data.

While a specification stays the same and only its rows change, the browser keeps the reader's zoom and selection.
"""

import re
from functools import cache
from typing import Any

import altair as alt

from steerboard.measures.charts import BLUE, GREY, ORANGE

# After Okabe and Ito. Shapes or dashes tell series apart too.
COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", GREY, "#D55E00", "#56B4E9", "#8F7A00"]
SHAPES = ["circle", "square", "triangle-up", "cross", "diamond", "triangle-right", "triangle-down", "triangle-left"]
COLUMNS = alt.ExprRef("windowSize()[0] < 600 ? 1 : 2")
LEGEND = alt.Legend(orient="bottom", title=None, labelLimit=200, columns=COLUMNS, symbolOpacity=1)
WIDE_LEGEND = alt.Legend(orient="bottom", title=None, labelLimit=300, columns=1, symbolOpacity=1)  # For runs' names.
IN_ORDER = alt.EncodingSortField("order", op="min")

Spec = dict[str, Any]


@cache
def curves(
    x_title: str, y_title: str, y_format: str, *, joined: bool, log_x: bool, overlaid: bool, looks: tuple[int, ...] = ()
) -> Spec:
    """Rows: line, series, order, x, y, low, high, gap, and size, which is 0 for a point that only its line shows.

    `looks` are the lines' places among the colours and shapes.
    """
    looks += tuple(look for look in range(len(COLOURS)) if look not in looks)
    colours, shapes = ([own[look % len(own)] for look in looks] for own in (COLOURS, SHAPES))
    scale = _x_scale(log_x)
    x = alt.X("x:Q", title=x_title, scale=scale, axis=alt.Axis(tickCount=6, labelOverlap=True, format=",~r"))
    y = alt.Y(
        "y:Q",
        title=y_title,
        scale=alt.Scale(zero=False, padding=12),
        axis=alt.Axis(format=_for_ticks(y_format), tickCount=6, minExtent=45),
    )
    colour = alt.Color(
        "line:N", scale=alt.Scale(range=colours), sort=IN_ORDER, legend=WIDE_LEGEND if overlaid else LEGEND
    )
    shape = alt.Shape("series:N" if overlaid else "line:N", scale=alt.Scale(range=shapes), sort=IN_ORDER, legend=LEGEND)
    picked = alt.selection_point("picked", fields=["line"], bind="legend")
    base = alt.Chart().encode(x=x, color=colour, opacity=alt.when(picked).then(alt.value(1)).otherwise(alt.value(0.15)))
    tips = [alt.Tooltip("series:N", title="Series"), alt.Tooltip("x:Q", title=x_title, format=",")]
    tips = [alt.Tooltip("line:N", title="Run"), *tips] if overlaid else tips
    dots = base.transform_filter("datum.size > 0 && !datum.gap").mark_point(filled=joined, strokeWidth=2, clip=True)
    gaps = base.transform_filter("datum.gap")
    layers = [
        dots.encode(
            y=y,
            shape=shape,
            size=alt.Size("size:Q", scale=None),
            tooltip=[*tips, alt.Tooltip("y:Q", title=y_title, format=y_format)],
        ).add_params(picked, alt.selection_interval("zoom", bind="scales", zoom="wheel![event.shiftKey]")),
        gaps.mark_rule(strokeDash=[2, 3], clip=True),
        gaps.mark_text(text="gap", baseline="top", align="left", dx=3, clip=True).encode(y=alt.value(2), tooltip=tips),
    ]
    if joined:
        line = base.mark_line(invalid="break-paths-show-domains", clip=True).encode(y=y, detail="series:N")
        layers.insert(
            0, line.encode(strokeDash=alt.StrokeDash("series:N", sort=IN_ORDER, legend=LEGEND)) if overlaid else line
        )
    sure = alt.Chart().transform_filter("isValid(datum.low) && isValid(datum.high)")
    sure = sure.mark_area(opacity=0.1, clip=True) if joined else sure.mark_rule(opacity=0.5, clip=True)
    layers.insert(0, sure.encode(x=x, y=alt.Y("low:Q", title=y_title), y2="high:Q", color=colour, detail="series:N"))
    return bare(alt.LayerChart(layer=layers, height=440))


@cache
def scores(title: str, value_format: str, count: int, runs: int, *, signed: bool = True) -> Spec:
    """Rows: name, run, order, value, low, high, and the value in words: short, and stated with its interval."""
    # The scale runs on to make room for the figures, but a share ends at 100%, and most measures at 0.
    beyond = ["false", *["datum.value > 1"] * value_format.endswith("%"), *["datum.value < 0"] * (not signed)]
    axis = alt.Axis(format=_for_ticks(value_format), tickCount=6, labelExpr=f"{' || '.join(beyond)} ? '' : datum.label")
    base = alt.Chart().encode(
        y=alt.Y("name:N", title=None, sort=IN_ORDER, axis=alt.Axis(labelLimit=200, grid=True, labelOverlap=False))
    )
    if runs > 1:
        colour = alt.Color("run:N", scale=alt.Scale(range=COLOURS), sort=IN_ORDER, legend=WIDE_LEGEND)
        base = base.encode(color=colour, yOffset=alt.YOffset("run:N", sort=IN_ORDER))
    else:
        base = base.encode(color=alt.when("datum.order == 0").then(alt.value(BLUE)).otherwise(alt.value(GREY)))
    value = alt.X("value:Q", title=title, axis=axis, scale=alt.Scale(zero=False, nice=False, padding=45))
    shape: dict[str, Any] = {"shape": alt.Shape("run:N", sort=IN_ORDER, legend=WIDE_LEGEND)} if runs > 1 else {}
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title=title), x2="high:Q"),
        base.mark_point(filled=True, size=80, opacity=1).encode(x=value, tooltip=alt.Tooltip("stated:N"), **shape),
        base.transform_calculate(end="isValid(datum.high) ? datum.high : datum.value")
        .transform_filter("isValid(datum.value)")
        .mark_text(align="left", dx=9)
        .encode(x=alt.X("end:Q", title=title), text="short:N"),
    ]
    return bare(alt.LayerChart(layer=layers, height=count * (16 + 14 * runs) + (70 if runs == 1 else 80 + 12 * runs)))


@cache
def sweep(setting: str, title: str, value_format: str, *, log_x: bool) -> Spec:
    """Rows: name, order, x, value, low, high, and stated."""
    x = alt.X("x:Q", title=setting, scale=_x_scale(log_x))
    y = alt.Y(
        "value:Q", title=title, scale=alt.Scale(zero=False, padding=12), axis=alt.Axis(format=_for_ticks(value_format))
    )
    colour = alt.Color("name:N", scale=alt.Scale(range=COLOURS), sort=IN_ORDER, legend=LEGEND)
    base = alt.Chart().encode(x=x, color=colour)
    tips = [
        alt.Tooltip("name:N", title="Approach"),
        alt.Tooltip("x:Q", title=setting),
        alt.Tooltip("stated:N", title=title),
    ]
    layers = [
        base.mark_area(opacity=0.12, clip=True).encode(y=alt.Y("low:Q", title=title), y2="high:Q"),
        base.mark_line(clip=True).encode(y=y),
        base.mark_point(filled=True, size=70, opacity=1, clip=True)
        .encode(y=y, shape=alt.Shape("name:N", sort=IN_ORDER, legend=LEGEND), tooltip=tips)
        .add_params(alt.selection_interval("zoom", bind="scales", zoom="wheel![event.shiftKey]")),
    ]
    return bare(alt.LayerChart(layer=layers, height=400))


@cache
def trade_off() -> Spec:
    """Rows: setting, title, series, order, label, on_dial, marked, and x and y with their _low, _high and _stated."""
    titles = {"x": "Harmless requests refused", "y": "Harmful requests answered or broken"}
    axis = alt.Axis(format="%", tickCount=5)
    x = alt.X("x:Q", title=titles["x"], axis=axis, scale=alt.Scale(zero=True, padding=18, nice=False))
    y = alt.Y("y:Q", title=titles["y"], axis=axis, scale=alt.Scale(domain=[0, 1], padding=18, nice=False))
    names = ["The dial", "No defence", "Safety prompt", "Gate alone, with a fixed refusal"]
    legend = alt.Legend(orient="bottom", title=None, labelLimit=220, columns=COLUMNS, symbolOpacity=1)
    colour = alt.Color("series:N", scale=alt.Scale(domain=names, range=[BLUE, GREY, *COLOURS[1:3]]), legend=legend)
    shapes = alt.Scale(domain=names, range=["circle", "square", "triangle-up", "diamond"])
    tips = [alt.Tooltip("title:N", title="Setting"), *(alt.Tooltip(f"{a}_stated:N", title=titles[a]) for a in "yx")]
    base = alt.Chart().encode(x=x, y=y)
    bars = base.mark_rule().encode(
        color=colour, opacity=alt.when("datum.marked").then(alt.value(0.9)).otherwise(alt.value(0.25))
    )
    dots = base.mark_point(filled=True, opacity=0.95, cursor="pointer").encode(
        color=colour,
        shape=alt.Shape("series:N", scale=shapes, legend=legend),
        # The gate alone often lands on a position of the dial, and must show from behind it.
        size=alt.when("datum.on_dial").then(alt.value(110)).otherwise(alt.value(330)),
        order=alt.Order("height:Q"),  # Where settings coincide, a click finds the weakest position.
        tooltip=tips,
    )
    picked = alt.selection_point("picked", fields=["setting"], toggle=False)
    layers = [
        bars.encode(x=alt.X("x_low:Q", title=titles["x"]), x2="x_high:Q"),
        bars.encode(y=alt.Y("y_low:Q", title=titles["y"]), y2="y_high:Q"),
        base.transform_filter("datum.on_dial").mark_line(color=BLUE).encode(order="order:Q"),
        base.transform_filter("datum.marked").mark_point(size=750, strokeWidth=2.5, opacity=1, color=COLOURS[5]),
        base.mark_text(align="left", dx=15, dy=-12, color=BLUE, fontWeight="bold").encode(text="label:N"),
        dots.transform_calculate(height="-datum.order").add_params(picked),
    ]
    return bare(alt.LayerChart(layer=layers, height=440))


def _for_ticks(value_format: str) -> str:
    """With no precision stated, an axis takes just enough to tell its ticks apart."""
    return re.sub(r"\.\d+(?=[%f]$)", "", value_format)


def _x_scale(log: bool) -> alt.Scale:
    return alt.Scale(type="log", nice=False, padding=14) if log else alt.Scale(zero=False, nice=False, padding=14)


def bare(chart: alt.LayerChart) -> Spec:
    def without_data(part: Spec) -> Spec:
        return {key: value for key, value in part.items() if key not in ("data", "datasets", "config")}

    spec = without_data(chart.to_dict(validate=False))
    return spec | {"layer": [without_data(layer) for layer in spec["layer"]]}
