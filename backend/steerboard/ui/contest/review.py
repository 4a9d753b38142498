"""A peer review: the ranking or the reason for none, the judges' report cards, and every verdict."""

from functools import partial

import pandas as pd
import streamlit as st

from steerboard.kinds.review.figures import review_figures
from steerboard.kinds.review.result import PeerReview
from steerboard.ui.contest.battles import show_battles
from steerboard.ui.contest.parts import lead, show_table, tabbed
from steerboard.ui.figures import show_figure
from steerboard.ui.runs import PAGES, start_elsewhere
from steerboard.ui.text import literal

CARDS = (
    "An order flip is a pair whose winner changed when the answers were swapped. Self-preference is how much more a "
    "judge gives its own answers than others give them. Ties are left out of the likings and the agreement. Brackets "
    "are 95% intervals."
)
AGREEMENT = (
    "Against the order from people's votes. Kendall and Spearman are 1 where it is the same. CIN counts the pairs in "
    "the wrong order, LIS is the most models that stand in the right one, and PEN is a measure of disorder."
)


def show_review(result: PeerReview) -> None:
    error = next((each.error for each in result.reviews if each.error), None)
    failed = [f"Reviews that failed, and are left out: {sum(bool(each.error) for each in result.reviews):,}. {error}"]
    lead(result.verdict, [*result.warnings, *failed * bool(error and not result.error)])
    with st.container():
        for figure in review_figures(result):
            show_figure(figure, result.run)
    if not (tables := result.tables):
        return
    tabs = {
        "Report cards": partial(_show_cards, result),
        "Beside the baselines": partial(_show_baselines, result) if "ranking" in tables else None,
        "Verdicts": partial(_show_verdicts, result),
    }
    tabbed(tabs, "review.tab")
    with st.container(horizontal=True, vertical_alignment="center"):
        if "ranking" in tables and st.button("Open as a leaderboard", icon=":material/leaderboard:"):
            start_elsewhere("rank", {"run": result.run, "self_votes": result.request.self_review})
        if (evaluation := result.request.evaluation) and st.button(
            "Vote, to check the judges", icon=":material/how_to_vote:"
        ):
            st.switch_page(PAGES / "vote.py", query_params={"run": evaluation})
    if result.outcome.notes:
        st.caption(literal(" ".join(result.outcome.notes)))


def _show_cards(result: PeerReview) -> None:
    show_table(pd.DataFrame(result.tables["judges"]), "Each judge's report card")
    st.caption(CARDS)


def _show_baselines(result: PeerReview) -> None:
    show_table(
        pd.DataFrame(result.tables["ranking"])
        .round(3)
        .round({"Bradley-Terry": 0, "Bradley-Terry on the votes": 0})
        .rename(columns={"Score": "PiCO"}),
        "Each approach's scores",
    )
    if agreement := result.tables.get("agreement"):
        show_table(pd.DataFrame(agreement).round(2), "Each approach's agreement with people's votes")
        st.caption(AGREEMENT)


def _show_verdicts(result: PeerReview) -> None:
    found, key = result.battles(), f"{result.run}.verdicts"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        judge = st.selectbox(
            "Judge", found["judge"].unique().tolist(), None, placeholder="Any", key=f"{key}.judge", width=320
        )
        unreadable = st.toggle("Only those that could not be read", key=f"{key}.unreadable")
    found = found[found["judge"] == judge] if judge else found
    show_battles(
        found[found["winner"] == "error"] if unreadable else found, f"{key}.{hash((judge, unreadable))}", "verdicts"
    )
