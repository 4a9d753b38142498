"""One pair of answers to vote on, from the keyboard."""

import secrets

import streamlit as st

from steerboard.compare.voting import Ballot, Choice
from steerboard.errors import SteerboardError
from steerboard.service import recordings, runs, wording
from steerboard.service.access import visitors
from steerboard.service.compare import voting
from steerboard.ui.contest.parts import card, side
from steerboard.ui.runs import KEPT, start_elsewhere
from steerboard.ui.text import errors_shown, literal, show_error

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


def voter() -> str:
    if name := visitors.current().name:
        return st.text_input("Your name", name, disabled=True)
    st.session_state.setdefault("vote.name", f"Voter {secrets.token_hex(2)}")
    about = "It is stored with your votes. Give the same name later, and you get no pair twice."
    return st.text_input("Your name", max_chars=voting.LONGEST_NAME, help=about, key="vote.name", **KEPT)


def take_up(run_id: str) -> None:
    """A recording is everyone's, so a visitor votes on a copy of it."""
    if runs.summary(run_id).visibility == "recorded":
        copies = runs.find(recordings.COPY, kinds=["evaluate"], limit=1)[0]
        run_id = copies[0].id if copies else recordings.own_evaluation(run_id)
    st.session_state["vote.evaluation"] = st.session_state["vote.linked"] = run_id


@st.fragment
def show_ballot(run_id: str, name: str) -> None:
    with errors_shown():
        pair = voting.offer(run_id, name)
        with st.container(horizontal=True, key="choices"):
            if pair:
                _show_choices(run_id, pair.ballot)
        with st.container(key="pair"):
            if pair:
                st.html(card("", pair.prompt, [_side("Left", pair.left), _side("Right", pair.right)]))
            else:
                st.success("You have seen every pair. Others can still vote.", icon=":material/task_alt:")
        with st.container(key="revealed"):
            _show_last(run_id)
        _show_turnout(run_id, name)


def _show_choices(run_id: str, ballot: str) -> None:
    """The ballot is in each button's key, so that a key pressed twice cannot vote on a pair not yet seen."""
    for choice, (label, shortcut) in BUTTONS.items():
        st.button(
            label,
            f"{ballot}.{choice}",
            on_click=_cast,
            args=[run_id, ballot, choice],
            type="tertiary" if choice == "skip" else "primary" if choice in ("left", "right") else "secondary",
            width="content" if choice == "skip" else "stretch",
            shortcut=shortcut,
        )


def _side(title: str, answer: voting.Side) -> str:
    return side(
        title, answer.text, [("Cut off", "plain")] * answer.cut_off, ["It gave no answer." * (not answer.text.strip())]
    )


def _cast(run_id: str, ballot: str, choice: Choice) -> None:
    try:
        st.session_state[f"{run_id}.voted"] = voting.cast(run_id, ballot, choice)
    except SteerboardError as error:
        st.session_state["vote.problem"] = f"Your vote was not stored. {visitors.told(error)}"


def _show_last(run_id: str) -> None:
    if problem := st.session_state.pop("vote.problem", None):
        show_error(problem)
    last: Ballot | None = st.session_state.get(f"{run_id}.voted")
    if last and last.choice in CHOSE:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            chose = CHOSE[last.choice].format(left=f"**{literal(last.left)}**", right=f"**{literal(last.right)}**")
            st.markdown(f":material/visibility: On the previous pair, {chose}.", width="stretch")
            st.button(
                "Withdraw",
                f"{last.id}.withdraw",
                on_click=_cast,
                args=[run_id, last.id, "skip"],
                type="tertiary",
                shortcut="W",
            )


def _show_turnout(run_id: str, name: str) -> None:
    votes = voting.turnout(run_id)
    own = sum(count for voter, count in votes.items() if voter.casefold() == " ".join(name.split()).casefold())
    with st.container(horizontal=True, vertical_alignment="center", key="turnout"):
        if st.button("See the leaderboard", icon=":material/leaderboard:", disabled=not votes):
            start_elsewhere("rank", {"run": run_id})
        st.caption(
            f"{wording.count(votes.total(), 'vote')} from {wording.count(len(votes), 'voter')}, {own:,} of them yours."
        )
