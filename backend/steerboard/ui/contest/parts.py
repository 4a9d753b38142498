"""What Compare's results have in common."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from html import escape
from typing import Any

import pandas as pd
import streamlit as st

from steerboard import runs
from steerboard.core.errors import InputError, NotFoundError
from steerboard.core.formatting import when
from steerboard.kinds.loading import overview
from steerboard.kinds.result import Overview
from steerboard.runs import exports
from steerboard.ui.runs import start_elsewhere
from steerboard.ui.text import errors_shown, literal


def lead(verdict: str, warnings: Iterable[str]) -> None:
    with st.container():
        st.markdown(f"#### {literal(verdict)}", anchors=False)
        for warning in warnings:
            st.warning(literal(warning), icon=":material/warning:")


def tabbed(parts: Mapping[str, Callable[[], None] | None], key: str) -> None:
    """Only the open tab is drawn."""
    drawn = {title: draw for title, draw in parts.items() if draw}
    tabs = st.tabs(list(drawn), on_change="rerun", key=key)
    tab, draw = next(
        (pair for pair in zip(tabs, drawn.values(), strict=True) if pair[0].open), (tabs[0], next(iter(drawn.values())))
    )
    with tab:
        draw()


def show_table(table: pd.DataFrame, alt: str, **options: Any) -> None:
    height: Any = "content" if len(table) <= 25 else 600
    st.dataframe(table, hide_index=True, placeholder="–", height=height, alt=alt, **options)


def page_through(total: int, size: int, key: str, noun: str) -> range:
    """The places on the current page. A new `key` starts at the first."""
    first = min(st.session_state.get(key, 0), max(0, total - 1) // size * size)
    last = min(first + size, total)
    with st.container(horizontal=True, vertical_alignment="center"):
        if total > size:
            for label, icon, to in (("Previous", "chevron_left", first - size), ("Next", "chevron_right", last)):
                turn: dict[str, Any] = {
                    "on_click": st.session_state.update,
                    "args": [{key: to}],
                    "key": f"{key}.{label}",
                }
                st.button(label, icon=f":material/{icon}:", disabled=not 0 <= to < total, **turn)
        st.caption(f"{first + 1:,} to {last:,} of {total:,} {noun}" if total else f"No {noun} match.")
    return range(first, last)


def card(heading: str, prompt: str, columns: Sequence[str]) -> str:
    """A prompt above its answers, which `side` makes."""
    sides = f'<div class="sides">{"".join(columns)}</div>' if columns else ""
    return f'<div class="bout">{_small(heading)}{_text(prompt, "asked")}{sides}</div>'


def side(title: str, text: str, marks: Sequence[tuple[str, str]] = (), lines: Sequence[str] = ()) -> str:
    """`marks` are words, each with its tone: good, bad or plain."""
    badges = "".join(f'<span class="mark {tone}">{escape(word)}</span>' for word, tone in marks)
    return f'<div><div class="who"><b>{escape(title)}</b>{badges}</div>{_text(text)}{"".join(map(_small, lines))}</div>'


def pick_run(label: str, kinds: Sequence[str], key: str, **options: Any) -> Overview | None:
    """One of the latest runs of these kinds, or the one that a link has chosen."""
    found = {run.id: overview(run) for run in runs.find(kinds=kinds, limit=50)[0] if run.done}
    if (chosen := st.session_state.get(key)) and chosen not in found:
        with suppress(NotFoundError):
            found |= {run.id: overview(run) for run in [runs.summary(chosen)] if run.kind in kinds}
    if not found:
        return None
    if chosen not in found:
        st.session_state[key] = next(iter(found))
    return found[st.selectbox(label, found, format_func=lambda run: describe(found[run]), key=key, **options)]


def offer_training(run_id: str) -> None:
    if st.button("Train a scorer on the votes", icon=":material/model_training:", help="It learns what they prefer."):
        with errors_shown():
            if len((content := exports.export([run_id], "preferences")).splitlines()) < 2:
                raise InputError(
                    "No vote here has a winner and the texts of both answers, so there is nothing to learn."
                )
            start_elsewhere(
                "reward_models", {"inputs": {"pairs": [{"name": "votes from Compare.csv", "content": content}]}}
            )


def describe(run: Overview) -> str:
    return f"{run.label[:80]} · {when(run.created)} · {run.run[:4]}"


def _text(text: str, kind: str = "") -> str:
    return f'<div class="said {kind}" tabindex="0">{escape(text.strip())}</div>' if text.strip() else ""


def _small(line: str) -> str:
    return f'<div class="small">{escape(line)}</div>' if line else ""
