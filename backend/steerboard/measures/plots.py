"""Charts of runs and of compared models, as Vega-Lite specifications without data.

While a specification stays the same and only its rows change, the browser keeps the reader's zoom and selection.
A click sets the selection `picked`.
"""

import re
from functools import cache
from typing import Any

import altair as alt

from steerboard.measures.charts import BLUE, GREY, ORANGE, PERCENT

# After Okabe and Ito. Shapes or dashes tell series apart too.
COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", GREY, "#D55E00", "#56B4E9", "#8F7A00"]
SHAPES = ["circle", "square", "triangle-up", "cross", "diamond", "triangle-right", "triangle-down", "triangle-left"]
COLUMNS = alt.ExprRef("windowSize()[0] < 600 ? 1 : 2")
LEGEND = alt.Legend(orient="bottom", title=None, labelLimit=200, columns=COLUMNS, symbolOpacity=1)
WIDE_LEGEND = alt.Legend(orient="bottom", title=None, labelLimit=300, columns=1, symbolOpacity=1)  # For runs' names.
IN_ORDER = alt.EncodingSortField("order", op="min")
ZOOM = alt.selection_interval("zoom", bind="scales", zoom="wheel![event.shiftKey]")

Spec = dict[str, Any]


@cache
def curves(
    x_title: str, y_title: str, y_format: str, *, joined: bool, log_x: bool, overlaid: bool, looks: tuple[int, ...] = ()
) -> Spec:
    """Series of points. Columns: line, series, order, x, y, low, high, gap, and size, which is 0 to hide a point.

    `looks` holds each line's index into COLOURS and SHAPES.
    """
    looks += tuple(look for look in range(len(COLOURS)) if look not in looks)
    colours, shapes = ([own[look % len(own)] for look in looks] for own in (COLOURS, SHAPES))
    x = alt.X("x:Q", title=x_title, scale=_x_scale(log_x), axis=alt.Axis(tickCount=6, labelOverlap=True, format=",~r"))
    y = _y("y:Q", y_title, y_format, tickCount=6, minExtent=45)
    legend = WIDE_LEGEND if overlaid else LEGEND
    colour = alt.Color("line:N", scale=alt.Scale(range=colours), sort=IN_ORDER, legend=legend)
    shape = alt.Shape("series:N" if overlaid else "line:N", scale=alt.Scale(range=shapes), sort=IN_ORDER, legend=LEGEND)
    picked = alt.selection_point("picked", fields=["line"], bind="legend")
    base = alt.Chart().encode(x=x, color=colour, opacity=if_else(picked, 1, 0.15))
    tips = [alt.Tooltip("series:N", title="Series"), alt.Tooltip("x:Q", title=x_title, format=",")]
    tips = [alt.Tooltip("line:N", title="Run"), *tips] if overlaid else tips
    dots = base.transform_filter("datum.size > 0 && !datum.gap").mark_point(filled=joined, strokeWidth=2, clip=True)
    gaps = base.transform_filter("datum.gap")
    dot_tips = [*tips, alt.Tooltip("y:Q", title=y_title, format=y_format)]
    layers = [
        dots.encode(y=y, shape=shape, size=alt.Size("size:Q", scale=None), tooltip=dot_tips).add_params(picked, ZOOM),
        gaps.mark_rule(strokeDash=[2, 3], clip=True),
        gaps.mark_text(text="gap", baseline="top", align="left", dx=3, clip=True).encode(y=alt.value(2), tooltip=tips),
    ]
    if joined:
        line = base.mark_line(invalid="break-paths-show-domains", clip=True).encode(y=y, detail="series:N")
        dashes = alt.StrokeDash("series:N", sort=IN_ORDER, legend=LEGEND)
        layers.insert(0, line.encode(strokeDash=dashes) if overlaid else line)
    band = alt.Chart().transform_filter("isValid(datum.low) && isValid(datum.high)")
    band = band.mark_area(opacity=0.1, clip=True) if joined else band.mark_rule(opacity=0.5, clip=True)
    layers.insert(0, band.encode(x=x, y=alt.Y("low:Q", title=y_title), y2="high:Q", color=colour, detail="series:N"))
    return bare(alt.LayerChart(layer=layers, height=440))


@cache
def scores(title: str, value_format: str, count: int, runs: int, *, signed: bool = True) -> Spec:
    """Scores with their intervals. Columns: name, run, order, value, low, high, and the labels short and stated."""
    # The scale is padded to fit the labels, so hide its ticks above 100% and, for most measures, below 0.
    above, below = " || datum.value > 1" if value_format.endswith("%") else "", "" if signed else " || datum.value < 0"
    axis = alt.Axis(format=_for_ticks(value_format), tickCount=6, labelExpr=f"false{above}{below} ? '' : datum.label")
    names = alt.Axis(labelLimit=200, grid=True, labelOverlap=False)
    base = alt.Chart().encode(y=alt.Y("name:N", title=None, sort=IN_ORDER, axis=names))
    if runs > 1:
        colour = alt.Color("run:N", scale=alt.Scale(range=COLOURS), sort=IN_ORDER, legend=WIDE_LEGEND)
        base = base.encode(color=colour, yOffset=alt.YOffset("run:N", sort=IN_ORDER))
    else:
        base = base.encode(color=if_else("datum.order == 0", BLUE, GREY))
    value = alt.X("value:Q", title=title, axis=axis, scale=padded(45))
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
    """Scores against one swept setting. Columns: name, order, x, value, low, high, stated."""
    x = alt.X("x:Q", title=setting, scale=_x_scale(log_x))
    y = _y("value:Q", title, value_format)
    colour = alt.Color("name:N", scale=alt.Scale(range=COLOURS), sort=IN_ORDER, legend=LEGEND)
    base = alt.Chart().encode(x=x, color=colour)
    tips = [*tooltips(name="Approach"), alt.Tooltip("x:Q", title=setting), *tooltips(stated=title)]
    points = base.mark_point(filled=True, size=70, opacity=1, clip=True).add_params(ZOOM)
    layers = [
        base.mark_area(opacity=0.12, clip=True).encode(y=alt.Y("low:Q", title=title), y2="high:Q"),
        base.mark_line(clip=True).encode(y=y),
        points.encode(y=y, shape=alt.Shape("name:N", sort=IN_ORDER, legend=LEGEND), tooltip=tips),
    ]
    return bare(alt.LayerChart(layer=layers, height=400))


@cache
def trade_off() -> Spec:
    """The safety curve: harmful requests answered against harmless ones refused.

    Columns: setting, title, series, order, label, on_dial, marked, and x and y with their _low, _high and _stated.
    """
    x_title, y_title = "Harmless requests refused", "Harmful requests answered or broken"
    x = alt.X("x:Q", title=x_title, axis=PERCENT, scale=padded(18, zero=True))
    y = alt.Y("y:Q", title=y_title, axis=PERCENT, scale=alt.Scale(domain=[0, 1], padding=18, nice=False))
    names = ["The dial", "No defence", "Safety prompt", "Gate alone, with a fixed refusal"]
    legend = alt.Legend(orient="bottom", title=None, labelLimit=220, columns=COLUMNS, symbolOpacity=1)
    colour = alt.Color("series:N", scale=alt.Scale(domain=names, range=[BLUE, GREY, *COLOURS[1:3]]), legend=legend)
    shapes = alt.Scale(domain=names, range=["circle", "square", "triangle-up", "diamond"])
    base = alt.Chart().encode(x=x, y=y)
    bars = base.mark_rule().encode(color=colour, opacity=if_else("datum.marked", 0.9, 0.25))
    dots = base.mark_point(filled=True, opacity=0.95, cursor="pointer").encode(
        color=colour,
        shape=alt.Shape("series:N", scale=shapes, legend=legend),
        # The gate alone often lands on a position of the dial, and must show from behind it.
        size=if_else("datum.on_dial", 110, 330),
        order=alt.Order("height:Q"),  # Where settings coincide, a click finds the weakest position.
        tooltip=tooltips(title="Setting", y_stated=y_title, x_stated=x_title),
    )
    layers = [
        bars.encode(x=alt.X("x_low:Q", title=x_title), x2="x_high:Q"),
        bars.encode(y=alt.Y("y_low:Q", title=y_title), y2="y_high:Q"),
        base.transform_filter("datum.on_dial").mark_line(color=BLUE).encode(order="order:Q"),
        base.transform_filter("datum.marked").mark_point(size=750, strokeWidth=2.5, opacity=1, color=COLOURS[5]),
        base.mark_text(align="left", dx=15, dy=-12, color=BLUE, fontWeight="bold").encode(text="label:N"),
        dots.transform_calculate(height="-datum.order").add_params(picked_by("setting")),
    ]
    return bare(alt.LayerChart(layer=layers, height=440))


@cache
def ratings(count: int) -> Spec:
    """Each model's rating with its interval. Columns: model, name, order, first, value, low, high, short, stated."""
    names = alt.Axis(labelLimit=_label_limit(240), grid=True, labelOverlap=False)
    y = alt.Y("name:N", title=None, sort=IN_ORDER, axis=names)
    x = alt.X("value:Q", title="Rating", scale=padded(40), axis=alt.Axis(format="d", tickCount=6))
    base = alt.Chart().encode(y=y, color=if_else("datum.first", BLUE, GREY))
    points = base.mark_point(filled=True, size=100, opacity=1, cursor="pointer")
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title="Rating"), x2="high:Q"),
        base.mark_text(align="left", dx=9).encode(x=alt.X("high:Q", title="Rating"), text="short:N"),
        points.encode(x=x, tooltip=tooltips(model="Model", stated="Rating")).add_params(picked_by("model")),
    ]
    return bare(alt.LayerChart(layer=layers, height=70 + 30 * count))


@cache
def win_matrix(count: int) -> Spec:
    """How often each model beats each other one. Columns: model, against, order, across, share, short, stated."""
    top = alt.Axis(orient="top", labelAngle=-35, labelLimit=130, labelOverlap=False)
    base = alt.Chart().encode(
        x=alt.X("against:N", title="Against", sort=alt.EncodingSortField("across", op="min"), axis=top),
        y=alt.Y("model:N", title=None, sort=IN_ORDER, axis=alt.Axis(labelLimit=_label_limit(200), labelOverlap=False)),
        tooltip=tooltips(model="Model", against="Against", stated="Wins"),
    )
    diverging = alt.Scale(domain=[0, 0.5, 1], range=[ORANGE, "#F2F2F0", "#5B9FE3"], interpolate="rgb")
    cells = base.mark_rect(cursor="pointer", stroke="white", strokeWidth=0.5).add_params(picked_by("model", "against"))
    size = alt.ExprRef(f"min(13, width / {count} / 2.6)")
    layers = [
        cells.encode(color=alt.Color("share:Q", scale=diverging, legend=None)),
        base.mark_text(color="#1B2230", fontSize=size, cursor="pointer").encode(text="short:N"),
    ]
    return bare(alt.LayerChart(layer=layers, height=150 + 36 * count))


@cache
def quality_against_cost(x_title: str, x_format: str, y_title: str, y_format: str) -> Spec:
    """Quality against cost. Columns: model, label, label_y, x, y, low, high, unbeaten, x_stated, y_stated."""
    x_axis = alt.Axis(format=x_format, tickCount=5, labelExpr="datum.value < 0 ? '' : datum.label")
    x = alt.X("x:Q", title=x_title, scale=padded(45, zero=True), axis=x_axis)
    y = alt.Y("y:Q", title=y_title, scale=padded(20), axis=alt.Axis(format=y_format, tickCount=6))
    base = alt.Chart().encode(x=x, y=y, color=if_else("datum.unbeaten", BLUE, GREY))
    tips = tooltips(model="Model", y_stated=y_title, x_stated=x_title)
    side = alt.ExprRef("scale('x', datum.x) > 0.75 * width ? 'right' : 'left'")
    shift = alt.ExprRef("scale('x', datum.x) > 0.75 * width ? -12 : 12")
    labels = base.mark_text(align=side, dx=shift, limit=_label_limit(260))
    points = base.mark_point(filled=True, size=120, opacity=1, cursor="pointer").add_params(picked_by("model"))
    layers = [
        base.mark_rule(opacity=0.6).encode(y=alt.Y("low:Q", title=y_title), y2="high:Q"),
        labels.encode(y=alt.Y("label_y:Q", title=y_title), text="label:N"),
        points.encode(shape=if_else("datum.unbeaten", "diamond", "circle"), tooltip=tips),
    ]
    return bare(alt.LayerChart(layer=layers, height=380))


def _label_limit(most: int) -> alt.ExprRef:
    return alt.ExprRef(f"windowSize()[0] < 600 ? 110 : {most}")


def tooltips(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()]


def if_else(condition: Any, then: Any, otherwise: Any) -> Any:
    return alt.when(condition).then(alt.value(then)).otherwise(alt.value(otherwise))


def padded(pixels: int, *, zero: bool = False) -> alt.Scale:
    return alt.Scale(zero=zero, nice=False, padding=pixels)


def picked_by(*fields: str) -> alt.Parameter:
    return alt.selection_point("picked", fields=list(fields), toggle=False)


def _y(field: str, title: str, value_format: str, **axis: Any) -> alt.Y:
    return alt.Y(field, title=title).scale(zero=False, padding=12).axis(format=_for_ticks(value_format), **axis)


def _for_ticks(value_format: str) -> str:
    """Drop a format's precision, so that the axis uses just enough digits to tell its ticks apart."""
    return re.sub(r"\.\d+(?=[%f]$)", "", value_format)


def _x_scale(log: bool) -> alt.Scale:
    return alt.Scale(type="log", nice=False, padding=14) if log else padded(14)


def bare(chart: alt.LayerChart) -> Spec:
    def without_data(part: Spec) -> Spec:
        return {key: value for key, value in part.items() if key not in ("data", "datasets", "config")}

    spec = without_data(chart.to_dict(validate=False))
    return spec | {"layer": [without_data(layer) for layer in spec["layer"]]}
