"""Shows the influence matrix and the squeezing effect, and suggests which adapter to save."""

import altair as alt
import pandas as pd
import streamlit as st

from steerboard.kinds.method.request import Trial
from steerboard.measures.charts import BLUE, ORANGE
from steerboard.ui.methods.views import Sheets


def suggested_adapter(trial: Trial) -> int:
    """After squeezing, the remedy's adapter is the one to suggest."""
    return int(trial.metrics["squeezed"] or 0)


def show(sheet: Sheets) -> None:
    left, right = st.columns(2)
    with left.container(border=True, height="stretch"):
        _show_influence(sheet("influence"))
    with right.container(border=True, height="stretch"):
        _show_squeezing(sheet("squeezing"))


def _show_influence(rows: pd.DataFrame) -> None:
    st.markdown("**Which pair moves which answer**")
    step = st.segmented_control("One step of", ["SFT", "DPO"], default="SFT", required=True, key="influence.step")
    rows = rows[rows["Step of"] == step].assign(number=lambda own: own["Watched"].str.partition(".")[0])
    largest = float(rows["Measured"].abs().max()) or 1
    scale = alt.Scale(domain=[-largest, 0, largest], range=[ORANGE, "#F4F4F4", BLUE], type="sqrt", interpolate="rgb")
    tips = ["Trained on", "Watched", *(alt.Tooltip(f"{name}:Q", format="+.2e") for name in ("Predicted", "Measured"))]
    chart = (
        alt.Chart(rows, height=340)
        .mark_rect(stroke="white")
        .encode(
            x=alt.X("number:N", title="Preferred answer watched", sort=None, axis=alt.Axis(labelAngle=0)),
            y=alt.Y("Trained on:N", title=None, sort=None, axis=alt.Axis(labelLimit=150)),
            color=alt.Color(
                "Measured:Q",
                title="Change",
                scale=scale,
                legend=alt.Legend(orient="bottom", format="+.1~g", tickCount=3),
            ),
            tooltip=tips,
        )
    )
    st.altair_chart(chart, alt="The change in each preferred answer's log-probability after a step on each pair")
    st.caption(
        "A row is one small step on that pair. Blue makes a column's preferred answer likelier, and orange less so."
    )


def _show_squeezing(rows: pd.DataFrame) -> None:
    st.markdown("**Where the rejected tokens' probability went**")
    legend = alt.Legend(orient="bottom", title=None, columns=1)
    base = alt.Chart(rows, height=400).encode(
        y=alt.Y("Tokens:N", title=None, sort=None, axis=alt.Axis(labelLimit=170)),
        yOffset=alt.YOffset("Pipeline:N", sort=None),
    )
    title = "Change during DPO"
    bars = base.mark_bar().encode(
        x=alt.X("Change:Q", title=title, axis=alt.Axis(format="+.0%", tickCount=4)),
        color=alt.Color("Pipeline:N", sort=None, scale=alt.Scale(range=[BLUE, ORANGE]), legend=legend),
        tooltip=["Pipeline", *(alt.Tooltip(f"{name}:Q", format=".1%") for name in ("Before DPO", "After DPO"))],
    )
    intervals = base.mark_rule(color="gray", strokeWidth=2).encode(x=alt.X("95% from:Q", title=title), x2="95% to:Q")
    st.altair_chart(bars + intervals, alt="The change in probability during DPO, by kind of token")
    st.caption(
        "Along the rejected answers, wherever their token was not the likeliest, with 95% intervals. Squeezing feeds "
        "the token that was already on top, and starves the others."
    )
