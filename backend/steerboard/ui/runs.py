"""What every kind's page shares. The page's link names the run that it shows, and its form starts the next.

The session state holds run ids under `PAGE.run` (the one shown), `PAGE.own` (the last one started here), `PAGE.earlier`
(the one before that) and `PAGE.borrowed` (someone else's, which the form was filled from).
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from steerboard import runs
from steerboard.access import owners, visitors
from steerboard.core import hosting, settings
from steerboard.core.errors import NotFoundError, SteerboardError
from steerboard.core.formatting import when
from steerboard.kinds.loading import can_open, overview
from steerboard.kinds.registry import kind_named, kind_on
from steerboard.kinds.result import Overview, Result
from steerboard.methods import registry
from steerboard.models import engines
from steerboard.ops import recordings
from steerboard.runs import progress
from steerboard.ui import sharing, uploads
from steerboard.ui.downloads import export_menu
from steerboard.ui.text import errors_shown, errors_stored, literal, show_error
from steerboard.ui.widgets import flex_row, kept

PAGES = settings.bundled("pages")
REFRESH_SECONDS = 0.3
ITEMS_A_REFRESH = 1_000  # Larger runs refresh more slowly, since loading them takes a core from their work.


def page_of(page: str) -> Path | StreamlitPage:
    """A kind or a method with no page of its own gets run.py, which can show any run."""
    if method := registry.installed(page):
        return method_page(method)
    return own if (own := PAGES / f"{page}.py").is_file() else PAGES / "run.py"


def method_page(method: registry.AnyMethod) -> StreamlitPage:
    return st.Page(PAGES / "method.py", title=method.title, url_path=method.name, visibility="hidden")


def open_link(page: str, fill_form: Callable[[Any], None], example: Mapping[str, Any]) -> None:
    """Fill the form from the link's run when that is new to this visitor, and from the example on a first visit."""
    state, linked = st.session_state, st.query_params.get("run")
    if f"{page}.run" not in state:
        state[f"{page}.run"] = recordings.id_for(page) if hosting.mode() == "demo" else None
        fill_form(runs.checked(kind_on(page).name, example))
    if (borrowed := state.get(f"{page}.borrowed")) and not can_open(borrowed):  # Its owner has stopped sharing it.
        state[f"{page}.borrowed"] = None
        uploads.drop_borrowed(page)
        fill_form(runs.checked(kind_on(page).name, example))
        state[f"{page}.run"] = None if state[f"{page}.run"] == borrowed else state[f"{page}.run"]
        st.rerun()  # This also drops any click on the form's button.
    if linked and linked != state[f"{page}.run"]:
        try:
            result = runs.load_result(linked)
        except SteerboardError as error:
            state[f"{page}.run"] = None
            show_error(visitors.error_message(error))
            return
        if page not in (suitable := kind_named(result.kind).pages_for(result)):
            st.switch_page(page_of(suitable[0]), query_params={"run": linked})
        state[f"{page}.run"], state[f"{page}.borrowed"] = linked, None if owners.may_change(result) else linked
        uploads.drop_borrowed(page)
        fill_form(result.request)
    elif not linked and state[f"{page}.run"] not in (None, recordings.id_for(page)) and state.get("arrived"):
        try:
            st.query_params["run"] = runs.summary(state[f"{page}.run"]).id
        except NotFoundError:  # It was deleted meanwhile.
            state[f"{page}.run"] = None


def start(page: str, fields: Mapping[str, Any]) -> None:
    """Start a run in place of the one shown. If it is refused, the form and the last result stay."""
    with errors_shown(), st.spinner("Starting…"):
        st.session_state[f"{page}.run"] = _supersede(page, fields)
        st.query_params.from_dict({"run": st.session_state[f"{page}.run"]})


def start_elsewhere(page: str, fields: Mapping[str, Any]) -> None:
    """Start a run, and go to its page."""
    with errors_shown(), st.spinner("Starting…"):
        st.switch_page(page_of(page), query_params={"run": _supersede(page, fields)})


def show_result(page: str, view: Callable[[Any], None], empty: str) -> None:
    if (run_id := st.session_state[f"{page}.run"]) is None:
        st.info(empty, icon=":material/touch_app:")
    else:
        _show_earlier(page, run_id)
        show_run(run_id, view)


def show_run(run_id: str, view: Callable[[Any], None]) -> None:
    """Draw a run, and keep it fresh for as long as it is live."""
    first = runs.summary(run_id)
    was_live = first.status in runs.LIVE

    @st.fragment(run_every=_refresh_seconds(first) if was_live else None)
    def draw() -> None:
        with errors_shown():
            result = runs.load_result(run_id)
            if was_live != result.live:
                st.rerun()
            with st.container(key="status"):
                sharing.show_origin(result)
                _show_status(result)
            with st.container(key="result"):
                view(result)
            if not result.live:
                sharing.show_link(result, partial(_beside_link, result))

    draw()


def pick_run(label: str, kinds: Sequence[str], key: str) -> Overview | None:
    """A menu of the latest runs of these kinds, plus the one that a link has chosen. None if there is no such run."""
    found = {run.id: overview(run) for run in runs.find(kinds=kinds, limit=50)[0] if run.done}
    if (chosen := st.session_state.get(key)) and chosen not in found:
        with suppress(NotFoundError):
            found |= {run.id: overview(run) for run in [runs.summary(chosen)] if run.kind in kinds}
    if not found:
        return None
    if chosen not in found:
        st.session_state[key] = next(iter(found))
    titles = {run.run: f"{run.label[:80]} · {when(run.created)} · {run.run[:4]}" for run in found.values()}
    return found[st.selectbox(label, found, format_func=titles.__getitem__, **kept(key))]


def _refresh_seconds(run: runs.RunSummary) -> float:
    """Refresh less often for large runs and on a busy server, so that the models keep their cores."""
    others = runs.count_live() - 1
    return REFRESH_SECONDS * (1 + run.total // ITEMS_A_REFRESH + max(0, others) / 2)


def _supersede(page: str, fields: Mapping[str, Any]) -> str:
    """Start a run, and stop this visitor's last one on the page if that was a quick interactive one."""
    state, run_id = st.session_state, runs.start(kind_on(page).name, fields)
    if (previous := state.get(f"{page}.own")) and kind_on(page).supersedes and runs.is_brief(previous):
        with suppress(NotFoundError):
            runs.stop(previous)
    else:
        state[f"{page}.earlier"] = previous
    state[f"{page}.own"] = run_id
    return run_id


def _show_earlier(page: str, shown: str) -> None:
    """Offer to open or stop the run that this one replaced on the page, for as long as that is live."""
    with st.container(key="earlier"), suppress(NotFoundError):
        earlier = st.session_state.get(f"{page}.earlier")
        if earlier in (None, shown) or runs.summary(earlier).status not in runs.LIVE:
            return
        with flex_row(border=True):
            notice = "Your earlier run is still going, and this one may wait for it."
            st.markdown(f":material/history: {notice}", width="stretch")
            st.page_link(PAGES / "run.py", label="Open it", query_params={"run": earlier})
            st.button("Stop the earlier run", icon=":material/stop_circle:", on_click=_act, args=[runs.stop, earlier])


def _show_status(result: Result) -> None:
    own = owners.may_change(result)
    if result.live:
        with flex_row():
            if own:
                st.button("Stop", "stop", icon=":material/stop_circle:", on_click=_act, args=[runs.stop, result.run])
            if result.request.queues:
                st.progress(result.progress, progress.outlook(result))
            else:
                st.caption(progress.count(result))
        for name, engine in engines.preparing(result.engines()).items():
            step = literal(str(engines.preparation(name, engine)))
            if engine.progress is None:
                st.caption(step)
            else:
                st.progress(engine.progress, step)
    elif result.status == "stopped":
        ended_by_demo = result.error and result.expires and result.request.queues
        why = literal(str(result.error)) if ended_by_demo else "This run was stopped."
        st.warning(f"{why} What had arrived by then is kept.", icon=":material/stop_circle:")
    elif result.status == "lost" or (result.error and result.request.queues):
        show_error(str(result.error))
    if result.resumable:
        with flex_row():
            label = "Resume" if result.status in ("stopped", "lost") else "Try the rest again"
            if own:
                st.button(label, icon=":material/resume:", on_click=_act, args=[runs.resume, result.run], key="resume")
            last = when(result.updated)
            st.caption(f"{result.status.capitalize()}, with {progress.count(result)}. Last progress: {last}.")
    if problem := st.session_state.pop("run.problem", None):
        st.toast(literal(problem), icon=":material/error:", duration="long")


def _act(action: Callable[[str], None], run_id: str) -> None:
    with errors_stored("run.problem"):
        action(run_id)


def _beside_link(result: Result) -> None:
    export_menu([result.run], "export", result.kind)
    if st.session_state.get("page") != "run":
        label = "Name, clone or delete" if owners.may_change(result) else "Clone with a change"
        st.page_link(PAGES / "run.py", label=label, icon=":material/history:", query_params={"run": result.run})
