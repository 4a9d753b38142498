"""A run's link: whether it is recorded or live, who can open it, and until when."""

from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import urlencode

import streamlit as st

from steerboard.access import owners
from steerboard.core import hosting
from steerboard.core.formatting import when
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.kinds.evaluate.voting import VOTERS_SEE, open_voting
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.result import Overview
from steerboard.runs import sharing
from steerboard.ui.text import errors_shown, literal

# st.code would make each new visitor's browser load 1.5 MB of syntax highlighting before the result.
LINK = Template(Path(__file__).with_name("link.html").read_text("utf-8"))

Switch = Callable[[str, bool], object]  # Opens or closes one of a run's links.


def show_origin(run: Overview) -> None:
    """Above a result, where there are recordings to tell it from."""
    made = when(run.created)
    if run.recorded:
        st.markdown(
            f":violet-badge[:material/replay: Recorded example] :small[A real run from {made}, played back. "
            "Start one of your own for a live result.]"
        )
    elif isinstance(run, Evaluation) and run.is_recorded_copy:
        st.markdown(
            ":violet-badge[:material/replay: Recorded answers] :small[A copy of the example. Its votes are new.]"
        )
    elif hosting.mode() == "demo":
        whose = "Yours" if owners.may_change(run) else "Someone else's, shared with you"
        st.markdown(f":green-badge[:material/bolt: Live run] :small[{whose}, started on {made}.]")


def keep_in_link(run_id: str, view: dict[str, str | None]) -> None:
    """Add how a result is being looked at to its link, and to the page's address. None takes a parameter out."""
    st.session_state[f"{run_id}.view"] = {name: value for name, value in view.items() if value is not None}
    for name, value in view.items() if st.query_params.get("run") == run_id else ():
        if value is None and name in st.query_params:
            del st.query_params[name]
        elif value is not None and st.query_params.get(name) != value:
            st.query_params[name] = value


def show_address(run_id: str) -> None:
    query = urlencode({"run": run_id, **st.session_state.get(f"{run_id}.view", {})})
    st.html(LINK.substitute(link=escape(f"{st.context.url or ''}?{query}")), unsafe_allow_javascript=True)


def show_link(run: Overview, beside: Callable[[], None] = lambda: None) -> None:
    chooses = hosting.mode() != "personal" and not run.recorded and owners.may_change(run)
    st.caption(_about(run, chooses))
    with st.container(horizontal=True, vertical_alignment="center", key="sharing"):
        if chooses and run.visibility == "private":
            _offer_to_share(run, "can read and download", lambda: sharing.preview(run.run).exposes, sharing.share)
        else:
            show_address(run.run)
            if chooses and st.button("Stop sharing", icon=":material/link_off:"):
                _share(run, sharing.share, False)
        beside()


def voting_key(run: Overview) -> str | None:
    return owners.votable(run.run).voting_key if owners.may_change(run) else None


def show_voting_link(run: Overview) -> None:
    """One that is apart from the evaluation's own link, which shows who wrote each answer."""
    if hosting.mode() == "personal" or not owners.may_change(run):
        show_link(run)
        return
    with st.container(horizontal=True, vertical_alignment="center", key="sharing"):
        if key := voting_key(run):
            show_address(key)
            if st.button("Stop sharing", icon=":material/link_off:"):
                _share(run, open_voting, False)
        else:
            _offer_to_share(run, "can vote, and so read", lambda: VOTERS_SEE, open_voting)
    st.caption("The link lets people vote. It does not open the evaluation, its other votes or its leaderboard.")


def _about(run: Overview, chooses: bool) -> str:
    private = isinstance(run, MethodResult) and run.request.private_inputs
    seen = "the result, but not the private file" if private else "the input and the result"
    if run.recorded:
        return "Anyone can open this link."
    stored = f"Stored on {when(run.created)}" + (f" by {literal(run.author)}." if run.author else ".")
    if chooses and run.visibility == "private":
        who = "Only this browser" if hosting.mode() == "demo" else "Only its owner and the admins"
        readers = f"**Private.** {who} can open it."
    else:
        readers = f"Anyone who can {'sign in and ' * (hosting.mode() == 'team')}open this link sees {seen}."
    readers += " Those with its voting link can vote." if voting_key(run) else ""
    ending = f" **It is deleted on {when(run.expires)}**, so export what you need." if run.expires else ""
    return f"{stored} {readers}{ending}"


def _offer_to_share(run: Overview, right: str, exposes: Callable[[], Iterable[str]], switch: Switch) -> None:
    with st.popover(
        "Share", icon=":material/share:", type="primary", on_change="rerun", key=f"share-{run.run}"
    ) as menu:
        if menu.open:
            who = "Anyone with the link" if hosting.mode() == "demo" else "Anyone who signs in and has the link"
            exposed = "\n".join(f"- {literal(line)}" for line in exposes())
            st.markdown(f"**{who} {right}:**\n{exposed}", width=420)
            st.caption("You can stop sharing at any time. Copies that others have made by then are theirs.", width=420)
            if st.button("Create the link", type="primary", icon=":material/link:"):
                _share(run, switch, True)


def _share(run: Overview, switch: Switch, shared: bool) -> None:
    with errors_shown():
        switch(run.run, shared)
        st.session_state.pop(f"share-{run.run}", None)
        st.rerun()
