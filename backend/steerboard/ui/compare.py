"""The Compare page's form and result."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from steerboard.core.types import Message
from steerboard.kinds.answers import Answer, speed
from steerboard.kinds.compare.request import MOST_MODELS, CompareRequest, Contestant
from steerboard.kinds.compare.result import Comparison
from steerboard.kinds.result import LETTERS
from steerboard.ui.answers import show_answer
from steerboard.ui.runs import KEPT, PAGES, start_elsewhere
from steerboard.ui.sampling import sampling_inputs
from steerboard.ui.text import literal

ROLES = {"system": "System prompt", "user": "You said", "assistant": "The model said"}


def fill_form(request: CompareRequest) -> None:
    _set_turns(request.messages[:-1])
    st.session_state["compare.prompt"] = request.messages[-1].content
    st.session_state["compare.count"] = len(request.contestants)
    for column in range(MOST_MODELS):
        for field, value in request.contestants[column % len(request.contestants)]:
            st.session_state[f"compare.{column}.{field}"] = value


def earlier_turns() -> list[dict[str, str]]:
    roles = st.session_state["compare.roles"]
    with st.expander(
        f"Earlier turns ({len(roles)})" if roles else "Earlier turns", expanded=bool(roles), type="compact"
    ):
        st.caption("Every model reads these before the prompt, as if it had written the answers itself.")
        turns = [
            {"role": role, "content": st.text_area(ROLES[role], height=68, key=f"compare.turn.{place}", **KEPT)}
            for place, role in enumerate(roles)
        ]
        with st.container(horizontal=True):
            st.button("Add an exchange", icon=":material/add:", on_click=_add_exchange)
            st.button("Clear", icon=":material/delete:", on_click=_set_turns, args=[[]], disabled=not roles)
    return [turn for turn in turns if turn["content"].strip()]


def contestant(
    column: int, names: list[str], page: str = "compare", more: Callable[[str], dict[str, Any]] = lambda prefix: {}
) -> dict[str, Any]:
    """`more` draws further settings, under the same prefix."""
    prefix, letter = f"{page}.{column}", LETTERS[column]
    # A link may name a model that is not on the list, such as a Hugging Face id from the command line.
    options = list(dict.fromkeys([*names, st.session_state[f"{prefix}.model"]]))
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        model = st.selectbox(f"Model {letter}", options, key=f"{prefix}.model", **KEPT)
        with st.popover("", icon=":material/settings:", help=f"Settings of model {letter}", key=f"gear{column}"):
            system = st.text_area(
                "System prompt", placeholder="The model's own default", key=f"{prefix}.system", **KEPT
            )
            return {
                "model": model,
                "system": system,
                **sampling_inputs(prefix, needs_limit=page == "compare"),
                **more(prefix),
            }


def show_comparison(result: Comparison) -> None:
    st.subheader(_summary(result), anchor=False)
    columns = st.columns(len(result.answers), border=True)
    for letter, column, answer, asked in zip(
        LETTERS, columns, result.answers, result.request.contestants, strict=False
    ):
        with column, st.container(key=f"answer-{letter}"):
            st.markdown(f"**{letter} · {literal(answer.model)}**")
            st.caption(_settings(asked, answer, result.models[answer.model].engine_label))
            show_answer(answer)
            if pace := speed(answer):
                st.caption(pace)
            if answer.text.strip() and not result.live:
                icon, label = ":material/reply:", "Continue from this answer"
                if st.button(label, icon=icon, type="tertiary", key=f"continue-{letter}"):
                    st.session_state["compare.continue"] = (result.request.messages, answer.text)
                    st.rerun()
                if st.button(
                    "Send to Detect", icon=":material/manage_search:", type="tertiary", key=f"detect-{letter}"
                ):
                    start_elsewhere("detect", {"documents": [{"id": f"{answer.model}'s answer", "text": answer.text}]})
    if not result.live and not result.error:
        shared = sum(not result.models[answer.model].url for answer in result.answers) > 1
        st.caption(
            "This is one answer from each model, too few to rank them. Speeds are single measurements"
            + (", taken while the embedded models shared this machine." if shared else ".")
        )
        st.page_link(PAGES / "evaluate.py", label="Compare them on many prompts", icon=":material/grid_view:")


def take_up_continuation() -> None:
    """Move a chosen answer into the earlier turns. This has to happen before the form is drawn."""
    if chosen := st.session_state.pop("compare.continue", None):
        messages, answer = chosen
        _set_turns([*messages, Message(role="assistant", content=answer)])
        st.session_state["compare.prompt"] = ""


def _summary(result: Comparison) -> str:
    if result.live:
        return "Answers are arriving"
    total = len(result.answers)
    whole = sum(answer.finish_reason == "stop" for answer in result.answers)
    failed = sum(answer.finish_reason == "error" for answer in result.answers)
    if whole == total:
        return "Both models answered in full" if total == 2 else f"All {total} models answered in full"
    parts = {"complete": whole, "cut short": total - whole - failed, "failed": failed}
    return f"{total} answers: " + ", ".join(f"{number} {what}" for what, number in parts.items() if number)


def _settings(asked: Contestant, answer: Answer, engine: str) -> str:
    parts = [engine, f"temperature {asked.temperature:g}", f"limit {asked.max_tokens:,}"]
    if asked.top_p != 1:
        parts.append(f"top-p {asked.top_p:g}")
    if answer.seed is not None:
        parts.append(f"seed {answer.seed}")
    if asked.system.strip():
        parts.append(f"system prompt “{asked.system[:80]}{'…' * (len(asked.system) > 80)}”")
    return literal(" · ".join(parts))


def _set_turns(messages: list[Message]) -> None:
    st.session_state["compare.roles"] = [message.role for message in messages]
    for place, message in enumerate(messages):
        st.session_state[f"compare.turn.{place}"] = message.content


def _add_exchange() -> None:
    roles = st.session_state["compare.roles"]
    for role in ("user", "assistant"):
        st.session_state[f"compare.turn.{len(roles)}"] = ""
        roles.append(role)
