"""Drawing a figure, with its title and what it means."""

import copy
from collections.abc import Sequence

import streamlit as st

from steerboard.service.figures import Figure
from steerboard.ui.text import literal


def show_figure(figure: Figure, owner: str) -> None:
    """`owner` tells this run's figure from another's, which should not inherit its zoom."""
    with st.container(border=True, height="stretch", key=f"figure-{figure.key}"):
        st.markdown(f"**{literal(figure.title)}**")
        st.vega_lite_chart(figure.rows, copy.deepcopy(figure.spec), key=f"{owner}.{figure.key}", alt=figure.title)
        st.caption(literal(figure.meaning))


def show_figures(figures: Sequence[Figure], owner: str) -> None:
    for first in range(0, len(figures), 2):
        for column, figure in zip(st.columns(min(2, len(figures))), figures[first : first + 2], strict=False):
            with column:
                show_figure(figure, owner)
    if figures:
        st.caption(
            "Shift and scroll to zoom, drag to pan, double-click to reset. Click a legend's entry to pick it out."
        )
