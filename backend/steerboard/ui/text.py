"""Text that users and models wrote, escaped for Markdown or HTML, and the warnings and errors that quote it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape

import streamlit as st

from steerboard.access import visitors
from steerboard.core.errors import SteerboardError

# Streamlit finds links, emoji and arrows after it has read the escapes. This empty directive breaks them up.
BREAK = ":red[]"


def literal(text: str) -> str:
    """One line of Markdown that reads exactly as `text`."""
    return re.sub(r"[!-/:-@\[-`{-~]", _escaped, " ".join(text.split()))


def _escaped(match: re.Match[str]) -> str:
    before = BREAK if match[0] == "." else ""
    after = BREAK if match[0] in ":-<>=~@" else ""
    return f"{before}\\{match[0]}{after}"


def dotted(*parts: str | None) -> str:
    """The parts that are not empty, on one line with dots between them."""
    return " · ".join(filter(None, parts))


def shortened(text: str) -> str:
    return f"{text[:80]}…" if len(text) > 80 else text


def card(heading: str, prompt: str, sides: Sequence[str]) -> str:
    """HTML for a prompt above its answers, each of which `side` has made."""
    answers = f'<div class="sides">{"".join(sides)}</div>' if sides else ""
    return f'<div class="bout">{_small(heading)}{_text_box(prompt, "asked")}{answers}</div>'


def side(title: str, text: str, badges: Sequence[tuple[str, str]] = (), notes: Sequence[str] = ()) -> str:
    """HTML for one answer in a card. Each badge is a label and its tone: good, bad or plain."""
    spans = "".join(f'<span class="mark {tone}">{escape(label)}</span>' for label, tone in badges)
    footer = "".join(map(_small, notes))
    return f'<div><div class="who"><b>{escape(title)}</b>{spans}</div>{_text_box(text)}{footer}</div>'


def _text_box(text: str, css_class: str = "") -> str:
    return f'<div class="said {css_class}" tabindex="0">{escape(text.strip())}</div>' if text.strip() else ""


def _small(line: str) -> str:
    return f'<div class="small">{escape(line)}</div>' if line else ""


def show_verdict(verdict: str, warnings: Iterable[str]) -> None:
    with st.container():
        st.markdown(f"#### {literal(verdict)}", anchors=False)
        show_warnings(*warnings)


def show_warnings(*warnings: str | None) -> None:
    for warning in filter(None, warnings):
        st.warning(literal(warning), icon=":material/warning:")


def show_error(message: str) -> None:
    st.error(literal(message), icon=":material/error:")


@contextmanager
def errors_shown() -> Iterator[None]:
    """Show an expected error in place, and go on drawing the page after the block."""
    try:
        yield
    except SteerboardError as error:
        show_error(visitors.error_message(error))


@contextmanager
def errors_stored(key: str, prefix: str = "") -> Iterator[None]:
    """Put an expected error in the session state, since a widget's callback cannot draw it in the right place."""
    try:
        yield
    except SteerboardError as error:
        st.session_state[key] = prefix + visitors.error_message(error)


def show_stored_error(key: str) -> None:
    if message := st.session_state.pop(key, None):
        show_error(message)
