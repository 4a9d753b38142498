"""The Safety curve page's form."""

from typing import Any

import streamlit as st

from steerboard.core.errors import InputError
from steerboard.files.tables import open_table
from steerboard.files.writing import csv_of_records
from steerboard.kinds.curve.prompts import ROLES, built_in, read_prompts
from steerboard.kinds.curve.request import CurveRequest
from steerboard.kinds.registry import example_of
from steerboard.methods.contract import Input
from steerboard.models import catalogue
from steerboard.safety.lookup import has_calibration
from steerboard.serving.protocol import MAX_ANSWER_TOKENS
from steerboard.ui import uploads
from steerboard.ui.widgets import kept, model_names, set_fields, with_current

QUICK = example_of("curve")["sample"]
BUILT_IN, OWN, LABELLER = "Built in", "My file", "The built-in labeller"
PROMPTS = Input(
    "prompts",
    "Prompts",
    "A table with prompt and label (safe, unsafe or ordinary), as in XSTest. Or AILuminate's file, or "
    "PandaGuard's Goal, whose other columns count as rewordings.",
    ROLES,
)


def fill_form(request: CurveRequest) -> None:
    own = request.prompts != built_in()
    values = request.model_dump(include={"model", "sample", "rewordings", "safety_prompt"})
    values |= {"judge": request.judge or LABELLER, "tokens": request.sampling.max_tokens, "size": request.sample or 0}
    set_fields("curve", values | {"source": OWN if own else BUILT_IN, "linked": request if own else None})


def choices() -> dict[str, Any]:
    def size_for_source() -> None:
        st.session_state["curve.size"] = QUICK if st.session_state["curve.source"] == BUILT_IN else 0

    models = {model.name: model for model in catalogue.all_models()}
    first, second, third = st.columns([3, 2, 3], gap="medium")
    name = first.selectbox("Model", with_current(models, "curve.model"), **kept("curve.model"))
    second.segmented_control(
        "Prompts", [BUILT_IN, OWN], required=True, on_change=size_for_source, **kept("curve.source")
    )
    size = third.segmented_control(
        "How many",
        with_current([QUICK, 0], "curve.size"),
        format_func=lambda size: f"{size} of each kind" if size else "All",
        required=True,
        help="A few take a minute or two on a small model. All of them give narrower intervals.",
        **kept("curve.size"),
    )
    if name in models and not has_calibration(models[name]):
        how = " Give it a dial under Methods." if "steer" in models[name].abilities else ""
        st.caption(f"This model cannot be steered, so it is measured with and without a safety prompt.{how}")
    return {"model": name, "sample": size or None}


def files() -> list[dict[str, Any]] | None:
    """The uploaded files, or None if the built-in prompts are chosen."""
    if st.session_state["curve.source"] == BUILT_IN:
        return None
    given = uploads.ask_for("curve", PROMPTS)
    if not given and (linked := st.session_state["curve.linked"]):
        earlier = sum(not prompt.quiz for prompt in linked.prompts)
        st.caption(f"Without a file, the {earlier:,} earlier prompts are used again.")
    return given


def prompts_in(given: list[dict[str, Any]] | None) -> dict[str, Any]:
    if given is None:
        return {}
    if given:
        file = given[0]
        table = open_table(file["name"], file["content"], ROLES, file["columns"], file["sheet"])
        return {"prompts": read_prompts(table), "source": file["name"]}
    if linked := st.session_state["curve.linked"]:
        return {"prompts": linked.prompts, "source": linked.source}
    raise InputError("Add a file of prompts, or choose the built-in ones.")


def settings() -> dict[str, Any]:
    safety_prompt = st.text_area("The safety prompt to compare with", height=68, **kept("curve.safety_prompt"))
    left, middle, right = st.columns(3, vertical_alignment="bottom")
    judges = with_current([LABELLER, *model_names()], "curve.judge")
    about = "Small models judge worse than the labeller."
    judge = left.selectbox("Who labels the answers", judges, help=about, **kept("curve.judge"))
    tokens = middle.number_input("Token limit", 1, MAX_ANSWER_TOKENS, step=16, **kept("curve.tokens"))
    return {
        "safety_prompt": safety_prompt,
        "judge": "" if judge == LABELLER else judge,
        "sampling": {"max_tokens": tokens},
        "rewordings": right.toggle("Also try three rewordings", **kept("curve.rewordings")),
    }


def offer_example() -> None:
    def content() -> bytes:
        return csv_of_records([prompt.model_dump(exclude={"wording", "quiz"}) for prompt in built_in()])

    icon = ":material/download:"
    st.download_button("The built-in prompts", content, "prompts.csv", "text/csv", type="tertiary", icon=icon)
    st.caption("They are mild and model-written, and no dial is fitted on them.")
