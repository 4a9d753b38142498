"""Shows how often each two views predict the same class."""

from itertools import permutations

import altair as alt
import pandas as pd
import streamlit as st

from steerboard.measures.charts import BLUE
from steerboard.measures.intervals import Rate
from steerboard.ui.methods.views import Sheets


def show(sheet: Sheets) -> None:
    rows = sheet("predictions").rename(columns={"predicted": "Fused"})
    readers = ["Fused", *(column for column in rows if column.endswith(" alone"))]
    rates = {(one, other): Rate.among(rows[one] == rows[other]) for one, other in permutations(readers, 2)}
    cells = pd.DataFrame(
        {"one": one, "other": other, "share": rate.value, "Same class": str(rate)}
        for (one, other), rate in rates.items()
    )
    base = alt.Chart(cells, height=90 + 34 * len(readers)).encode(
        x=alt.X("one:N", title=None, sort=readers, axis=alt.Axis(labelAngle=-25, labelOverlap=False)),
        y=alt.Y("other:N", title=None, sort=readers, axis=alt.Axis(labelLimit=200)),
        tooltip=["Same class"],
    )
    shading = base.mark_rect(color=BLUE).encode(
        opacity=alt.Opacity("share:Q", scale=alt.Scale(range=[0.05, 0.6], zero=False), legend=None)
    )
    with st.container(border=True):
        st.markdown("**How often two views give a row the same class**")
        numbers = base.mark_text().encode(text=alt.Text("share:Q", format=".0%"))
        st.altair_chart(shading + numbers, alt="The share of rows on which each two views agree")
        st.caption("A view that agrees with few others is weak, or sees something that they miss. Hover for intervals.")
