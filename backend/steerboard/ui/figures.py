"""Drawing a figure, with its title and what it means."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from steerboard.kinds.method.figures import curve_figures
from steerboard.measures.figures import Figure
from steerboard.measures.series import Series
from steerboard.methods.registry import AnyMethod
from steerboard.ui.text import literal

Picked = Callable[[dict[str, Any]], None]


def show_figure(figure: Figure, owner: str, picked: Picked | None = None) -> None:
    """`owner` tells this run's figure from another's, which should not inherit its zoom. `picked` gets a click."""
    key, events = f"{owner}.{figure.key}", dict[str, Any]()

    def note() -> None:
        for point in st.session_state[key]["selection"]["picked"] or []:
            if picked:
                picked(dict(point))

    if picked:
        events = {"on_select": note, "selection_mode": "picked"}
    elif any(each["name"] == "zoom" for each in figure.spec.get("params", [])):
        # Streamlit undoes a zoom when the rows change, unless it is asked to report that zoom.
        events = {"on_select": "rerun", "selection_mode": "zoom"}
    with st.container(border=True, height="stretch", key=f"figure-{figure.key}"):
        st.markdown(f"**{literal(figure.title)}**")
        st.vega_lite_chart(figure.rows, copy.deepcopy(figure.spec), key=key, alt=figure.title, **events)
        st.caption(literal(figure.meaning))


def show_curves(method: AnyMethod, by_run: Mapping[str, Sequence[Series]], owner: str) -> None:
    """Where the reader has zoomed in, more of the points are drawn."""
    states = {chart.key: st.session_state.get(f"{owner}.{chart.key}") or {} for chart in method.charts}
    windows = {key: state.get("selection", {}).get("zoom", {}).get("x") for key, state in states.items()}
    figures = curve_figures(method, by_run, windows)
    for first in range(0, len(figures), 2):
        for column, figure in zip(st.columns(min(2, len(figures))), figures[first : first + 2], strict=False):
            with column:
                show_figure(figure, owner)
    if figures:
        st.caption(
            "Shift and scroll to zoom, drag to pan, double-click to reset. Click a legend's entry to pick it out."
        )
