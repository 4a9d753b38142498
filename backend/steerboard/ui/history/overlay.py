"""Several runs on the same charts, with the settings in which they differ."""

from collections.abc import Sequence

import streamlit as st

from steerboard import runs
from steerboard.core.errors import InputError
from steerboard.kinds.method.figures import MOST_OVERLAID
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result, distinct_labels
from steerboard.measures import series
from steerboard.methods import registry
from steerboard.runs import progress
from steerboard.runs.diff import differences, side_by_side
from steerboard.ui.downloads import export_menu
from steerboard.ui.figures import show_figures
from steerboard.ui.history.listing import BADGES
from steerboard.ui.methods.result import show_curves
from steerboard.ui.runs import PAGES
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row

REFRESH_SECONDS = 0.7


def show(run_ids: Sequence[str]) -> None:
    if not 2 <= len(run_ids := list(dict.fromkeys(run_ids))) <= MOST_OVERLAID:
        raise InputError(f"An overlay takes 2 to {MOST_OVERLAID} runs.")
    st.header(f"{len(run_ids)} runs overlaid", anchor=False)
    was_live = any(runs.summary(run_id).status in runs.LIVE for run_id in run_ids)

    @st.fragment(run_every=REFRESH_SECONDS if was_live else None)
    def draw() -> None:
        with errors_shown():
            results = [runs.load_result(run_id) for run_id in run_ids]
            if was_live and not any(result.live for result in results):
                st.rerun()
            _show_findings(results)
            _show_differences(results)
            with st.container():
                _show_charts(results)
            st.subheader("Final metrics", anchor=False)
            metrics = side_by_side("Metric", results, [result.metrics for result in results])
            st.dataframe(metrics, hide_index=True, alt="Each run's final metrics")

    draw()
    export_menu(run_ids, "export")


def _show_findings(results: Sequence[Result]) -> None:
    for label, result in zip(distinct_labels(results), results, strict=True):
        with st.container(border=True, gap="xxsmall"):
            with flex_row():
                st.page_link(PAGES / "run.py", label=f"**{literal(label)}**", query_params={"run": result.run})
                st.markdown(BADGES[result.status], width="content")
            if result.live:
                st.progress(result.progress, progress.outlook(result))
            else:
                st.markdown(literal(result.error or progress.finding(result) or progress.count(result)))


def _show_differences(results: Sequence[Result]) -> None:
    st.subheader("Settings that differ", anchor=False)
    if (differing := differences(results)).empty:
        st.caption("None: the data, the settings and the seeds are the same.")
    else:
        st.dataframe(differing, hide_index=True, alt="The settings in which the runs differ")


def _show_charts(results: Sequence[Result]) -> None:
    kind, scope = results[0].kind, ".".join(result.run for result in results)
    if any(result.kind != kind for result in results):
        st.caption("These runs are of different kinds, so they share no chart.")
        return
    with st.container():
        show_figures(kind_named(kind).overlay(results), scope)
    labelled = zip(distinct_labels(results), results, strict=True)
    by_run = {label: series.load(result.run, [0]) for label, result in labelled}
    names = list(dict.fromkeys(curve.series for each in by_run.values() for curve in each))
    if not names or not (method := registry.installed(kind)):
        return
    default = [method.own_series] if method.own_series in names else names[:1]
    chosen = st.multiselect("Series to draw", names, placeholder=default[0], key=f"{scope}.series") or default
    if any(result.total > 1 for result in results):
        st.caption("Of a run with several trials, the curves are its first trial's.")
    drawn = {label: [curve for curve in each if curve.series in chosen] for label, each in by_run.items()}
    show_curves(method, drawn, scope)
