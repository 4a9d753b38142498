"""Charts that set models against one another, as Vega-Lite without the data. A click on a mark is `picked`."""

from functools import cache

import altair as alt

from steerboard.measures.charts import BLUE, GREY, ORANGE
from steerboard.measures.plots import IN_ORDER, Spec, bare

LABELLED_MODELS = 12


@cache
def ratings(count: int) -> Spec:
    """Rows: model, name, order, first, value, low, high, short and stated."""
    y = alt.Y(
        "name:N", title=None, sort=IN_ORDER, axis=alt.Axis(labelLimit=_label_limit(240), grid=True, labelOverlap=False)
    )
    x = alt.X(
        "value:Q",
        title="Rating",
        scale=alt.Scale(zero=False, nice=False, padding=40),
        axis=alt.Axis(format="d", tickCount=6),
    )
    base = alt.Chart().encode(y=y, color=alt.when("datum.first").then(alt.value(BLUE)).otherwise(alt.value(GREY)))
    layers = [
        base.mark_rule(strokeWidth=2).encode(x=alt.X("low:Q", title="Rating"), x2="high:Q"),
        base.mark_text(align="left", dx=9).encode(x=alt.X("high:Q", title="Rating"), text="short:N"),
        base.mark_point(filled=True, size=100, opacity=1, cursor="pointer")
        .encode(x=x, tooltip=[alt.Tooltip("model:N", title="Model"), alt.Tooltip("stated:N", title="Rating")])
        .add_params(_picked("model")),
    ]
    return bare(alt.LayerChart(layer=layers, height=70 + 30 * count))


@cache
def win_matrix(count: int) -> Spec:
    """Rows: model, against, order, across, share, short and stated."""
    across = alt.EncodingSortField("across", op="min")
    base = alt.Chart().encode(
        x=alt.X(
            "against:N",
            title="Against",
            sort=across,
            axis=alt.Axis(orient="top", labelAngle=-35, labelLimit=130, labelOverlap=False),
        ),
        y=alt.Y("model:N", title=None, sort=IN_ORDER, axis=alt.Axis(labelLimit=_label_limit(200), labelOverlap=False)),
    )
    colour = alt.Color(
        "share:Q",
        scale=alt.Scale(domain=[0, 0.5, 1], range=[ORANGE, "#F2F2F0", "#5B9FE3"], interpolate="rgb"),
        legend=None,
    )
    tips = [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("against:N", title="Against"),
        alt.Tooltip("stated:N", title="Wins"),
    ]
    size = alt.ExprRef(f"min(13, width / {count} / 2.6)")
    layers = [
        base.mark_rect(cursor="pointer", stroke="white", strokeWidth=0.5).encode(color=colour, tooltip=tips),
        base.mark_text(color="#1B2230", fontSize=size, cursor="pointer").encode(text="short:N", tooltip=tips),
    ]
    layers[0] = layers[0].add_params(_picked("model", "against"))
    return bare(alt.LayerChart(layer=layers, height=150 + 36 * count))


@cache
def trade_off(x_title: str, x_format: str, y_title: str, y_format: str) -> Spec:
    """Rows: model, label, label_y, x, y, low, high, unbeaten, and x_stated and y_stated."""
    x = alt.X(
        "x:Q",
        title=x_title,
        scale=alt.Scale(zero=True, padding=45, nice=False),
        axis=alt.Axis(format=x_format, tickCount=5, labelExpr="datum.value < 0 ? '' : datum.label"),
    )
    y = alt.Y(
        "y:Q",
        title=y_title,
        scale=alt.Scale(zero=False, padding=20, nice=False),
        axis=alt.Axis(format=y_format, tickCount=6),
    )
    base = alt.Chart().encode(
        x=x, y=y, color=alt.when("datum.unbeaten").then(alt.value(BLUE)).otherwise(alt.value(GREY))
    )
    tips = [
        alt.Tooltip("model:N", title="Model"),
        alt.Tooltip("y_stated:N", title=y_title),
        alt.Tooltip("x_stated:N", title=x_title),
    ]
    side = alt.ExprRef("scale('x', datum.x) > 0.75 * width ? 'right' : 'left'")
    shift = alt.ExprRef("scale('x', datum.x) > 0.75 * width ? -12 : 12")
    layers = [
        base.mark_rule(opacity=0.6).encode(y=alt.Y("low:Q", title=y_title), y2="high:Q"),
        base.mark_text(align=side, dx=shift, limit=_label_limit(260)).encode(
            y=alt.Y("label_y:Q", title=y_title), text="label:N"
        ),
        base.mark_point(filled=True, size=120, opacity=1, cursor="pointer")
        .encode(
            shape=alt.when("datum.unbeaten").then(alt.value("diamond")).otherwise(alt.value("circle")), tooltip=tips
        )
        .add_params(_picked("model")),
    ]
    return bare(alt.LayerChart(layer=layers, height=380))


def _picked(*fields: str) -> alt.Parameter:
    return alt.selection_point("picked", fields=list(fields), toggle=False)


def _label_limit(most: int) -> alt.ExprRef:
    return alt.ExprRef(f"windowSize()[0] < 600 ? 110 : {most}")
