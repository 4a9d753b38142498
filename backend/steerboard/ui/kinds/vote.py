"""The Vote page: one pair of answers at a time, with keyboard shortcuts."""

import secrets
from functools import partial
from string import Template
from urllib.parse import quote, unquote

import streamlit as st

from steerboard import runs
from steerboard.access import owners, visitors
from steerboard.core import hosting
from steerboard.core.formatting import count
from steerboard.files.tables import folded
from steerboard.kinds.evaluate import voting
from steerboard.kinds.evaluate.pairing import Ballot, Choice
from steerboard.kinds.result import Overview
from steerboard.ui import sharing
from steerboard.ui.frame import STATIC
from steerboard.ui.runs import start_elsewhere
from steerboard.ui.text import card, errors_shown, errors_stored, literal, show_stored_error, side
from steerboard.ui.widgets import flex_row, kept

NAME_COOKIE = "steerboard_voter"
REMEMBER = Template((STATIC / "remember.html").read_text("utf-8"))
BUTTONS: dict[Choice, tuple[str, str]] = {
    "left": ("Left is better", "Left"),
    "right": ("Right is better", "Right"),
    "tie": ("Tie", "T"),
    "both_bad": ("Both are bad", "B"),
    "skip": ("Skip", "S"),
}
CHOSE = {
    "left": "you chose {left} over {right}",
    "right": "you chose {right} over {left}",
    "tie": "you called a tie between {left} on the left and {right}",
    "both_bad": "you found both bad: {left} on the left, and {right}",
}


def voter() -> None:
    """Ask for the voter's name. It is kept in a cookie, since people pass the page's address on."""
    if name := visitors.current().name:
        st.text_input("Your name", name, disabled=True)
        return
    remembered = unquote(st.context.cookies.get(NAME_COOKIE, ""))[: voting.LONGEST_NAME]
    st.session_state.setdefault("vote.name", remembered or f"Voter {secrets.token_hex(2)}")
    about = "It is stored with your votes. Give the same name later, and you get no pair twice."
    name = st.text_input("Your name", max_chars=voting.LONGEST_NAME, help=about, **kept("vote.name"))
    st.html(REMEMBER.substitute(name=NAME_COOKIE, value=quote(name, safe="")), unsafe_allow_javascript=True)


def open_link(link: str) -> None:
    """A recording is shared by everyone, so a visitor votes on a copy of it. A voting key opens only the ballots."""
    state, run = st.session_state, owners.votable(link)
    state["vote.key"] = link if link != run.id and not owners.may_change(run) else None
    if run.visibility == "recorded":
        copies = runs.find(voting.COPY, kinds=["evaluate"], limit=1)[0]
        link = run.id = copies[0].id if copies else voting.copy_recording(run.id)
    if not state["vote.key"]:
        state["vote.evaluation"] = run.id
    state["vote.linked"] = link


@st.fragment
def show_ballot(link: str, *, ranks: bool = True) -> None:
    """`link` is an evaluation's id or its voting key."""
    with errors_shown():
        pair = voting.offer(link, _voter_name(), st.session_state.get(f"{link}.ballot"))
        st.session_state[f"{link}.ballot"] = pair and pair.ballot
        with st.container(horizontal=True, key="choices"):
            if pair:
                _show_choices(link, pair.ballot)
        with st.container(key="pair"):
            if pair:
                st.html(card("", pair.prompt, [_side("Left", pair.left), _side("Right", pair.right)]))
            else:
                st.success("You have seen every pair. Others can still vote.", icon=":material/task_alt:")
        with st.container(key="revealed"):
            _show_last(link)
        _show_turnout(link, ranks)


def show_voting_link(run: Overview) -> None:
    """Voters get a link of their own, since the evaluation's link shows who wrote each answer."""
    if hosting.mode() == "personal" or not owners.may_change(run):
        sharing.show_link(run)
        return
    with flex_row(key="sharing"):
        if key := sharing.voting_key(run):
            sharing.show_address(key)
            sharing.offer_to_unshare(run, voting.open_voting)
        else:
            sharing.offer_to_share(run, "can vote, and so read", lambda: voting.VOTERS_SEE, voting.open_voting)
    st.caption("The link lets people vote. It does not open the evaluation, its other votes or its leaderboard.")


def _voter_name() -> str:
    """Read afresh each time, since a click can arrive together with a name that was typed just before it."""
    return visitors.current().name or st.session_state["vote.name"]


def _show_choices(link: str, ballot: str) -> None:
    """The ballot is in each button's key, so that a key pressed twice cannot vote on a pair not yet seen."""
    for choice, (label, shortcut) in BUTTONS.items():
        st.button(
            label,
            f"{ballot}.{choice}",
            on_click=_cast,
            args=[link, ballot, choice],
            type="tertiary" if choice == "skip" else "primary" if choice in ("left", "right") else "secondary",
            width="content" if choice == "skip" else "stretch",
            shortcut=shortcut,
        )


def _side(title: str, answer: voting.Side) -> str:
    badges = [("Cut off", "plain")] if answer.cut_off else []
    return side(title, answer.text, badges, [] if answer.text.strip() else ["It gave no answer."])


def _cast(link: str, ballot: str, choice: Choice) -> None:
    with errors_stored("vote.problem", "Your vote was not stored. "):
        st.session_state[f"{link}.voted"] = voting.cast(link, ballot, choice, _voter_name())


def _show_last(link: str) -> None:
    show_stored_error("vote.problem")
    last: Ballot | None = st.session_state.get(f"{link}.voted")
    if last and last.choice in CHOSE and folded(last.voter) == folded(_voter_name()):
        with flex_row(border=True):
            chose = CHOSE[last.choice].format(left=f"**{literal(last.left)}**", right=f"**{literal(last.right)}**")
            st.markdown(f":material/visibility: On the previous pair, {chose}.", width="stretch")
            withdraw = partial(_cast, link, last.id, "skip")
            st.button("Withdraw", f"{last.id}.withdraw", on_click=withdraw, type="tertiary", shortcut="W")


def _show_turnout(link: str, ranks: bool) -> None:
    votes = voting.turnout(link)
    own = sum(cast for voter, cast in votes.items() if folded(voter) == folded(_voter_name()))
    with flex_row(key="turnout"):
        if ranks and st.button("See the leaderboard", icon=":material/leaderboard:", disabled=not votes):
            start_elsewhere("rank", {"run": link})
        st.caption(f"{count(votes.total(), 'vote')} from {count(len(votes), 'voter')}, {own:,} of them yours.")
