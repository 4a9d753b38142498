"""Showing text that users and models wrote, as text. Answers go to st.text; this serves widgets that parse Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from steerboard.access import visitors
from steerboard.core.errors import SteerboardError

# Streamlit finds links, emoji and arrows after it has read the escapes. This empty directive breaks them up.
BREAK = ":red[]"


def literal(text: str) -> str:
    """One line of Markdown that reads exactly as `text`."""
    return re.sub(r"[!-/:-@\[-`{-~]", _escaped, " ".join(text.split()))


def _escaped(mark: re.Match[str]) -> str:
    return BREAK * (mark[0] == ".") + f"\\{mark[0]}" + BREAK * (mark[0] in ":-<>=~@")


def show_error(message: str) -> None:
    st.error(literal(message), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except SteerboardError as error:
        show_error(visitors.told(error))
