"""A detection run of any size: a sortable table, and any one document from it."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.detect.findings import Examined
from steerboard.service import exports
from steerboard.service.detection import words
from steerboard.service.results import Detection
from steerboard.ui.detect.document import show_basis, show_document

DOWNLOADS: dict[exports.Format, str] = {"html": "Highlighted report", "csv": "Documents", "sentences": "Sentences"}


def show_detection(result: Detection) -> None:
    if result.total == 1:
        show_document(result, result.documents[0])
    else:
        st.subheader(words.summary(result).rstrip("."), anchor=False)
        if lines := words.known_authors(result):
            st.markdown("  \n".join(lines))
        if result.metrics["flagged"] and (expected := result.request.false_alarm_rate * _scored(result)) >= 0.5:
            st.markdown(f"If people wrote them all, about {expected + 0.01:.0f} would still be flagged.")
        show_documents(result)
    if _scored(result):
        show_basis(result)


def show_documents(result: Detection) -> None:
    documents, state = result.documents, st.session_state
    # The finished run has a menu of its own, or a value still on its way from the live one would count as a choice.
    chosen, menu, table = (f"{result.run}.{name}" for name in ("chosen", f"menu.{result.live}", "table"))
    # Rows stay put while results arrive. Then the strongest evidence comes first.
    order = list(range(result.total))
    if not result.live:
        order.sort(key=lambda place: _strength(documents[place]), reverse=True)

    def open_row() -> None:
        for row, _ in state[table].selection.cells:
            state[chosen] = order[row]

    percent = partial(st.column_config.NumberColumn, format="%.0f%%")
    columns = {
        "Share": st.column_config.ProgressColumn(
            min_value=0, max_value=100, format="%.0f%%", help="Of the characters."
        ),
        "Chance of any": percent(help="That an LLM wrote any of it, from even odds. It is shown as 1% to 99%."),
        "GPTZero": percent(help="The share of the text that GPTZero highlighted."),
        "Pangram": percent(help="The share that Pangram calls AI-written."),
    }
    frame = pd.DataFrame([_row(documents[place]) for place in order])
    frame = frame.dropna(axis="columns", how="all") if not result.live else frame
    st.dataframe(
        frame[sorted(frame.columns, key=lambda name: name == "Note")],
        hide_index=True,
        column_config=columns,
        placeholder="–",
        key=table,
        on_select=open_row,
        selection_mode="single-cell",
        alt="Each document's result",
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption("Click a heading to sort, or a row to read it.")
        for form, label in DOWNLOADS.items():
            content, name = partial(exports.export, [result.run], form), exports.file_name([result.run], form)
            kind = exports.KINDS[form].media_type
            st.download_button(label, content, name, kind, icon=":material/download:", on_click="ignore")

    state[menu] = state.get(chosen, order[0])
    place = st.selectbox(
        "Document to read",
        order,
        format_func=lambda place: f"{place + 1}. {documents[place].id}",
        key=menu,
        on_change=lambda: state.update({chosen: state[menu]}),
    )
    show_document(result, documents[place])


def _row(document: Examined) -> dict[str, Any]:
    return {
        "Document": document.id,
        "Verdict": words.verdict(document, words.BRIEF_VERDICTS),
        "Share": None if document.share is None else 100 * document.share,
        "95% interval": "{:.0%} to {:.0%}".format(*document.interval) if document.interval else None,
        "Chance of any": None if document.chance is None else min(99, max(1, 100 * document.chance)),
        "Words": document.words or None,
        "Known author": document.known,
        **{other.tool: None if other.share is None else 100 * other.share for other in document.others},
        "Note": " ".join(filter(None, [document.reason, *document.warnings])) or None,
    }


def _scored(result: Detection) -> int:
    return sum(document.status == "scored" for document in result.documents)


def _strength(document: Examined) -> tuple[float, ...]:
    return document.flagged, document.status == "scored", document.share or 0, document.chance or 0
