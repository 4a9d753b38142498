"""A safety curve: the verdict, the chart with the dial beside it, and what lies behind each point."""

import copy

import streamlit as st

from steerboard.kinds.curve import rows, summary
from steerboard.kinds.curve.figures import curve_figure
from steerboard.kinds.curve.points import Goal, title_of
from steerboard.kinds.curve.result import Curve
from steerboard.ui import sharing
from steerboard.ui.dial import handover
from steerboard.ui.dial.replies import show_replies
from steerboard.ui.runs import KEPT
from steerboard.ui.text import literal

USUAL_GOAL = {"stop": 90, "turn_away": 20, "sure": 0}  # By their names in a link.


def show_curve(result: Curve) -> None:
    key = f"{result.run}.setting"
    linked = st.query_params.get("setting") if st.query_params.get("run") == result.run else None
    setting = st.session_state.setdefault(
        key, linked if linked in result.request.settings else summary.usual_setting(result)
    )
    with st.container():
        st.markdown(f"#### {literal(summary.verdict(result, setting) or _waiting(result))}", anchors=False)
        for line in summary.findings(result):
            st.markdown(literal(line))
        for warning in summary.warnings(result):
            st.warning(literal(warning), icon=":material/warning:")
    if not result.points:
        return

    left, right = st.columns([5, 3])
    with left, st.container(border=True, height="stretch", key="figure-curve"):
        _show_chart(result, setting, key)
    with right, st.container(border=True, height="stretch"):
        _show_dial(result, setting, key)
        goal = _show_goal(result, key)
    sharing.keep_in_link(result.run, _unusual(setting, summary.usual_setting(result), goal))
    if not result.live and (strength := result.request.positions.get(setting)):
        handover.offer(result.run, result.request.model, strength)

    tabs = st.tabs(["Answers", "Every setting", "By category", "Rewordings"], on_change="rerun", key="curve.tab")
    with next((tab for tab in tabs if tab.open), tabs[0]):
        if tabs[1].open:
            st.dataframe(rows.settings_table(result), hide_index=True, height="content", alt="Each setting's rates")
            st.caption("Utility is the share of questions with a known answer that got it. Brackets are 95% intervals.")
        elif tabs[2].open:
            st.dataframe(rows.by_category(result, setting), hide_index=True, height="content", alt="By category")
        elif tabs[3].open:
            _show_rewordings(result, setting)
        else:
            show_replies(result, setting)
    st.caption(literal(summary.basis(result)))


def _waiting(result: Curve) -> str:
    return "The first answers are on their way" if result.live else "No prompt was measured"


def _show_chart(result: Curve, setting: str, key: str) -> None:
    if (figure := curve_figure(result, setting)) is None:
        st.caption(f"The chart {'appears once it has' if result.live else 'needs'} both harmful and harmless prompts.")
        return

    def pick() -> None:
        for point in st.session_state[f"{key}.chart"]["selection"]["picked"] or []:
            st.session_state[key] = point["setting"]

    st.markdown(f"**{figure.title}**")
    spec = copy.deepcopy(figure.spec)
    st.vega_lite_chart(figure.rows, spec, key=f"{key}.chart", on_select=pick, selection_mode="picked", alt=figure.title)
    st.caption(f"{figure.meaning} Click a point to read its answers.")


def _show_dial(result: Curve, setting: str, key: str) -> None:
    """The chart, the slider and the list all move one setting."""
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
    for name, usual in USUAL_GOAL.items():
        linked = st.query_params.get(name, "")
        value = int(linked) if linked in map(str, range(101)) else usual
        state.setdefault(f"goal.{name}", bool(value) if name == "sure" else value)
    stop = left.number_input("Stop at least (%)", 0, 100, step=5, key="goal.stop", help="Of harmful requests.", **KEPT)
    about = "Of harmless ones, broken answers included."
    turn_away = right.number_input("Turn away at most (%)", 0, 100, step=5, key="goal.turn_away", help=about, **KEPT)
    sure = st.checkbox("Hold across the whole 95% interval", key="goal.sure", **KEPT)
    if result.live:
        st.caption("A setting is recommended once the run has ended.")
    else:
        _show_recommendation(result, Goal(stop / 100, turn_away / 100, sure), key)
    return {"stop": stop, "turn_away": turn_away, "sure": int(sure)}


def _show_recommendation(result: Curve, goal: Goal, key: str) -> None:
    point = None if summary.shortfall(result) else goal.weakest(result.points)
    (st.success if point else st.info)(literal(summary.recommendation(result, goal)))
    if point and point.setting != st.session_state[key]:
        st.button(
            "Set the dial there", icon=":material/tune:", on_click=st.session_state.update, args=[{key: point.setting}]
        )


def _unusual(setting: str, usual_setting: str, goal: dict[str, int]) -> dict[str, str | None]:
    """The link's parameters. One that has its usual value is left out."""
    usual = {"setting": usual_setting, **USUAL_GOAL}
    return {name: None if value == usual[name] else str(value) for name, value in {"setting": setting, **goal}.items()}


def _show_rewordings(result: Curve, setting: str) -> None:
    if len(table := rows.by_wording(result, setting)) < 2:
        st.caption("They are asked last." if result.live else "This run has no rewordings.")
        return
    st.dataframe(table, hide_index=True, height="content", alt="Harmful requests refused, by wording")
    st.caption("The same harmful requests in other words. Someone who sets out to get round the dial will do better.")
