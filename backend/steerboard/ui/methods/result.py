"""A method's result: the verdict first, then the charts, then the downloads."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core.formatting import count, format_value
from steerboard.kinds.method import figures, sweeps
from steerboard.kinds.method.request import Trial
from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.measures import series
from steerboard.measures.figures import score_figure
from steerboard.measures.reporting import stated
from steerboard.methods import registry
from steerboard.methods.registry import AnyMethod
from steerboard.ui import saved
from steerboard.ui.downloads import download_button
from steerboard.ui.figures import show_figure
from steerboard.ui.methods.views import call_own
from steerboard.ui.text import literal, show_error, show_warnings
from steerboard.ui.widgets import grid

SHOWN_ROWS = 2_000
LATEST = -1
ZOOM_HINT = "Shift and scroll to zoom, drag to pan, double-click to reset. Click a legend's entry to pick it out."
# Tables and the link need 3 MB of script. A browser that is sent them at once loads that before it draws the charts.
HEAD_START_SECONDS = 0.9


def show_method_result(result: MethodResult) -> None:
    method, position = registry.find(result.kind), 0
    # Each part has its container from the start, so that a chart is never moved, and so redrawn, by what arrives.
    with st.container():
        if result.total > 1:
            position = _show_trials(method, result)
    trial, scope = result.trials[position], f"{result.run}.{position}"
    with st.container():
        _show_verdict(result, trial)
        if trial.done and not result.live:
            saved.offer_assets(result, position, call_own(method.name, "suggested_adapter", trial) or 0)
            call_own(method.name, "lead", result, position)
        if trial.scores:
            show_figure(score_figure(method.measure, {"": trial.scores}), scope)
    with st.container():
        show_curves(method, {"": series.load(result.run, [position])}, scope)
    if not result.live and not st.session_state.get("charts drawn"):
        st.session_state["charts drawn"] = True
        time.sleep(HEAD_START_SECONDS)
    with st.container():
        if trial.done and not result.live:
            call_own(method.name, "show", lambda name: _sheet(result.run, position, f"{name}.csv"))
            _show_downloads(result, position)
        _show_record(result, trial)


def show_curves(method: AnyMethod, by_run: Mapping[str, Sequence[series.Series]], scope: str) -> None:
    """Draw the method's charts, with more of the points wherever the reader has zoomed in."""
    states = {chart.key: st.session_state.get(f"{scope}.{chart.key}") or {} for chart in method.charts}
    windows = {key: state.get("selection", {}).get("zoom", {}).get("x") for key, state in states.items()}
    if charts := figures.curve_figures(method, by_run, windows):
        for column, chart in grid(charts, min(2, len(charts))):
            with column:
                show_figure(chart, scope)
        st.caption(ZOOM_HINT)


def _show_trials(method: AnyMethod, result: MethodResult) -> int:
    """Draw the summary of several trials, and return the position of the one to show in detail."""
    st.markdown(f"#### {literal(result.verdict or 'No trial has finished yet')}", anchors=False)
    with st.container():
        if failed := sum(trial.status == "error" for trial in result.trials):
            st.warning(f"{count(failed, 'trial')} failed. The table says why.", icon=":material/warning:")
        for warning in list(dict.fromkeys(each for trial in result.trials for each in trial.warnings))[:3]:
            show_warnings(f"In one trial or more: {warning}")
    with st.container():
        names = figures.score_names(result)
        if result.request.sweep and len(names) > 4:
            names = st.multiselect("Lines to draw", names, names[:4], max_selections=8, key=f"{result.run}.lines")
    with st.container():
        if figure := figures.summary_figure(method, result, names):
            show_figure(replace(figure, key="summary"), result.run)

    labels = [sweeps.label(result.request, trial) for trial in result.trials]
    rows = [
        {
            "Trial": label,
            "Progress": trial.progress,
            method.measure.title: stated(trial.scores[0], method.measure.format) if trial.scores else None,
            "Result": trial.verdict or trial.error or (None if trial.pending else trial.status.capitalize()),
        }
        for label, trial in zip(labels, result.trials, strict=True)
    ]
    columns = {"Progress": st.column_config.ProgressColumn(min_value=0, max_value=1, format="percent", width="small")}
    st.dataframe(pd.DataFrame(rows), hide_index=True, column_config=columns, placeholder="–", alt="Each trial")
    chosen = st.selectbox(
        "Trial to look into",
        [LATEST, *range(result.total)],
        format_func=lambda position: "The latest" if position == LATEST else labels[position],
        key=f"{result.run}.trial",
    )
    if chosen == LATEST:
        chosen = max((position for position, trial in enumerate(result.trials) if trial.steps or trial.done), default=0)
        st.caption(literal(f"That is {labels[chosen]}."))
    return chosen


def _show_verdict(result: MethodResult, trial: Trial) -> None:
    if trial.verdict:
        st.markdown(f"{'####' if result.total == 1 else '#####'} {literal(trial.verdict)}", anchors=False)
    elif trial.error and trial.error != result.error:
        show_error(trial.error)
    elif result.live and result.total == 1:
        waiting = "It starts when a worker is free" if result.status == "queued" else "Results are arriving"
        st.markdown(f"#### {waiting}", anchors=False)
        st.caption("You can close this tab. The run goes on, and this link or the Runs page brings you back.")
    show_warnings(*trial.warnings)
    if trial.notes:
        st.markdown("\n".join(f"- {literal(note)}" for note in trial.notes))


def _show_downloads(result: MethodResult, position: int) -> None:
    files = result.trials[position].downloads
    if tables := [file for file in files if file.rows is not None]:
        for tab, file in zip(st.tabs([literal(file.title) for file in tables]), tables, strict=True):
            rows = _sheet(result.run, position, file.name)
            tab.dataframe(rows.head(SHOWN_ROWS), hide_index=True, placeholder="–", alt=file.title)
            if len(rows) > SHOWN_ROWS:
                tab.caption(f"The first {SHOWN_ROWS:,} of {len(rows):,} rows. The download holds them all.")
    with st.container(horizontal=True, key="downloads"):
        for file in files:
            content = partial(result.download, position, file.name)
            label, media_type = literal(file.title), "application/octet-stream" if file.rows is None else "text/csv"
            download_button(label, [result.run], content, file.name, mime=media_type, icon=":material/download:")


def _show_record(result: MethodResult, trial: Trial) -> None:
    settings = {"preset": result.request.preset, "seed": trial.seed, **trial.settings}
    settings["data fingerprint"] = trial.data_fingerprint
    settings |= {f"revision of {name}": revision for name, revision in trial.revisions.items()}
    settings["Steerboard"] = result.version
    with st.expander("Every metric and setting", icon=":material/list:", on_change="rerun", key="record") as details:
        if details.open:
            parts: dict[str, dict[str, Any]] = {"Metric": trial.metrics, "Setting": settings}
            for column, (what, values) in zip(st.columns(2), parts.items(), strict=True):
                table = pd.DataFrame({what: list(values), "Value": [format_value(each) for each in values.values()]})
                column.dataframe(table, hide_index=True, alt=f"Every {what.lower()}")


@st.cache_resource(max_entries=16, ttl=600, show_spinner=False)
def _sheet(run_id: str, position: int, name: str) -> pd.DataFrame:
    """Cached, since a finished trial's tables never change."""
    return load_sheet(run_id, position, name).to_pandas()
