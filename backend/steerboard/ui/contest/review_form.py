"""What the Peer review page asks for."""

from typing import Any

import streamlit as st

from steerboard.core.errors import InputError
from steerboard.kinds.review import pairs
from steerboard.kinds.review.request import MOST_JUDGES, MOST_QUESTIONS, ReviewRequest
from steerboard.methods.contract import Input
from steerboard.models import catalogue
from steerboard.training.scorer import SCORERS
from steerboard.ui import uploads
from steerboard.ui.contest.parts import pick_run
from steerboard.ui.runs import KEPT

EVALUATION, BUILT_IN, FILE = "An evaluation", "A built-in test", "My test"
PAIRS = Input(
    "pairs",
    "Labelled pairs",
    "LLMBar's input, output_1, output_2 and label. Or prompt, chosen and rejected.",
    pairs.ROLES,
)


def fill(request: ReviewRequest) -> None:
    own = bool(request.questions) and request.questions != pairs.built_in()
    values = request.model_dump(include={"judges", "sample", "self_review", "evaluation"})
    values |= {
        "source": EVALUATION if request.evaluation else FILE if own else BUILT_IN,
        "linked": request if own else None,
    }
    for field, value in values.items():
        st.session_state[f"review.{field}"] = value


def take_up_evaluation() -> None:
    """One that another page has sent here to be reviewed."""
    if "of" in st.query_params:
        fill(ReviewRequest(evaluation=st.query_params["of"][:40]))
        st.session_state["review.run"] = None
        st.query_params.clear()


def source() -> dict[str, Any]:
    chosen = st.segmented_control(
        "What to judge", [EVALUATION, BUILT_IN, FILE], required=True, key="review.source", **KEPT
    )
    with st.container():
        if chosen == FILE:
            return {"files": uploads.ask_for("review", PAIRS)}
        if chosen == BUILT_IN:
            st.caption(
                f"It tests the judges on {len(pairs.BUILT_IN)} model-written pairs with one plainly wrong answer."
            )
            return {}
        if (run := pick_run("Evaluation", ["evaluate"], "review.evaluation", **KEPT)) is None:
            st.caption("There is none yet. Start on the Evaluate page.")
        return {"evaluation": run and run.run}


def judging() -> dict[str, Any]:
    state, (left, right) = st.session_state, st.columns([3, 1])
    reviewing = state["review.source"] == EVALUATION
    names = [each.name for each in catalogue.all_models()] + [each.name for each in SCORERS.all()]
    judges = left.multiselect(
        "Judges",
        dict.fromkeys([*names, *state["review.judges"]]),
        max_selections=MOST_JUDGES,
        placeholder="The evaluation's own models" if reviewing else "The two built-in models",
        help="Models, or saved scorers. PiCO learns whom to trust when at least four of the judges are also "
        "contestants.",
        key="review.judges",
        **KEPT,
    )
    sample = right.number_input("Questions", 1, MOST_QUESTIONS, None, placeholder="All", key="review.sample", **KEPT)
    about = "They are always asked, for the report cards. With two models and no other judge, every verdict is one."
    own = reviewing and st.toggle(
        "Count a judge's verdicts on its own answers", help=about, key="review.self_review", **KEPT
    )
    return {"judges": judges, "sample": sample, "self_review": own}


def data_in(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("files"):
        file = given["files"][0]
        return pairs.read_pairs(file["name"], file["content"], file["columns"], file["sheet"])
    if "files" in given and (linked := st.session_state["review.linked"]) and not linked.evaluation:
        return linked.model_dump(include={"questions", "source"})
    if not all(given.values()):
        raise InputError("Add a file of labelled pairs." if "files" in given else "There is no evaluation to review.")
    return given
