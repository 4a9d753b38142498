"""A detection run of any size: a sortable table, and any one document from it."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core import formatting
from steerboard.kinds.detect import summary
from steerboard.kinds.detect.findings import Examined
from steerboard.kinds.detect.result import Detection
from steerboard.runs import exports
from steerboard.ui.detect.document import show_basis, show_document
from steerboard.ui.downloads import download_button
from steerboard.ui.text import literal

MOST_REASONS = 20
DOWNLOADS = {"html": "Highlighted report", "csv": "Documents", "sentences": "Sentences"}


def show_detection(result: Detection) -> None:
    if result.total == 1:
        show_document(result, result.documents[0])
    else:
        st.subheader(summary.headline(result).rstrip("."), anchor=False)
        if lines := summary.known_authors(result):
            st.markdown("  \n".join(lines))
        if result.metrics["flagged"] and (expected := result.request.false_alarm_rate * _scored(result)) >= 0.5:
            st.markdown(f"If people wrote them all, about {expected + 0.01:.0f} would still be flagged.")
        show_documents(result)
    if _scored(result):
        show_basis(result)


def show_beside_form(result: Detection, *, text: str, settings: dict[str, Any]) -> None:
    """One text's result, under the form that may have changed since."""
    if text.split() != result.documents[0].text.split():
        changed = "The text has"
    else:
        changed = "The settings have" if settings != result.parameters() else ""
    if changed:
        st.warning(
            f"**Out of date.** {changed} changed since this result. Press **Detect** to score it again.",
            icon=":material/history:",
        )
    with st.container(key="outdated" if changed else None):
        show_detection(result)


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
        "Verdict": st.column_config.TextColumn(width=230),  # It would keep the width of "Waiting".
        "Share": st.column_config.ProgressColumn(
            min_value=0,
            max_value=100,
            format="%.0f%%",
            help="Of the characters. It is blank where it is too uncertain.",
        ),
        "Note": st.column_config.TextColumn(width="medium"),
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
            file = exports.formats_for([result.kind])[form]
            content, name = partial(exports.export, [result.run], form), exports.file_name([result.run], file)
            download_button(label, [result.run], content, name, mime=file.media_type, icon=":material/download:")

    _show_unscored(documents)

    state[menu] = state.get(chosen, order[0])
    place = st.selectbox(
        "Document to read",
        order,
        format_func=lambda place: f"{place + 1}. {documents[place].id}",
        key=menu,
        on_change=lambda: state.update({chosen: state[menu]}),
    )
    show_document(result, documents[place])


def _show_unscored(documents: list[Examined]) -> None:
    """A table's cell would cut a reason short."""
    if unscored := [document for document in documents if document.reason and document.done]:
        lines = [f"- **{literal(each.id)}**: {literal(str(each.reason))}" for each in unscored[:MOST_REASONS]]
        if len(unscored) > MOST_REASONS:
            lines.append(f"- {len(unscored) - MOST_REASONS:,} more, whose reasons are in the table and its download.")
        st.warning("\n".join([f"{formatting.count(len(unscored), 'document')} could not be scored.\n", *lines]))


def _row(document: Examined) -> dict[str, Any]:
    return {
        "Document": document.id,
        "Verdict": summary.verdict(document, summary.BRIEF_VERDICTS),
        "Share": None if document.clear_share is None else int(summary.percent(document.clear_share).rstrip("%")),
        "95% interval": summary.interval(document),
        "Words": document.words or None,
        "Known author": document.known,
        **{other.tool: None if other.share is None else 100 * other.share for other in document.others},
        "Note": " ".join(filter(None, [document.reason, *document.warnings])) or None,
    }


def _scored(result: Detection) -> int:
    return sum(document.status == "scored" for document in result.documents)


def _strength(document: Examined) -> tuple[float, ...]:
    unsure = document.verdict == "cannot tell"
    return document.flagged, unsure, document.status == "scored", document.clear_share or 0, document.chance or 0
