"""One run on the Runs page: followed live, named, cloned or deleted."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import streamlit as st

from steerboard import runs
from steerboard.access import owners
from steerboard.core.formatting import when
from steerboard.kinds.detect import calibrations
from steerboard.kinds.detect.result import BUILT_IN, Detection
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result
from steerboard.methods import registry
from steerboard.models import catalogue
from steerboard.runs import replay
from steerboard.ui import history
from steerboard.ui.compare import show_comparison
from steerboard.ui.contest.evaluation import show_evaluation
from steerboard.ui.contest.leaderboard import show_leaderboard
from steerboard.ui.contest.review import show_review
from steerboard.ui.detect.batch import show_detection
from steerboard.ui.dial.curve import show_curve
from steerboard.ui.dial.steer import show_steering
from steerboard.ui.figures import show_figure
from steerboard.ui.methods.result import show_method_result
from steerboard.ui.runs import PAGES, export_menu, page_of, show_run
from steerboard.ui.text import errors_shown, literal

VIEWS: dict[str, Callable[[Any], None]] = {
    "compare": show_comparison,
    "evaluate": show_evaluation,
    "review": show_review,
    "rank": show_leaderboard,
    "steer": show_steering,
    "curve": show_curve,
    "detect": show_detection,
}


def show(run_id: str) -> None:
    result, titles = runs.load_result(run_id), history.kind_titles()
    with st.container(gap=None):
        st.header(literal(result.label), anchor=False)
        st.caption(literal(f"{titles.get(result.kind, result.kind)} · {when(result.created)} · {result.run}"))
    with st.container(horizontal=True, vertical_alignment="center"):
        if own := owners.may_change(result):
            _naming(result)
        _cloning(result)
        if result.live:
            export_menu([run_id], "export-so-far", result.kind)
        if own:
            history.delete_menu([run_id])
        if page_of(result.kind) != PAGES / "run.py":
            st.page_link(
                page_of(result.kind), label="Open with its form", icon=":material/edit:", query_params={"run": run_id}
            )
    show_run(run_id, VIEWS.get(result.kind, show_method_result if registry.installed(result.kind) else _show_view))


def _naming(result: Result) -> None:
    with st.popover("Name", icon=":material/label:", key=f"naming-{result.name}"), st.form("naming", border=False):
        name = st.text_input("Name of this run", result.name or "", max_chars=runs.NAME_CHARACTERS)
        if st.form_submit_button("Save", type="primary"):
            with errors_shown():
                runs.rename(result.run, name)
                st.rerun()


def _cloning(result: Result) -> None:
    known = {key: value for key, value in result.parameters().items() if key not in result.idle_parameters()}
    with st.popover("Clone with a change", icon=":material/content_copy:", key=f"cloning-{result.run}"):
        st.caption("The data, the seed and every other setting stay as they are.")
        key = st.selectbox(
            "Setting", list(known), format_func=lambda key: _title(result, key), key=f"{result.run}.change"
        )
        typed = f"{result.run}.{key}"  # So that one setting's value is never carried over to another.
        if choices := _choices(result, key):
            value: Any = st.selectbox(
                "New value", choices, index=choices.index(known[key]) if known[key] in choices else 0, key=typed
            )
        else:
            now = ", ".join(map(str, known[key])) if isinstance(known[key], list) else known[key]
            value = replay.typed(st.text_input("New value", "" if now is None else str(now), key=typed), known[key])
        if st.button("Run the clone", type="primary"):
            with errors_shown(), st.spinner("Starting…"):
                clone = replay.clone(result.run, {key: value}, listed_only=True)
                history.open_runs(result.run, clone)


def _title(result: Result, key: str) -> str:
    plain = key.removeprefix("sampling.").replace(".", ": ").replace("_", " ")
    about = _about(result).get(key, {})
    return about.get("title") or plain[0].upper() + plain[1:]


def _about(result: Result) -> dict[str, Any]:
    if (method := registry.installed(result.kind)) is None:
        return {}
    return {"preset": {"enum": list(method.presets)}} | method.settings.model_json_schema()["properties"]


def _choices(result: Result, key: str) -> list[Any]:
    about = _about(result).get(key, {})
    if isinstance(result, Detection) and key == "calibration":
        return [BUILT_IN, *(each.name for each in calibrations.listed())]
    if about.get("model") or key.rpartition(".")[2] == "model":
        return list(dict.fromkeys([*result.served, *(model.name for model in catalogue.all_models())]))
    return [False, True] if about.get("type") == "boolean" else about.get("enum", [])


def _show_view(result: Result) -> None:
    """For a kind that has no page of its own, or a method that has been removed."""
    if isinstance(result, MethodResult):
        st.info("This run's method is no longer installed. Its record can still be exported.", icon=":material/info:")
    view = kind_named(result.kind).view(result, full=not result.live)
    for line in filter(None, [view.verdict, *view.warnings, *view.notes]):
        st.text(line)
    for figure in view.figures:
        show_figure(figure, result.run)
    for table in view.tables:
        st.dataframe(pd.DataFrame(table.rows, columns=table.columns), hide_index=True, alt=table.title)
    for section in view.sections:
        st.markdown(f"**{literal(section.heading)}**")
        st.text("\n".join([section.text, *section.notes, *section.warnings]))
