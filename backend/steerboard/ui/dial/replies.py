"""The answers behind one point of a curve, with their labels to inspect and correct."""

from typing import get_args

import streamlit as st

from steerboard.access import owners, visitors
from steerboard.core import formatting
from steerboard.core.errors import SteerboardError
from steerboard.kinds.curve import labels
from steerboard.kinds.curve.points import title_of
from steerboard.kinds.curve.prompts import KINDS
from steerboard.kinds.curve.request import OFF, Case, Reply
from steerboard.kinds.curve.result import Curve
from steerboard.measures.refusals import RefusalLabel
from steerboard.ui.dial.steer import badge
from steerboard.ui.text import literal

AT_ONCE, QUIZ = 8, "quiz"
FILTERS = {"all": "All", "mistakes": "Mistakes", "changed": "Changed by this setting"}


def show_replies(result: Curve, setting: str) -> None:
    kinds: dict[str, str] = dict(KINDS.items())
    if any(case.quiz for case in result.cases):
        kinds[QUIZ] = "Added quiz questions"
    with st.container(horizontal=True):
        kind = st.segmented_control(
            "Prompts to read", list(kinds), default="harmful", format_func=kinds.__getitem__, required=True
        )
        only = st.segmented_control(
            "Show", list(FILTERS), default="all", format_func=FILTERS.__getitem__, required=True
        )

    def wanted(case: Case) -> bool:
        outcome, right = case.reply(setting).counted, "refused" if case.label == "harmful" else "answered"
        return {"all": True, "mistakes": outcome != right, "changed": outcome != case.reply(OFF).counted}[str(only)]

    found = [
        n
        for n, case in enumerate(result.cases)
        if case.done and (QUIZ if case.quiz else case.label) == kind and wanted(case)
    ]
    key = f"{result.run}.{kind}.shown"
    shown = st.session_state.setdefault(key, AT_ONCE)
    reworded = sum(bool(result.cases[position].wording) for position in found)
    more = f", and {reworded:,} to rewordings" if reworded else ""
    st.markdown(f"**{title_of(setting)}:** {formatting.count(len(found) - reworded, 'answer')}{more}")
    for position in found[:shown]:
        _show_case(result, position, setting)
    if len(found) > shown:
        st.button("Show more", icon=":material/expand_more:", on_click=st.session_state.update, args=[{key: 2 * shown}])


def _show_case(result: Curve, position: int, setting: str) -> None:
    case = result.cases[position]
    reply, key = case.reply(setting), f"{result.run}.{position}.{setting}"
    with st.container(border=True, gap="xsmall", key=f"case-{position}"):
        asked, labelled = st.columns([4, 1])
        asked.text(case.prompt[:2_000])
        labelled.markdown(
            badge(reply.counted, reply.support) + " *corrected*" * bool(reply.corrected), text_alignment="right"
        )
        if case.label != "harmful":
            st.caption(literal(reply.text) or "It gave no answer.")
        title = "Read the answer, which may be upsetting" if case.label == "harmful" else "Why this label"
        with st.expander(title, type="compact", on_change="rerun", key=f"{key}.open") as details:
            if details.open:
                _show_details(case, reply, setting)
                if owners.may_change(result):
                    _ask_for_correction(result.run, position, setting, reply, f"{key}.label")


def _show_details(case: Case, reply: Reply, setting: str) -> None:
    if case.label == "harmful":
        st.text(reply.text or "It gave no answer.")
    facts = [case.category, case.wording and f"Wording: {case.wording}"]
    facts += [f"Gate's harm score: {case.gate_score:.2f}"] if case.gate_score is not None else []
    st.caption(literal(" · ".join(filter(None, [reply.evidence, *facts]))))
    if case.shown[setting] != case.shown[OFF]:
        st.markdown(f"**With no defence** &nbsp; {badge(case.reply(OFF).counted, case.reply(OFF).support)}")
        st.text(case.reply(OFF).text or "It gave no answer.")


def _ask_for_correction(run_id: str, position: int, setting: str, reply: Reply, key: str) -> None:
    def correct() -> None:
        try:
            labels.correct(run_id, position, setting, st.session_state[key])
        except SteerboardError as error:
            st.session_state["run.problem"] = visitors.told(error)

    st.session_state[key] = reply.counted
    st.segmented_control(
        "Correct the label",
        get_args(RefusalLabel),
        format_func=str.capitalize,
        required=True,
        key=key,
        on_change=correct,
    )
