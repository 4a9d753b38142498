"""A page is a view of a run: its link names the run, and its form starts the next one."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import streamlit as st

from steerboard.errors import SteerboardError
from steerboard.service import engines, runs, wording
from steerboard.service.results import Result
from steerboard.ui.text import errors_shown, literal, show_error

REFRESH_SECONDS = 0.3
# Widgets keep their values while the visitor is on another page.
KEPT: dict[str, Any] = {"persist_state": "session"}


def page_of(kind: str) -> str:
    return f"pages/{kind}.py"


def open_link(kind: str, fill_form: Callable[[Any], None], example: Mapping[str, Any]) -> None:
    """Fill the form from the link's run when that is new to this visitor, and from the example on a first visit."""
    state, linked = st.session_state, st.query_params.get("run")
    if f"{kind}.run" not in state:
        state[f"{kind}.run"] = None
        fill_form(runs.checked(kind, example))
    if linked and linked != state[f"{kind}.run"]:
        try:
            result = runs.load_result(linked)
        except SteerboardError as error:
            state[f"{kind}.run"] = None
            show_error(str(error))
            return
        if result.kind != kind:
            st.switch_page(page_of(result.kind), query_params={"run": linked})
        state[f"{kind}.run"] = linked
        fill_form(result.request)
    elif not linked and state[f"{kind}.run"] and state.get("arrived"):
        st.query_params["run"] = state[f"{kind}.run"]


def start(kind: str, fields: Mapping[str, Any]) -> None:
    """Start a run in place of the one shown. If it is refused, the form and the last result stay."""
    with errors_shown(), st.spinner("Starting…"):
        st.query_params["run"] = st.session_state[f"{kind}.run"] = _supersede(kind, fields)


def start_elsewhere(kind: str, fields: Mapping[str, Any]) -> None:
    """Start a run, and go to its page."""
    with errors_shown(), st.spinner("Starting…"):
        st.switch_page(page_of(kind), query_params={"run": _supersede(kind, fields)})


def show_result(kind: str, view: Callable[[Any], None], empty: str) -> None:
    """Draw the page's run, and keep it fresh for as long as it is live."""
    if (run_id := st.session_state[f"{kind}.run"]) is None:
        st.info(empty, icon=":material/touch_app:")
        return
    was_live = runs.load_result(run_id).live

    @st.fragment(run_every=REFRESH_SECONDS if was_live else None)
    def draw() -> None:
        with errors_shown():
            result = runs.load_result(run_id)
            if was_live and not result.live:
                st.rerun()
            with st.container(key="status"):
                _status(result)
            with st.container(key="result"):
                view(result)
            if not result.live:
                _sharing(result)

    draw()


def when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%d %b %Y, %H:%M} UTC"


def _supersede(kind: str, fields: Mapping[str, Any]) -> str:
    """Start a run, and stop this visitor's last one of its kind, so that the two do not compete for the model."""
    run_id = runs.start(kind, fields)
    if previous := st.session_state.get(f"{kind}.own"):
        runs.stop(previous)
    st.session_state[f"{kind}.own"] = run_id
    return run_id


def _status(result: Result) -> None:
    if result.live:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Stop", icon=":material/stop_circle:", on_click=_stop, args=[result.run], key="stop")
            st.caption(f"{sum(not item.pending for item in result.items):,} of {len(result.items):,} done")
        for name, engine in engines.preparing(result).items():
            step = literal(str(wording.preparation(name, engine)))
            if engine.progress is None:
                st.caption(step)
            else:
                st.progress(engine.progress, step)
    elif result.status == "stopped":
        st.warning("This run was stopped. What had arrived by then is kept.", icon=":material/stop_circle:")
    elif result.status == "lost":
        show_error(str(result.error))


def _stop(run_id: str) -> None:
    with errors_shown():
        runs.stop(run_id)


def _sharing(result: Result) -> None:
    st.caption(f"Stored on {when(result.created)}. Anyone who can open this link sees the input and the result.")
    with st.container(horizontal=True, vertical_alignment="center", key="sharing"):
        st.code(f"{st.context.url or ''}?run={result.run}", language=None)
        st.download_button(
            "Download JSON",
            json.dumps(result.model_dump(mode="json") | {"request": result.request.model_dump()}, indent=1),
            f"{result.kind}-{result.run}.json",
            "application/json",
            icon=":material/download:",
            on_click="ignore",
        )
