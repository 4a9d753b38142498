"""One pair of answers to vote on, from the keyboard."""

import secrets
from pathlib import Path
from string import Template
from urllib.parse import quote, unquote

import streamlit as st

from steerboard import runs
from steerboard.access import owners, visitors
from steerboard.core import formatting
from steerboard.core.errors import SteerboardError
from steerboard.files.tables import folded
from steerboard.kinds.evaluate import voting
from steerboard.kinds.evaluate.pairing import Ballot, Choice
from steerboard.kinds.evaluate.voting import COPY, copy_recording
from steerboard.ui.contest.parts import card, side
from steerboard.ui.runs import KEPT, start_elsewhere
from steerboard.ui.text import errors_shown, literal, show_error

NAME_COOKIE = "steerboard_voter"
REMEMBER = Template((Path(__file__).parents[1] / "remember.html").read_text("utf-8"))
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
    """A typed name is kept in a cookie, and not in the page's address, which people pass on."""
    if name := visitors.current().name:
        st.text_input("Your name", name, disabled=True)
        return
    remembered = unquote(st.context.cookies.get(NAME_COOKIE, ""))[: voting.LONGEST_NAME]
    st.session_state.setdefault("vote.name", remembered or f"Voter {secrets.token_hex(2)}")
    about = "It is stored with your votes. Give the same name later, and you get no pair twice."
    name = st.text_input("Your name", max_chars=voting.LONGEST_NAME, help=about, key="vote.name", **KEPT)
    st.html(REMEMBER.substitute(name=NAME_COOKIE, value=quote(name, safe="")), unsafe_allow_javascript=True)


def take_up(link: str) -> None:
    """A recording is everyone's, so a visitor votes on a copy of it. A voting key opens only the ballots."""
    state, run = st.session_state, owners.votable(link)
    state["vote.key"] = link if link != run.id and not owners.may_change(run) else None
    if run.visibility == "recorded":
        copies = runs.find(COPY, kinds=["evaluate"], limit=1)[0]
        link = run.id = copies[0].id if copies else copy_recording(run.id)
    if not state["vote.key"]:
        state["vote.evaluation"] = run.id
    state["vote.linked"] = link


@st.fragment
def show_ballot(link: str, *, ranks: bool = True) -> None:
    """`link` is an evaluation's id or its voting key."""
    with errors_shown():
        pair = voting.offer(link, _name(), st.session_state.get(f"{link}.ballot"))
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


def _name() -> str:
    """As it stands now. A click can arrive together with the name that was typed just before it."""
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
    return side(
        title, answer.text, [("Cut off", "plain")] * answer.cut_off, ["It gave no answer." * (not answer.text.strip())]
    )


def _cast(link: str, ballot: str, choice: Choice) -> None:
    try:
        st.session_state[f"{link}.voted"] = voting.cast(link, ballot, choice, _name())
    except SteerboardError as error:
        st.session_state["vote.problem"] = f"Your vote was not stored. {visitors.told(error)}"


def _show_last(link: str) -> None:
    if problem := st.session_state.pop("vote.problem", None):
        show_error(problem)
    last: Ballot | None = st.session_state.get(f"{link}.voted")
    if last and last.choice in CHOSE and folded(last.voter) == folded(_name()):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            chose = CHOSE[last.choice].format(left=f"**{literal(last.left)}**", right=f"**{literal(last.right)}**")
            st.markdown(f":material/visibility: On the previous pair, {chose}.", width="stretch")
            st.button(
                "Withdraw",
                f"{last.id}.withdraw",
                on_click=_cast,
                args=[link, last.id, "skip"],
                type="tertiary",
                shortcut="W",
            )


def _show_turnout(link: str, ranks: bool) -> None:
    votes = voting.turnout(link)
    own = sum(count for voter, count in votes.items() if folded(voter) == folded(_name()))
    with st.container(horizontal=True, vertical_alignment="center", key="turnout"):
        if ranks and st.button("See the leaderboard", icon=":material/leaderboard:", disabled=not votes):
            start_elsewhere("rank", {"run": link})
        st.caption(
            f"{formatting.count(votes.total(), 'vote')} from {formatting.count(len(votes), 'voter')}, "
            f"{own:,} of them yours."
        )
