"""The Runs page's list, and the actions on its ticked runs."""

from pathlib import Path
from typing import Any, get_args

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from steerboard import runs
from steerboard.access import owners
from steerboard.access.limits import most_upload_mb
from steerboard.core.formatting import when
from steerboard.kinds.loading import overview
from steerboard.kinds.method.figures import MOST_OVERLAID
from steerboard.kinds.registry import all_kinds, kind_named
from steerboard.kinds.result import Overview
from steerboard.runs import progress, replay
from steerboard.ui.downloads import export_menu
from steerboard.ui.runs import PAGES
from steerboard.ui.text import dotted, errors_shown, literal, shortened
from steerboard.ui.widgets import flex_row, kept, sets

PAGE_SIZE = 10
FIRST = "runs.first"  # The session-state key of the offset of the first run shown.
REFRESH_SECONDS = 2
BADGES = {
    "queued": ":gray-badge[:material/schedule: Queued]",
    "running": ":blue-badge[:material/progress_activity: Running]",
    "finished": ":green-badge[:material/check: Finished]",
    "stopped": ":orange-badge[:material/stop_circle: Stopped]",
    "failed": ":red-badge[:material/error: Failed]",
    "lost": ":red-badge[:material/link_off: Lost]",
}


def kind_titles() -> dict[str, str]:
    return {kind.name: kind.title for kind in all_kinds()}


def link_to(run: Overview, page: Path | StreamlitPage) -> None:
    label, icon = literal(shortened(run.label)), kind_named(run.kind).icon
    st.page_link(page, label=label or "Untitled", icon=f":material/{icon}:", query_params={"run": run.run})


def filters() -> tuple[str, list[str], list[str]]:
    def field(name: str) -> dict[str, Any]:
        return {"on_change": st.session_state.update, "args": [{FIRST: 0}], **kept(f"runs.{name}")}

    titles, statuses, (search, status, kind) = kind_titles(), get_args(runs.Status), st.columns([2, 1, 1])
    return (
        search.text_input("Search", placeholder="Name, title or id", icon=":material/search:", **field("search")),
        status.multiselect("Status", statuses, format_func=str.capitalize, placeholder="Any", **field("status")),
        kind.multiselect("Kind", list(titles), format_func=titles.__getitem__, placeholder="Any", **field("kinds")),
    )


@st.fragment(run_every=REFRESH_SECONDS)
def show_list(search: str, statuses: list[str], kinds: list[str]) -> None:
    with errors_shown():
        first = st.session_state.setdefault(FIRST, 0)
        found, total = runs.find(search, statuses, kinds, PAGE_SIZE, first)
        if first and not found:
            st.session_state[FIRST] = 0
            st.rerun()
        _show_actions()
        if not found:
            filtered = search or statuses or kinds
            nothing = "No run matches." if filtered else "Nothing yet. Everything that you run will be here."
            st.info(nothing, icon=":material/search_off:")
            return
        titles = kind_titles()
        with st.container(gap="xsmall", key="listed"):
            for run in map(overview, found):
                _show_row(run, dotted(titles.get(run.kind, run.kind), run.author))
        with flex_row():
            previous, last = max(0, first - PAGE_SIZE), first + len(found)
            st.button("Newer", icon=":material/chevron_left:", disabled=not first, **sets(FIRST, previous))
            st.button("Older", icon=":material/chevron_right:", disabled=last >= total, **sets(FIRST, last))
            st.caption(f"{first + 1:,} to {last:,} of {total:,}")


def replay_form() -> None:
    with st.expander("Replay a settings file", icon=":material/replay:"):
        label = "A file from Export, Settings to replay"
        file = st.file_uploader(label, type="json", max_upload_size=most_upload_mb(150))
        if st.button("Run it", icon=":material/play_arrow:", disabled=not file) and file:
            with errors_shown(), st.spinner("Starting…"):
                open_runs(replay.replay(file.name, file.getvalue(), listed_only=True))


def open_runs(*run_ids: str) -> None:
    """Go to the Run page, which shows one run by itself or several overlaid."""
    st.switch_page(PAGES / "run.py", query_params={"run": run_ids})


def delete_menu(run_ids: list[str]) -> None:
    with st.popover("Delete", icon=":material/delete:", disabled=not run_ids, key=f"delete-{hash(tuple(run_ids))}"):
        which = "this run" if len(run_ids) == 1 else f"these {len(run_ids):,} runs"
        st.markdown(f"Delete {which}, with any uploads? Links will stop working, and it cannot be undone.")
        if st.button("Delete for good", type="primary"):
            with errors_shown():
                for run_id in list(run_ids):
                    _ticked().pop(run_id, None)
                    runs.delete(run_id)
                st.switch_page(PAGES / "runs.py")


def _ticked() -> dict[str, bool]:
    """Whether the visitor may delete each ticked run. It goes by id, so that a new run cannot shift the choice."""
    return st.session_state.setdefault("runs.ticked", {})


def _show_actions() -> None:
    ticked = list(_ticked())
    with flex_row():
        fits, hint = 2 <= len(ticked) <= MOST_OVERLAID, f"2 to {MOST_OVERLAID} runs"
        if st.button("Overlay", icon=":material/stacked_line_chart:", disabled=not fits, help=hint):
            open_runs(*ticked)
        export_menu(ticked, "export-ticked")
        delete_menu([run_id for run_id, own in _ticked().items() if own])
        if ticked:
            st.button(f"Untick {len(ticked):,}", type="tertiary", on_click=_untick_all)
        else:
            st.caption("Tick runs to overlay, export or delete them.")


def _show_row(run: Overview, kind: str) -> None:
    def tick() -> None:
        if st.session_state[key]:
            _ticked()[run.run] = owners.may_change(run)
        else:
            _ticked().pop(run.run, None)

    # The box's state is never set from here: a refresh that was already on its way would undo a click.
    key = f"tick-{run.run}-{st.session_state.get('runs.unticked', 0)}"
    with st.container(border=True, gap="xxsmall", key=f"run-{run.run}"):
        with flex_row(gap="xsmall"):
            label = f"Tick {literal(run.label[:80])}"
            st.checkbox(label, run.run in _ticked(), key=key, on_change=tick, label_visibility="collapsed")
            link_to(run, PAGES / "run.py")
            st.space("stretch")
            st.markdown(f":gray[:small[{literal(kind)} · {when(run.created)}]] {BADGES[run.status]}", width="content")
        if run.status == "queued":
            st.caption(progress.outlook(run))
        elif run.live:
            st.progress(run.progress, progress.outlook(run))
        elif run.resumable:
            st.caption(literal(f"{progress.count(run)} · last progress {when(run.updated)}. {(run.error or '')[:200]}"))


def _untick_all() -> None:
    _ticked().clear()
    st.session_state["runs.unticked"] = st.session_state.get("runs.unticked", 0) + 1
