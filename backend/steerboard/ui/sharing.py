"""A run's link: whether it is recorded or live, who can open it, and until when."""

from collections.abc import Callable
from html import escape
from pathlib import Path
from string import Template

import streamlit as st

from steerboard import audience
from steerboard.service import progress, recordings
from steerboard.service.access import owners, sharing
from steerboard.service.results import MethodResult, Overview
from steerboard.ui.text import errors_shown, literal

# st.code would make each new visitor's browser load 1.5 MB of syntax highlighting before the result.
LINK = Template(Path(__file__).with_name("link.html").read_text("utf-8"))


def show_origin(run: Overview) -> None:
    """Above a result, where there are recordings to tell it from."""
    made = progress.when(run.created)
    if run.recorded:
        st.markdown(
            f":violet-badge[:material/replay: Recorded example] :small[A real run from {made}, played back. "
            "Start one of your own for a live result.]"
        )
    elif recordings.is_copy(run):
        st.markdown(
            ":violet-badge[:material/replay: Recorded answers] :small[A copy of the example. Its votes are new.]"
        )
    elif audience.mode() == "demo":
        whose = "Yours" if owners.may_change(run) else "Someone else's, shared with you"
        st.markdown(f":green-badge[:material/bolt: Live run] :small[{whose}, started on {made}.]")


def show_link(run: Overview, beside: Callable[[], None] = lambda: None) -> None:
    chooses = audience.mode() != "personal" and not run.recorded and owners.may_change(run)
    st.caption(_about(run, chooses))
    with st.container(horizontal=True, vertical_alignment="center", key="sharing"):
        if chooses and run.visibility == "private":
            _offer_to_share(run)
        else:
            link = escape(f"{st.context.url or ''}?run={run.run}")
            st.html(LINK.substitute(link=link), unsafe_allow_javascript=True)
            if chooses and st.button("Stop sharing", icon=":material/link_off:"):
                _share(run, shared=False)
        beside()


def _about(run: Overview, chooses: bool) -> str:
    private = isinstance(run, MethodResult) and run.request.private_inputs
    seen = "the result, but not the private file" if private else "the input and the result"
    if run.recorded:
        return "Anyone can open this link."
    stored = f"Stored on {progress.when(run.created)}" + (f" by {literal(run.author)}." if run.author else ".")
    if chooses and run.visibility == "private":
        who = "Only this browser" if audience.mode() == "demo" else "Only its owner and the admins"
        readers = f"**Private.** {who} can open it."
    else:
        readers = f"Anyone who can {'sign in and ' * (audience.mode() == 'team')}open this link sees {seen}."
    ending = f" **It is deleted on {progress.when(run.expires)}**, so export what you need." if run.expires else ""
    return f"{stored} {readers}{ending}"


def _offer_to_share(run: Overview) -> None:
    with st.popover(
        "Share", icon=":material/share:", type="primary", on_change="rerun", key=f"share-{run.run}"
    ) as menu:
        if menu.open:
            who = "Anyone with the link" if audience.mode() == "demo" else "Anyone who signs in and has the link"
            exposed = "\n".join(f"- {literal(line)}" for line in sharing.preview(run.run).exposes)
            st.markdown(f"**{who} can read and download:**\n{exposed}", width=420)
            st.caption("You can stop sharing at any time. Copies that others have made by then are theirs.", width=420)
            if st.button("Create the link", type="primary", icon=":material/link:"):
                _share(run, shared=True)


def _share(run: Overview, shared: bool) -> None:
    with errors_shown():
        sharing.share(run.run, shared)
        st.session_state.pop(f"share-{run.run}", None)
        st.rerun()
