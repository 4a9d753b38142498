"""What the Leaderboard page asks for."""

from typing import Any

import streamlit as st

from steerboard.core.errors import InputError
from steerboard.kinds.rank import example
from steerboard.kinds.rank.request import MOST_FILES, RankRequest
from steerboard.methods.contract import Input
from steerboard.ui import uploads
from steerboard.ui.contest.parts import pick_run
from steerboard.ui.runs import KEPT
from steerboard.votes.battles import battle_sheets
from steerboard.votes.roles import ROLES

EXAMPLE, FILES, RUN = "Example", "My files", "Votes cast here"
VOTES = Input(
    "votes",
    "Votes",
    "A table with model_a, model_b and winner, or a file from FastChat, evalica, Open WebUI, MT-Bench, AlpacaEval or "
    "LLM Comparator. Add one with question_id, model and answer to read the battles, and for style control.",
    ROLES,
    most=MOST_FILES,
    reader=battle_sheets,
)


def fill(request: RankRequest) -> None:
    st.session_state["rank.source"] = (
        RUN if request.run else EXAMPLE if request.source in ("", example.SOURCE) else FILES
    )
    st.session_state["rank.origin"] = request.run


def votes() -> dict[str, Any]:
    chosen = st.segmented_control("Votes", [EXAMPLE, FILES, RUN], required=True, key="rank.source", **KEPT)
    with st.container():
        if chosen == FILES:
            return {"files": uploads.ask_for("rank", VOTES)}
        if chosen == EXAMPLE:
            st.caption("Simulated votes on six simulated models. The voters like long answers, so try style control.")
            return {}
        if (run := pick_run("An evaluation or a peer review", ["evaluate", "review"], "rank.origin", **KEPT)) is None:
            st.caption("There is none yet. Start on the Evaluate page.")
        return {"run": run and run.run}


def complete(fields: dict[str, Any]) -> dict[str, Any]:
    if not all(fields.values()):
        raise InputError("Add a file of votes." if "files" in fields else "There is no evaluation to take votes from.")
    return fields
