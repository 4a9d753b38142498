"""The small form that saves something under a name, and then says where to use it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

import streamlit as st

from steerboard.access import visitors
from steerboard.models import catalogue
from steerboard.ui.runs import PAGES
from steerboard.ui.text import errors_shown, literal

Look = Literal["primary", "secondary"]


def may_add_models() -> bool:
    return visitors.current().admin


def may_keep() -> bool:
    """Scorers, classifiers and calibrations, which everyone on the server can then use."""
    return not visitors.current().limited


@contextmanager
def row() -> Iterator[None]:
    with st.container(horizontal=True, vertical_alignment="center", key="handover"):
        yield


@contextmanager
def form(label: str, key: str, about: str, look: Look = "primary") -> Iterator[Callable[[Callable[[], str]], None]]:
    """Yields what draws the Save button, given the deed that returns the saved name."""

    def submit(save: Callable[[], str]) -> None:
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                st.session_state[key] = save()
                st.rerun()

    # A new key closes it once something is saved.
    with st.popover(label, icon=":material/bookmark_add:", type=look, key=f"{key}.{st.session_state.get(key)}"):
        st.caption(about)
        with st.form(f"{key}.form", border=False):
            yield submit


def show_saved(key: str, also: tuple[str, str, str] = ("evaluate", "Evaluate", "grid_on")) -> None:
    """`also` is a second page to offer: its name, label and icon."""
    if (saved := st.session_state.get(key)) and catalogue.listed(saved):
        st.markdown(f":green[:material/check:] Saved **{literal(saved)}**. Choose it in", width="content")
        st.page_link(PAGES / "compare.py", label="Compare", icon=":material/compare_arrows:")
        st.page_link(PAGES / f"{also[0]}.py", label=also[1], icon=f":material/{also[2]}:")
