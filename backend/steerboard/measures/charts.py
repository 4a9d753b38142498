"""Altair charts in one style: colours safe for colour blindness, and every estimate with its interval."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from steerboard.measures.intervals import Rate

ORANGE, BLUE, GREY = "#D98A00", "#2F7FD1", "#8A8F98"
PERCENT = alt.Axis(format="%", tickCount=5)
WHOLE = alt.Scale(domain=[0, 1])


def rates_by_setting(series: Mapping[str, Mapping[float, Rate]], setting: str, current: float) -> alt.LayerChart:
    """Up to three rates against a setting, with their 95% intervals, and a rule at its current value."""
    rows = pd.DataFrame(
        {"Measure": name, setting: x, "Rate": rate.value, "low": rate.interval[0], "high": rate.interval[1]}
        | {"Measured": str(rate)}
        for name, rates in series.items()
        for x, rate in rates.items()
    )
    legend = alt.Legend(orient="bottom", title=None, labelLimit=300, direction="vertical", symbolOpacity=1)
    colour = alt.Color("Measure:N", scale=alt.Scale(domain=list(series), range=[BLUE, ORANGE, GREY]), legend=legend)
    shape = alt.Shape("Measure:N", scale=alt.Scale(domain=list(series)), legend=legend)
    base = alt.Chart(rows).encode(x=alt.X(f"{setting}:Q", axis=alt.Axis(tickCount=8)), color=colour)
    rate = alt.Y("Rate:Q", title="Share of prompts", axis=PERCENT, scale=WHOLE)
    rule = alt.Chart(pd.DataFrame({setting: [current]})).mark_rule(strokeDash=[4, 4], color=GREY)
    layers = [
        base.mark_area(opacity=0.14).encode(y=alt.Y("low:Q", title="Share of prompts"), y2="high:Q"),
        base.mark_line().encode(y=rate),
        base.mark_point(filled=True, size=70, opacity=1).encode(y=rate, shape=shape, tooltip=["Measure", "Measured"]),
        rule.encode(x=f"{setting}:Q"),
    ]
    return alt.LayerChart(layer=layers, height=460)


def share_with_interval(share: float | None, interval: tuple[float, float], title: str) -> alt.LayerChart:
    """A share as a tick on its interval's band. If `share` is None, only the band is drawn."""
    base = alt.Chart(pd.DataFrame({"share": [share], "low": [interval[0]], "high": [interval[1]]}))
    band = base.mark_bar(color=ORANGE, opacity=0.35, size=18, cornerRadius=4).encode(
        x=alt.X("low:Q", title=title, axis=PERCENT, scale=WHOLE), x2="high:Q"
    )
    tick = base.mark_tick(color=ORANGE, thickness=4, size=28, opacity=1).encode(x=alt.X("share:Q", title=title))
    return alt.LayerChart(layer=[band] if share is None else [band, tick], height=96)
