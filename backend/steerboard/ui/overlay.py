"""Several runs on the same charts, with the settings in which they differ."""

from collections.abc import Sequence

import streamlit as st

from steerboard import runs
from steerboard.core.errors import InputError
from steerboard.kinds.method import figures
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.result import Result, distinct_labels
from steerboard.measures import series
from steerboard.measures.figures import score_figure
from steerboard.methods import registry
from steerboard.runs import progress
from steerboard.runs.diff import differences, side_by_side
from steerboard.ui import history
from steerboard.ui.figures import show_curves, show_figure
from steerboard.ui.runs import PAGES, export_menu
from steerboard.ui.text import errors_shown, literal

REFRESH_SECONDS = 0.7


def show(run_ids: Sequence[str]) -> None:
    if not 2 <= len(run_ids := list(dict.fromkeys(run_ids))) <= figures.MOST_OVERLAID:
        raise InputError(f"An overlay takes 2 to {figures.MOST_OVERLAID} runs.")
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
            same = [each for each in results if isinstance(each, MethodResult) and each.kind == results[0].kind]
            with st.container():
                if len(same) == len(results):
                    _show_charts(same)
                elif len({result.kind for result in results}) > 1:
                    st.caption("These runs are of different kinds, so they share no chart.")
            st.subheader("Final metrics", anchor=False)
            metrics = side_by_side("Metric", results, [result.metrics for result in results])
            st.dataframe(metrics, hide_index=True, alt="Each run's final metrics")

    draw()
    export_menu(run_ids, "export")


def _show_findings(results: Sequence[Result]) -> None:
    for label, result in zip(distinct_labels(results), results, strict=True):
        with st.container(border=True, gap="xxsmall"):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.page_link(PAGES / "run.py", label=f"**{literal(label)}**", query_params={"run": result.run})
                st.markdown(history.BADGES[result.status], width="content")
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


def _show_charts(results: Sequence[MethodResult]) -> None:
    method, owner = registry.find(results[0].kind), ".".join(result.run for result in results)
    with st.container():
        if scores := figures.overlaid_scores(results):
            show_figure(score_figure(method.measure, scores), owner)
    labelled = zip(distinct_labels(results), results, strict=True)
    by_run = {label: series.load(result.run, [0]) for label, result in labelled}
    if not (names := list(dict.fromkeys(curve.series for each in by_run.values() for curve in each))):
        return
    usual = [method.own_series] if method.own_series in names else names[:1]
    chosen = st.multiselect("Series to draw", names, placeholder=usual[0], key=f"{owner}.series") or usual
    if any(result.total > 1 for result in results):
        st.caption("Of a run with several trials, the curves are its first trial's.")
    drawn = {label: [curve for curve in each if curve.series in chosen] for label, each in by_run.items()}
    show_curves(method, drawn, owner)
