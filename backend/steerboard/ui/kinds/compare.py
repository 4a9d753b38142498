"""The Compare page's form and result. Other pages reuse its model picker, sampling settings and answer column."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from steerboard.core.types import Message
from steerboard.kinds.answers import Answer, ending, speed
from steerboard.kinds.compare import MOST_MODELS, CompareRequest, Comparison, Contestant
from steerboard.kinds.result import LETTERS
from steerboard.serving.protocol import MAX_ANSWER_TOKENS
from steerboard.ui.runs import PAGES, start_elsewhere
from steerboard.ui.text import literal, shortened, show_error
from steerboard.ui.widgets import kept, set_fields, with_current

ROLES = {"system": "System prompt", "user": "You said", "assistant": "The model said"}


def fill_form(request: CompareRequest) -> None:
    _set_turns(request.messages[:-1])
    st.session_state["compare.prompt"] = request.messages[-1].content
    st.session_state["compare.count"] = len(request.contestants)
    for column in range(MOST_MODELS):
        set_fields(f"compare.{column}", dict(request.contestants[column % len(request.contestants)]))


def earlier_turns() -> list[dict[str, str]]:
    roles = st.session_state["compare.roles"]
    title = f"Earlier turns ({len(roles)})" if roles else "Earlier turns"
    with st.expander(title, expanded=bool(roles), type="compact"):
        st.caption("Every model reads these before the prompt, as if it had written the answers itself.")
        turns = [
            {"role": role, "content": st.text_area(ROLES[role], height=68, **kept(f"compare.turn.{place}"))}
            for place, role in enumerate(roles)
        ]
        with st.container(horizontal=True):
            st.button("Add an exchange", icon=":material/add:", on_click=_add_exchange)
            st.button("Clear", icon=":material/delete:", on_click=_set_turns, args=[[]], disabled=not roles)
    return [turn for turn in turns if turn["content"].strip()]


def contestant(
    column: int, names: list[str], page: str = "compare", more: Callable[[str], dict[str, Any]] = lambda prefix: {}
) -> dict[str, Any]:
    """A model's menu and its settings. `more` draws further settings, given the prefix of their keys."""
    prefix, letter = f"{page}.{column}", LETTERS[column]
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        model = st.selectbox(f"Model {letter}", with_current(names, f"{prefix}.model"), **kept(f"{prefix}.model"))
        with st.popover("", icon=":material/settings:", help=f"Settings of model {letter}", key=f"gear{column}"):
            system = st.text_area("System prompt", placeholder="The model's own default", **kept(f"{prefix}.system"))
            sampling = sampling_inputs(prefix, needs_limit=page == "compare")
            return {"model": model, "system": system, **sampling, **more(prefix)}


def sampling_inputs(prefix: str, *, needs_limit: bool = True) -> dict[str, Any]:
    """Each widget's key is `prefix.field`, which is where a page's `fill_form` puts its value."""
    key = partial(kept, prefix)
    optional: dict[str, Any] = {} if needs_limit else {"value": None, "placeholder": "Room to finish"}
    return {
        "temperature": st.slider("Temperature", 0.0, 2.0, step=0.05, help="0 never varies.", **key("temperature")),
        "top_p": st.number_input("Top-p", 0.0, 1.0, step=0.05, help="Lower drops rare words.", **key("top_p")),
        "max_tokens": st.number_input("Token limit", 1, MAX_ANSWER_TOKENS, step=32, **optional, **key("max_tokens")),
        "seed": st.number_input("Seed", 0, 2**31 - 1, None, placeholder="A fresh one each time", **key("seed")),
    }


def show_comparison(result: Comparison) -> None:
    st.subheader(_summary(result), anchor=False)
    columns = st.columns(len(result.answers), border=True)
    for letter, column, answer, own in zip(LETTERS, columns, result.answers, result.request.contestants, strict=False):
        with column, st.container(key=f"answer-{letter}"):
            st.markdown(f"**{letter} · {literal(answer.model)}**")
            st.caption(_describe_settings(own, answer, result.models[answer.model].engine_label))
            show_answer(answer)
            if pace := speed(answer):
                st.caption(pace)
            if answer.text.strip() and not result.live:
                icon, label = ":material/reply:", "Continue from this answer"
                if st.button(label, icon=icon, type="tertiary", key=f"continue-{letter}"):
                    st.session_state["compare.continue"] = (result.request.messages, answer.text)
                    st.rerun()
                icon, label = ":material/manage_search:", "Send to Detect"
                if st.button(label, icon=icon, type="tertiary", key=f"detect-{letter}"):
                    start_elsewhere("detect", {"documents": [{"id": f"{answer.model}'s answer", "text": answer.text}]})
    if not result.live and not result.error:
        shared = sum(not result.models[answer.model].url for answer in result.answers) > 1
        st.caption(
            "This is one answer from each model, too few to rank them. Speeds are single measurements"
            + (", taken while the embedded models shared this machine." if shared else ".")
        )
        st.page_link(PAGES / "evaluate.py", label="Compare them on many prompts", icon=":material/grid_view:")


def show_answer(answer: Answer) -> None:
    if answer.reasoning:
        with st.expander("Reasoning, which is not the answer", type="compact"):
            st.text(answer.reasoning)
    if answer.text.strip():
        st.text(answer.text + (" ▍" if answer.pending else ""))
    elif answer.pending:
        st.caption("Reasoning…" if answer.reasoning else "Waiting for the first word…")
    elif not answer.error:
        st.caption(no_answer(answer.reasoning))

    if answer.error:
        show_error(answer.error)
    elif why := ending(answer.finish_reason):
        st.badge(literal(why), icon=":material/content_cut:", color="orange")


def no_answer(reasoning: str) -> str:
    return "It gave no answer: it ended while still reasoning." if reasoning else "It gave no answer."


def apply_continuation() -> None:
    """Move a chosen answer into the earlier turns. This has to happen before the form is drawn."""
    if chosen := st.session_state.pop("compare.continue", None):
        messages, answer = chosen
        _set_turns([*messages, Message(role="assistant", content=answer)])
        st.session_state["compare.prompt"] = ""


def _summary(result: Comparison) -> str:
    if result.live:
        return "Answers are arriving"
    total = len(result.answers)
    complete = sum(answer.finish_reason == "stop" for answer in result.answers)
    failed = sum(answer.finish_reason == "error" for answer in result.answers)
    if complete == total:
        return "Both models answered in full" if total == 2 else f"All {total} models answered in full"
    parts = {"complete": complete, "cut short": total - complete - failed, "failed": failed}
    return f"{total} answers: " + ", ".join(f"{number} {what}" for what, number in parts.items() if number)


def _describe_settings(settings: Contestant, answer: Answer, engine: str) -> str:
    parts = [engine, f"temperature {settings.temperature:g}", f"limit {settings.max_tokens:,}"]
    if settings.top_p != 1:
        parts.append(f"top-p {settings.top_p:g}")
    if answer.seed is not None:
        parts.append(f"seed {answer.seed}")
    if settings.system.strip():
        parts.append(f"system prompt “{shortened(settings.system)}”")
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
