"""Charts that compare models, as Vega-Lite specifications without data. A click sets the selection `picked`."""

from functools import cache

import altair as alt

from steerboard.measures.charts import BLUE, GREY, ORANGE
from steerboard.measures.plots import IN_ORDER, Spec, bare, if_else, padded, picked_by, tooltips

LABELLED_MODELS = 12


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
def trade_off(x_title: str, x_format: str, y_title: str, y_format: str) -> Spec:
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
