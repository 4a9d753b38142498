"""The Peer review page's form and result: the ranking, the judges' report cards, and every verdict."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core.errors import InputError
from steerboard.kinds.review import pairs
from steerboard.kinds.review.figures import review_figures
from steerboard.kinds.review.request import MOST_JUDGES, MOST_QUESTIONS, ReviewRequest
from steerboard.kinds.review.result import PeerReview
from steerboard.methods.contract import Input
from steerboard.training.scorer import SCORERS
from steerboard.ui import uploads
from steerboard.ui.figures import show_figures
from steerboard.ui.kinds.battles import show_battles
from steerboard.ui.runs import PAGES, pick_run, start_elsewhere
from steerboard.ui.text import literal, show_verdict
from steerboard.ui.widgets import flex_row, kept, model_names, set_fields, show_table, show_tabs

EVALUATION, BUILT_IN, FILE = "An evaluation", "A built-in test", "My test"
PAIRS = Input(
    "pairs",
    "Labelled pairs",
    "LLMBar's input, output_1, output_2 and label. Or prompt, chosen and rejected.",
    pairs.ROLES,
)
ABOUT_CARDS = (
    "An order flip is a pair whose winner changed when the answers were swapped. Self-preference is how much more a "
    "judge gives its own answers than others give them. Ties are left out of the likings and the agreement. Brackets "
    "are 95% intervals."
)
ABOUT_AGREEMENT = (
    "Against the order from people's votes. Kendall and Spearman are 1 where it is the same. CIN counts the pairs in "
    "the wrong order, LIS is the most models that stand in the right one, and PEN is a measure of disorder."
)


def fill_form(request: ReviewRequest) -> None:
    own = bool(request.questions) and request.questions != pairs.built_in()
    source = EVALUATION if request.evaluation else FILE if own else BUILT_IN
    values = request.model_dump(include={"judges", "sample", "self_review", "evaluation"})
    set_fields("review", values | {"source": source, "linked": request if own else None})


def open_evaluation() -> None:
    """Fill the form with the evaluation that another page has linked to with `?of=`."""
    if "of" in st.query_params:
        fill_form(ReviewRequest(evaluation=st.query_params["of"][:40]))
        st.session_state["review.run"] = None
        st.query_params.clear()


def source() -> dict[str, Any]:
    chosen = st.segmented_control("What to judge", [EVALUATION, BUILT_IN, FILE], required=True, **kept("review.source"))
    with st.container():
        if chosen == FILE:
            return {"files": uploads.ask_for("review", PAIRS)}
        if chosen == BUILT_IN:
            size = len(pairs.BUILT_IN)
            st.caption(f"It tests the judges on {size} model-written pairs with one plainly wrong answer.")
            return {}
        if (run := pick_run("Evaluation", ["evaluate"], "review.evaluation")) is None:
            st.caption("There is none yet. Start on the Evaluate page.")
        return {"evaluation": run and run.run}


def judging() -> dict[str, Any]:
    state, (left, right) = st.session_state, st.columns([3, 1])
    reviewing = state["review.source"] == EVALUATION
    judges = left.multiselect(
        "Judges",
        dict.fromkeys([*model_names(), *(scorer.name for scorer in SCORERS.all()), *state["review.judges"]]),
        max_selections=MOST_JUDGES,
        placeholder="The evaluation's own models" if reviewing else "The two built-in models",
        help="Models, or saved scorers. PiCO learns whom to trust when at least four of the judges are also "
        "contestants.",
        **kept("review.judges"),
    )
    sample = right.number_input("Questions", 1, MOST_QUESTIONS, None, placeholder="All", **kept("review.sample"))
    about = "They are always asked, for the report cards. With two models and no other judge, every verdict is one."
    own = reviewing and st.toggle(
        "Count a judge's verdicts on its own answers", help=about, **kept("review.self_review")
    )
    return {"judges": judges, "sample": sample, "self_review": own}


def data_in(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("files"):
        return pairs.read_pairs(**given["files"][0])
    if "files" in given and (linked := st.session_state["review.linked"]) and not linked.evaluation:
        return linked.model_dump(include={"questions", "source"})
    if not all(given.values()):
        raise InputError("Add a file of labelled pairs." if "files" in given else "There is no evaluation to review.")
    return given


def show_review(result: PeerReview) -> None:
    errors, warnings = [each.error for each in result.reviews if each.error], list(result.warnings)
    if errors and not result.error:
        warnings.append(f"Reviews that failed, and are left out: {len(errors):,}. {errors[0]}")
    show_verdict(result.verdict, warnings)
    with st.container():
        show_figures(review_figures(result), result.run)
    if not (tables := result.tables):
        return
    tabs = {
        "Report cards": partial(_show_cards, result),
        "Beside the baselines": partial(_show_baselines, result) if "ranking" in tables else None,
        "Verdicts": partial(_show_verdicts, result),
    }
    show_tabs(tabs, "review.tab")
    with flex_row():
        if "ranking" in tables and st.button("Open as a leaderboard", icon=":material/leaderboard:"):
            start_elsewhere("rank", {"run": result.run, "self_votes": result.request.self_review})
        evaluation = result.request.evaluation
        if evaluation and st.button("Vote, to check the judges", icon=":material/how_to_vote:"):
            st.switch_page(PAGES / "vote.py", query_params={"run": evaluation})
    if result.outcome.notes:
        st.caption(literal(" ".join(result.outcome.notes)))


def _show_cards(result: PeerReview) -> None:
    show_table(pd.DataFrame(result.tables["judges"]), "Each judge's report card")
    st.caption(ABOUT_CARDS)


def _show_baselines(result: PeerReview) -> None:
    scores = pd.DataFrame(result.tables["ranking"]).round(3).rename(columns={"Score": "PiCO"})
    show_table(scores.round({"Bradley-Terry": 0, "Bradley-Terry on the votes": 0}), "Each approach's scores")
    if agreement := result.tables.get("agreement"):
        show_table(pd.DataFrame(agreement).round(2), "Each approach's agreement with people's votes")
        st.caption(ABOUT_AGREEMENT)


def _show_verdicts(result: PeerReview) -> None:
    found, key = result.battles(), f"{result.run}.verdicts"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        judges = found["judge"].unique().tolist()
        judge = st.selectbox("Judge", judges, None, placeholder="Any", key=f"{key}.judge", width=320)
        unreadable = st.toggle("Only those that could not be read", key=f"{key}.unreadable")
    found = found[found["judge"] == judge] if judge else found
    found = found[found["winner"] == "error"] if unreadable else found
    show_battles(found, f"{key}.{hash((judge, unreadable))}", "verdicts")
