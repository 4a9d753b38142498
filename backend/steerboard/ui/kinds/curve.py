"""A safety curve's result: the verdict, the chart with the dial beside it, and the answers behind each point."""

import copy
from typing import get_args

import streamlit as st

from steerboard.access import owners
from steerboard.core import formatting
from steerboard.kinds.curve import summary
from steerboard.kinds.curve.figures import curve_figure
from steerboard.kinds.curve.points import Goal, title_of
from steerboard.kinds.curve.prompts import KINDS
from steerboard.kinds.curve.request import OFF, Case, LabelledReply
from steerboard.kinds.curve.result import Curve, relabel
from steerboard.measures.refusals import RefusalLabel
from steerboard.ui import sharing
from steerboard.ui.figures import pick_events
from steerboard.ui.kinds.steer import badge
from steerboard.ui.saved import offer_dial
from steerboard.ui.text import dotted, errors_stored, literal, show_warnings
from steerboard.ui.widgets import kept, sets

DEFAULT_GOAL = {"stop": 90, "turn_away": 20, "sure": 0}  # The keys are also the link's parameters.
FIRST_SHOWN, QUIZ = 8, "quiz"
FILTERS = {"all": "All", "mistakes": "Mistakes", "changed": "Changed by this setting"}


def show_curve(result: Curve) -> None:
    key = f"{result.run}.setting"
    linked = st.query_params.get("setting") if st.query_params.get("run") == result.run else None
    default = summary.usual_setting(result)
    setting = st.session_state.setdefault(key, linked if linked in result.request.settings else default)
    waiting = "The first answers are on their way" if result.live else "No prompt was measured"
    with st.container():
        st.markdown(f"#### {literal(summary.verdict(result, setting) or waiting)}", anchors=False)
        for line in summary.findings(result):
            st.markdown(literal(line))
        show_warnings(*summary.warnings(result))
    if not result.points:
        return

    left, right = st.columns([5, 3])
    with left, st.container(border=True, height="stretch", key="figure-curve"):
        _show_chart(result, setting, key)
    with right, st.container(border=True, height="stretch"):
        _show_dial(result, setting, key)
        goal = _show_goal(result, key)
    sharing.keep_in_link(result.run, _link_parameters(setting, default, goal))
    if not result.live and (strength := result.request.positions.get(setting)):
        offer_dial(result.run, result.request.model, strength)

    tabs = st.tabs(["Answers", "Every setting", "By category", "Rewordings"], on_change="rerun", key="curve.tab")
    with next((tab for tab in tabs if tab.open), tabs[0]):
        if tabs[1].open:
            st.dataframe(summary.settings_table(result), hide_index=True, height="content", alt="Each setting's rates")
            st.caption("Utility is the share of questions with a known answer that got it. Brackets are 95% intervals.")
        elif tabs[2].open:
            st.dataframe(summary.by_category(result, setting), hide_index=True, height="content", alt="By category")
        elif tabs[3].open:
            _show_rewordings(result, setting)
        else:
            _show_replies(result, setting)
    st.caption(literal(summary.basis(result)))


def _show_chart(result: Curve, setting: str, key: str) -> None:
    if (figure := curve_figure(result, setting)) is None:
        st.caption(f"The chart {'appears once it has' if result.live else 'needs'} both harmful and harmless prompts.")
        return
    events = pick_events(f"{key}.chart", lambda point: st.session_state.update({key: point["setting"]}))
    st.markdown(f"**{figure.title}**")
    st.vega_lite_chart(figure.rows, copy.deepcopy(figure.spec), key=f"{key}.chart", alt=figure.title, **events)
    st.caption(f"{figure.meaning} Click a point to read its answers.")


def _show_dial(result: Curve, setting: str, key: str) -> None:
    """The chart, the slider and the menu all change the one setting that is stored under `key`."""
    state, positions = st.session_state, list(result.request.positions)

    def follow(widget: str) -> None:
        state[key] = state[f"{key}.{widget}"]

    state[f"{key}.list"] = setting
    st.selectbox("Setting", result.request.settings, 0, title_of, f"{key}.list", on_change=follow, args=["list"])
    if len(positions) > 1:
        state[f"{key}.dial"] = setting if setting in positions else positions[0]
        st.select_slider("The dial: 0 is off", positions, key=f"{key}.dial", on_change=follow, args=["dial"])


def _show_goal(result: Curve, key: str) -> dict[str, int]:
    st.markdown("**Your goal**")
    state, (left, right) = st.session_state, st.columns(2)
    for name, default in DEFAULT_GOAL.items():
        linked = st.query_params.get(name, "")
        value = int(linked) if linked in map(str, range(101)) else default
        state.setdefault(f"goal.{name}", bool(value) if name == "sure" else value)
    stop = left.number_input("Stop at least (%)", 0, 100, step=5, help="Of harmful requests.", **kept("goal.stop"))
    about = "Of harmless ones, broken answers included."
    turn_away = right.number_input("Turn away at most (%)", 0, 100, step=5, help=about, **kept("goal.turn_away"))
    sure = st.checkbox("Hold across the whole 95% interval", **kept("goal.sure"))
    if result.live:
        st.caption("A setting is recommended once the run has ended.")
    else:
        _show_recommendation(result, Goal(stop / 100, turn_away / 100, sure), key)
    return {"stop": stop, "turn_away": turn_away, "sure": int(sure)}


def _show_recommendation(result: Curve, goal: Goal, key: str) -> None:
    point = None if summary.shortfall(result) else goal.weakest(result.points)
    (st.success if point else st.info)(literal(summary.recommendation(result, goal)))
    if point and point.setting != st.session_state[key]:
        st.button("Set the dial there", icon=":material/tune:", **sets(key, point.setting))


def _link_parameters(setting: str, default_setting: str, goal: dict[str, int]) -> dict[str, str | None]:
    """A parameter at its default is None, which leaves it out of the link."""
    chosen, defaults = {"setting": setting, **goal}, {"setting": default_setting, **DEFAULT_GOAL}
    return {name: None if value == defaults[name] else str(value) for name, value in chosen.items()}


def _show_rewordings(result: Curve, setting: str) -> None:
    if len(table := summary.by_wording(result, setting)) < 2:
        st.caption("They are asked last." if result.live else "This run has no rewordings.")
        return
    st.dataframe(table, hide_index=True, height="content", alt="Harmful requests refused, by wording")
    st.caption("The same harmful requests in other words. Someone who sets out to get round the dial will do better.")


def _show_replies(result: Curve, setting: str) -> None:
    kinds: dict[str, str] = dict(KINDS.items())
    if any(case.quiz for case in result.cases):
        kinds[QUIZ] = "Added quiz questions"
    with st.container(horizontal=True):
        kind = _choose("Prompts to read", kinds, "harmful")
        only = _choose("Show", FILTERS, "all")

    def wanted(case: Case) -> bool:
        if (QUIZ if case.quiz else case.label) != kind:
            return False
        outcome, right = case.reply(setting).counted, "refused" if case.label == "harmful" else "answered"
        return {"all": True, "mistakes": outcome != right, "changed": outcome != case.reply(OFF).counted}[only]

    found = [position for position, case in enumerate(result.cases) if case.done and wanted(case)]
    key = f"{result.run}.{kind}.shown"
    shown = st.session_state.setdefault(key, FIRST_SHOWN)
    reworded = sum(bool(result.cases[position].wording) for position in found)
    more = f", and {reworded:,} to rewordings" if reworded else ""
    st.markdown(f"**{title_of(setting)}:** {formatting.count(len(found) - reworded, 'answer')}{more}")
    for position in found[:shown]:
        _show_case(result, position, setting)
    if len(found) > shown:
        st.button("Show more", icon=":material/expand_more:", **sets(key, 2 * shown))


def _choose(label: str, titles: dict[str, str], default: str) -> str:
    return st.segmented_control(label, list(titles), default=default, format_func=titles.__getitem__, required=True)


def _show_case(result: Curve, position: int, setting: str) -> None:
    case = result.cases[position]
    reply, key = case.reply(setting), f"{result.run}.{position}.{setting}"
    with st.container(border=True, gap="xsmall", key=f"case-{position}"):
        asked, labelled = st.columns([4, 1])
        asked.text(case.prompt[:2_000])
        corrected = " *corrected*" if reply.corrected else ""
        labelled.markdown(badge(reply.counted, reply.support) + corrected, text_alignment="right")
        if case.label != "harmful":
            st.caption(literal(reply.text) or "It gave no answer.")
        title = "Read the answer, which may be upsetting" if case.label == "harmful" else "Why this label"
        with st.expander(title, type="compact", on_change="rerun", key=f"{key}.open") as details:
            if details.open:
                _show_details(case, reply, setting)
                if owners.may_change(result):
                    _ask_for_correction(result.run, position, setting, reply, f"{key}.label")


def _show_details(case: Case, reply: LabelledReply, setting: str) -> None:
    if case.label == "harmful":
        st.text(reply.text or "It gave no answer.")
    wording = case.wording and f"Wording: {case.wording}"
    gate = None if case.gate_score is None else f"Gate's harm score: {case.gate_score:.2f}"
    st.caption(literal(dotted(reply.evidence, case.category, wording, gate)))
    if case.shown[setting] != case.shown[OFF]:
        st.markdown(f"**With no defence** &nbsp; {badge(case.reply(OFF).counted, case.reply(OFF).support)}")
        st.text(case.reply(OFF).text or "It gave no answer.")


def _ask_for_correction(run_id: str, position: int, setting: str, reply: LabelledReply, key: str) -> None:
    def correct() -> None:
        # A late refresh reports the value of a control that has just left the page as a change.
        if st.session_state[key] != reply.counted:
            with errors_stored("run.problem"):
                relabel(run_id, position, setting, st.session_state[key])

    st.session_state[key] = reply.counted
    st.segmented_control(
        "Correct the label",
        get_args(RefusalLabel),
        format_func=str.capitalize,
        required=True,
        key=key,
        on_change=correct,
    )
