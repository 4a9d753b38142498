"""Charts the ranks that each side's people gave their partners."""

import altair as alt
import streamlit as st

from steerboard.measures.charts import BLUE, ORANGE, PERCENT, WHOLE
from steerboard.ui.methods.views import Sheets

ENDING = ": rank of partner"


def show(sheet: Sheets) -> None:
    pairs = sheet("pairs")
    columns = [column for column in pairs if column.endswith(ENDING)]
    ranks = pairs[columns].dropna().melt(var_name="side", value_name="rank")
    if ranks.empty:
        return
    counts = ranks.assign(side=ranks["side"].str.removesuffix(ENDING)).groupby(["side", "rank"]).size()
    shares = (counts.groupby("side").cumsum() / counts.groupby("side").transform("sum")).reset_index(name="share")
    legend = alt.Legend(orient="bottom", title=None)
    chart = (
        alt.Chart(shares, height=320)
        .mark_line(interpolate="step-after", point=len(shares) < 40)
        .encode(
            x=alt.X("rank:Q", title="Partner's place on their own list", axis=alt.Axis(tickMinStep=1, format=",d")),
            y=alt.Y("share:Q", title="Got that choice or better", axis=PERCENT, scale=WHOLE),
            color=alt.Color("side:N", scale=alt.Scale(range=[BLUE, ORANGE]), legend=legend),
            strokeDash=alt.StrokeDash("side:N", legend=legend),
        )
    )
    with st.container(border=True):
        st.markdown("**How each side fares**")
        st.altair_chart(chart, alt="The share of each side's paired people who got each choice or better")
        st.caption(
            "Of those who are paired. A higher line is a happier side, and lines that lie close are a fair result."
        )
