"""Layouts, tables and session-state helpers that know nothing of runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from steerboard.models import catalogue

T = TypeVar("T")


def kept(*key: str) -> dict[str, Any]:
    """The arguments of a widget that keeps its value when the visitor leaves the page. Dots join the key's parts."""
    return {"key": ".".join(key), "persist_state": "session"}


def sets(key: str, value: Any) -> dict[str, Any]:
    """The arguments of a button that puts `value` in the session state under `key`."""
    return {"on_click": st.session_state.update, "args": [{key: value}]}


def set_fields(prefix: str, values: Mapping[str, Any]) -> None:
    """Set the widgets whose keys are `prefix.field`. Streamlit allows that only before they are drawn."""
    for field, value in values.items():
        st.session_state[f"{prefix}.{field}"] = value


def with_current(options: Iterable[Any], key: str) -> list[Any]:
    """The options plus the widget's current value, since a linked run may use one that is not on offer."""
    return list(dict.fromkeys([*options, st.session_state[key]]))


def model_names() -> list[str]:
    return [model.name for model in catalogue.all_models()]


def flex_row(**options: Any) -> DeltaGenerator:
    return st.container(horizontal=True, vertical_alignment="center", **options)


def grid(items: Sequence[T], width: int, **options: Any) -> Iterator[tuple[DeltaGenerator, T]]:
    """Pair each item with its column, in rows of `width` columns."""
    for first in range(0, len(items), width):
        yield from zip(st.columns(width, **options), items[first:], strict=False)


def show_tabs(parts: Mapping[str, Callable[[], None] | None], key: str) -> None:
    """Give a tab to each part that is not None, and draw only the open one."""
    offered = {title: draw for title, draw in parts.items() if draw}
    tabs = list(zip(st.tabs(list(offered), on_change="rerun", key=key), offered.values(), strict=True))
    tab, draw = next(((tab, draw) for tab, draw in tabs if tab.open), tabs[0])
    with tab:
        draw()


def show_table(table: pd.DataFrame, alt: str, **options: Any) -> None:
    height: Any = "content" if len(table) <= 25 else 600
    st.dataframe(table, hide_index=True, placeholder="–", height=height, alt=alt, **options)


def paginate(total: int, size: int, key: str, noun: str) -> slice:
    """Draw Previous and Next, and return the current page's slice. A new `key` starts on the first page."""
    first = min(st.session_state.get(key, 0), max(0, total - 1) // size * size)
    last = min(first + size, total)
    with flex_row():
        if total > size:
            for label, icon, to in (("Previous", "chevron_left", first - size), ("Next", "chevron_right", last)):
                at_end = not 0 <= to < total
                st.button(label, icon=f":material/{icon}:", disabled=at_end, key=f"{key}.{label}", **sets(key, to))
        st.caption(f"{first + 1:,} to {last:,} of {total:,} {noun}" if total else f"No {noun} match.")
    return slice(first, last)
