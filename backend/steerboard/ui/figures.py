"""Drawing a figure, with its title and what it means."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from steerboard.methods.registry import AnyMethod
from steerboard.service.curves import Curve
from steerboard.service.figures import Figure, curve_figures
from steerboard.ui.text import literal


def show_figure(figure: Figure, owner: str) -> None:
    """`owner` tells this run's figure from another's, which should not inherit its zoom."""
    with st.container(border=True, height="stretch", key=f"figure-{figure.key}"):
        st.markdown(f"**{literal(figure.title)}**")
        # Streamlit undoes a zoom when the rows change, unless it is asked to report that zoom.
        zoom: dict[str, Any] = {"on_select": "rerun", "selection_mode": "zoom"} if "params" in figure.spec else {}
        spec = copy.deepcopy(figure.spec)
        st.vega_lite_chart(figure.rows, spec, key=f"{owner}.{figure.key}", alt=figure.title, **zoom)
        st.caption(literal(figure.meaning))


def show_curves(method: AnyMethod, by_run: Mapping[str, Sequence[Curve]], owner: str) -> None:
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
