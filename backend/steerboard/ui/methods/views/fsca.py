"""Charts the recent history, and the recommended forecast after it."""

import altair as alt
import pandas as pd
import streamlit as st

from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.measures.charts import BLUE, ORANGE
from steerboard.methods.fsca.outcome import HIGH, LOW

HISTORY, RECOMMENDED = "History", "Recommended forecast"


def lead(result: MethodResult, position: int) -> None:
    history, forecast = (load_sheet(result.run, position, name).to_pandas() for name in ("history", "forecast"))
    with st.container(border=True, key="forecast"):
        st.markdown("**The forecast**")
        names = list(dict.fromkeys(forecast["Series"]))
        name = st.selectbox("Series", names, key=f"{result.run}.{position}.series") if len(names) > 1 else names[0]
        ahead = forecast[["Series", "Date", "Forecast", LOW, HIGH]].rename(columns={"Forecast": "Value"})
        rows = pd.concat([history.assign(Line=HISTORY), ahead.assign(Line=RECOMMENDED)])
        rows = rows[rows["Series"] == name].assign(at=lambda df: pd.to_datetime(df["Date"], utc=True))
        axis = alt.Axis(format="%e %b %H:%M" if ":" in rows["Date"].iloc[0] else "%e %b %Y", title=None)
        base = alt.Chart(rows, height=320).encode(x=alt.X("at:T", axis=axis, scale=alt.Scale(type="utc")))
        band = base.mark_area(color=ORANGE, opacity=0.2).encode(y=f"{LOW}:Q", y2=f"{HIGH}:Q")
        legend = alt.Legend(orient="bottom", title=None)
        lines = base.mark_line(point=len(rows) < 100).encode(
            y=alt.Y("Value:Q", title="Value", scale=alt.Scale(zero=False)),
            color=alt.Color("Line:N", scale=alt.Scale(range=[BLUE, ORANGE]), legend=legend),
            tooltip=["Date:N", "Value:Q", f"{LOW}:Q", f"{HIGH}:Q"],
        )
        st.altair_chart(band + lines, alt="The recent history, and the forecast with its interval")
        st.caption("The band is the 95% interval, from how far this forecast missed in backtests.")
