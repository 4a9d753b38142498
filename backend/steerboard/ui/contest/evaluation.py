"""An evaluation: the verdict, what to do next, and the answers behind it."""

from functools import partial

import streamlit as st

from steerboard.core import formatting
from steerboard.kinds.evaluate import rows, summary, voting
from steerboard.kinds.evaluate.figures import evaluation_figures
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.ui.contest.grid import show_grid
from steerboard.ui.contest.parts import lead, offer_training, show_table, tabbed
from steerboard.ui.figures import show_figure
from steerboard.ui.runs import PAGES, start_elsewhere
from steerboard.ui.text import literal


def show_evaluation(result: Evaluation) -> None:
    lead(summary.verdict(result), summary.warnings(result))
    with st.container():
        _offer_the_rest(result)
        if any(score.answers for score in result.scores):
            show_table(rows.score_table(result), "Each model's means, with 95% intervals")
    with st.container():
        if not result.live and len(result.scores) > 1:
            _offer_judging(result)
    checked = any(score.passed for score in result.scores)
    tabs = {
        "Answers": partial(show_grid, result),
        "Differences": partial(_show_differences, result) if len(result.scores) > 1 else None,
        "By category": partial(_show_categories, result) if any(row.category for row in result.prompts) else None,
        "Charts": partial(_show_charts, result) if checked or result.live else None,
    }
    tabbed(tabs, "evaluate.tab")
    st.caption(literal(summary.basis(result)))


def _offer_the_rest(result: Evaluation) -> None:
    if forecast := summary.forecast_of(result):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/schedule: {literal(forecast)}", width="stretch")
            if st.button(f"Run all {len(result.prompts):,} rows", type="primary", icon=":material/play_arrow:"):
                start_elsewhere("evaluate", result.request.model_dump() | {"sample": None, "reuse": result.run})


def _offer_judging(result: Evaluation) -> None:
    votes = voting.turnout(result.run).total()
    with st.container(horizontal=True, vertical_alignment="center", key="next-steps"):
        if st.button("Vote blind", icon=":material/how_to_vote:"):
            st.switch_page(PAGES / "vote.py", query_params={"run": result.run})
        if st.button("Let models review them", icon=":material/gavel:"):
            st.switch_page(PAGES / "review.py", query_params={"of": result.run})
        if votes and st.button(f"Rank the {formatting.count(votes, 'vote')}", icon=":material/leaderboard:"):
            start_elsewhere("rank", {"run": result.run})
        if votes:
            offer_training(result.run)


def _show_differences(result: Evaluation) -> None:
    against = st.selectbox("Compared with", result.request.labels, key=f"{result.run}.against", width=400)
    show_table(rows.difference_table(result, against), "Each model less that one")
    st.caption("Each model less that one, on the prompts that both answered. It is clear if its interval leaves out 0.")


def _show_categories(result: Evaluation) -> None:
    if (table := rows.category_table(result)).empty:
        st.caption("No answer in a category has been checked.")
        return
    show_table(table, "Passes by category")
    st.caption(
        "The share that pass, with the count of checked prompts beside each category. Small categories say little."
    )


def _show_charts(result: Evaluation) -> None:
    for figure in evaluation_figures(result):
        show_figure(figure, result.run)
