"""One run on the Run page, where it can be followed live, renamed, cloned or deleted."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard import runs
from steerboard.access import owners
from steerboard.core.formatting import when
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result
from steerboard.methods import registry
from steerboard.runs import replay
from steerboard.ui.downloads import export_menu
from steerboard.ui.figures import show_figures
from steerboard.ui.history import listing
from steerboard.ui.kinds import compare, curve, detect, evaluate, rank, review, steer
from steerboard.ui.methods.result import show_method_result
from steerboard.ui.runs import PAGES, page_of, show_run
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row, model_names

VIEWS: dict[str, Callable[[Any], None]] = {
    "compare": compare.show_comparison,
    "evaluate": evaluate.show_evaluation,
    "review": review.show_review,
    "rank": rank.show_leaderboard,
    "steer": steer.show_steering,
    "curve": curve.show_curve,
    "detect": detect.show_detection,
}


def show(run_id: str) -> None:
    result, titles = runs.load_result(run_id), listing.kind_titles()
    with st.container(gap=None):
        st.header(literal(result.label), anchor=False)
        st.caption(literal(f"{titles.get(result.kind, result.kind)} · {when(result.created)} · {result.run}"))
    with flex_row():
        if own := owners.may_change(result):
            _offer_rename(result)
        _offer_clone(result)
        if result.live:
            export_menu([run_id], "export-so-far", result.kind)
        if own:
            listing.delete_menu([run_id])
        if (page := page_of(result.kind)) != PAGES / "run.py":
            st.page_link(page, label="Open with its form", icon=":material/edit:", query_params={"run": run_id})
    show_run(run_id, VIEWS.get(result.kind, show_method_result if registry.installed(result.kind) else _show_view))


def _offer_rename(result: Result) -> None:
    with st.popover("Name", icon=":material/label:", key=f"naming-{result.name}"), st.form("naming", border=False):
        name = st.text_input("Name of this run", result.name or "", max_chars=runs.NAME_CHARACTERS)
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                runs.rename(result.run, name)
                st.rerun()


def _offer_clone(result: Result) -> None:
    known = {key: value for key, value in result.parameters().items() if key not in result.idle_parameters()}
    with st.popover("Clone with a change", icon=":material/content_copy:", key=f"cloning-{result.run}"):
        st.caption("The data, the seed and every other setting stay as they are.")
        name = st.selectbox("Setting", list(known), format_func=partial(_title, result), key=f"{result.run}.change")
        current, key = known[name], f"{result.run}.{name}"  # So one setting's value is never carried over to another.
        if choices := _choices(result, name):
            value = st.selectbox("New value", choices, choices.index(current) if current in choices else 0, key=key)
        else:
            text = ", ".join(map(str, current)) if isinstance(current, list) else current
            value = replay.typed(st.text_input("New value", "" if text is None else str(text), key=key), current)
        if st.button("Run the clone", type="primary"):
            with errors_shown(), st.spinner("Starting…"):
                clone = replay.clone(result.run, {name: value}, listed_only=True)
                listing.open_runs(result.run, clone)


def _title(result: Result, key: str) -> str:
    plain = key.removeprefix("sampling.").replace(".", ": ").replace("_", " ")
    return result.parameter_schemas().get(key, {}).get("title") or plain[0].upper() + plain[1:]


def _choices(result: Result, key: str) -> list[Any]:
    schema = result.parameter_schemas().get(key, {})
    if schema.get("model") or key.rpartition(".")[2] == "model":
        return list(dict.fromkeys([*result.served, *model_names()]))
    return [False, True] if schema.get("type") == "boolean" else schema.get("enum", [])


def _show_view(result: Result) -> None:
    """Draw the generic view, for a kind that has no page of its own or a method that has been removed."""
    view = kind_named(result.kind).view(result, full=not result.live)
    for line in filter(None, [view.verdict, *view.warnings, *view.notes]):
        st.text(line)
    show_figures(view.figures, result.run)
    for table in view.tables:
        st.dataframe(pd.DataFrame(table.rows, columns=table.columns), hide_index=True, alt=table.title)
    for section in view.sections:
        st.markdown(f"**{literal(section.heading)}**")
        st.text("\n".join([section.text, *section.notes, *section.warnings]))
