"""Drawing a figure, with its title and what it means."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from steerboard.measures.figures import Figure
from steerboard.ui.text import literal

OnPick = Callable[[dict[str, Any]], None]


def show_figure(figure: Figure, scope: str, on_pick: OnPick | None = None) -> None:
    """`scope` keeps one run's zoom and selection apart from another's. `on_pick` is called with a clicked point."""
    key, events = f"{scope}.{figure.key}", dict[str, Any]()
    if on_pick:
        events = pick_events(key, on_pick)
    elif any(each["name"] == "zoom" for each in figure.spec.get("params", [])):
        # Streamlit undoes a zoom when the rows change, unless it is asked to report that zoom.
        events = {"on_select": "rerun", "selection_mode": "zoom"}
    with st.container(border=True, height="stretch", key=f"figure-{figure.key}"):
        st.markdown(f"**{literal(figure.title)}**")
        st.vega_lite_chart(figure.rows, copy.deepcopy(figure.spec), key=key, alt=figure.title, **events)
        st.caption(literal(figure.meaning))


def show_figures(figures: Iterable[Figure], scope: str, on_pick: OnPick | None = None) -> None:
    for figure in figures:
        show_figure(figure, scope, on_pick)


def pick_events(key: str, on_pick: OnPick) -> dict[str, Any]:
    """The arguments that make the chart with this key report each clicked point."""

    def report() -> None:
        for point in st.session_state[key]["selection"]["picked"] or []:
            on_pick(dict(point))

    return {"on_select": report, "selection_mode": "picked"}
