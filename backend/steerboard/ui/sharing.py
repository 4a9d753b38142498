"""A run's link: whether it is recorded or live, who can open it, and until when."""

from collections.abc import Callable, Iterable
from html import escape
from string import Template
from urllib.parse import urlencode

import streamlit as st

from steerboard.access import owners
from steerboard.core import hosting
from steerboard.core.formatting import when
from steerboard.kinds.result import Overview
from steerboard.runs import sharing
from steerboard.ui.frame import STATIC
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row

# st.code would make each new visitor's browser load 1.5 MB of syntax highlighting before the result.
LINK = Template((STATIC / "link.html").read_text("utf-8"))

SetShared = Callable[[str, bool], object]  # Opens or closes one of a run's links.


def show_origin(run: Overview) -> None:
    """In a demo, say whether the result is a recording or a live run."""
    made = when(run.created)
    if run.recorded:
        st.markdown(
            f":violet-badge[:material/replay: Recorded example] :small[A real run from {made}, played back. "
            "Start one of your own for a live result.]"
        )
    elif run.is_recorded_copy:
        st.markdown(
            ":violet-badge[:material/replay: Recorded answers] :small[A copy of the example. Its votes are new.]"
        )
    elif hosting.mode() == "demo":
        whose = "Yours" if owners.may_change(run) else "Someone else's, shared with you"
        st.markdown(f":green-badge[:material/bolt: Live run] :small[{whose}, started on {made}.]")


def keep_in_link(run_id: str, view: dict[str, str | None]) -> None:
    """Add the viewer's choices to the run's link and to the page's address. None removes a parameter."""
    st.session_state[f"{run_id}.view"] = {name: value for name, value in view.items() if value is not None}
    if st.query_params.get("run") != run_id:
        return
    for name, value in view.items():
        if value is None:
            st.query_params.pop(name, None)
        elif st.query_params.get(name) != value:
            st.query_params[name] = value


def show_address(run_id: str) -> None:
    query = urlencode({"run": run_id, **st.session_state.get(f"{run_id}.view", {})})
    st.html(LINK.substitute(link=escape(f"{st.context.url or ''}?{query}")), unsafe_allow_javascript=True)


def show_link(run: Overview, beside: Callable[[], None] = lambda: None) -> None:
    """Draw the run's link, or the offer to share it. `beside` draws more controls in the same row."""
    may_share = hosting.mode() != "personal" and not run.recorded and owners.may_change(run)
    st.caption(_about(run, may_share))
    with flex_row(key="sharing"):
        if may_share and run.visibility == "private":
            offer_to_share(run, "can read and download", lambda: sharing.preview(run.run).exposes, sharing.share)
        else:
            show_address(run.run)
            if may_share:
                offer_to_unshare(run, sharing.share)
        beside()


def voting_key(run: Overview) -> str | None:
    return owners.votable(run.run).voting_key if owners.may_change(run) else None


def offer_to_share(run: Overview, grant: str, exposes: Callable[[], Iterable[str]], set_shared: SetShared) -> None:
    key = f"share-{run.run}"
    with st.popover("Share", icon=":material/share:", type="primary", on_change="rerun", key=key) as menu:
        if menu.open:
            who = "Anyone with the link" if hosting.mode() == "demo" else "Anyone who signs in and has the link"
            exposed = "\n".join(f"- {literal(line)}" for line in exposes())
            st.markdown(f"**{who} {grant}:**\n{exposed}", width=420)
            st.caption("You can stop sharing at any time. Copies that others have made by then are theirs.", width=420)
            if st.button("Create the link", type="primary", icon=":material/link:"):
                _set_sharing(run, set_shared, True)


def offer_to_unshare(run: Overview, set_shared: SetShared) -> None:
    if st.button("Stop sharing", icon=":material/link_off:"):
        _set_sharing(run, set_shared, False)


def _set_sharing(run: Overview, set_shared: SetShared, shared: bool) -> None:
    with errors_shown():
        set_shared(run.run, shared)
        st.session_state.pop(f"share-{run.run}", None)
        st.rerun()


def _about(run: Overview, may_share: bool) -> str:
    seen = "the result, but not the private file" if run.has_private_input else "the input and the result"
    if run.recorded:
        return "Anyone can open this link."
    stored = f"Stored on {when(run.created)}" + (f" by {literal(run.author)}." if run.author else ".")
    if may_share and run.visibility == "private":
        who = "Only this browser" if hosting.mode() == "demo" else "Only its owner and the admins"
        readers = f"**Private.** {who} can open it."
    else:
        readers = f"Anyone who can {'sign in and ' if hosting.mode() == 'team' else ''}open this link sees {seen}."
    readers += " Those with its voting link can vote." if voting_key(run) else ""
    ending = f" **It is deleted on {when(run.expires)}**, so export what you need." if run.expires else ""
    return f"{stored} {readers}{ending}"
