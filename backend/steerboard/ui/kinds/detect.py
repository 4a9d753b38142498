"""A detection's result: a sortable table of its documents, and one document's verdict, share and marked text."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from steerboard.core import formatting
from steerboard.kinds.detect import summary
from steerboard.kinds.detect.request import Examined
from steerboard.kinds.detect.result import Detection
from steerboard.measures.charts import share_with_interval
from steerboard.runs import exports
from steerboard.ui.downloads import export_button
from steerboard.ui.text import literal, show_warnings
from steerboard.ui.widgets import flex_row

MOST_REASONS = 20
DOWNLOADS = {"html": "Highlighted report", "csv": "Documents", "sentences": "Sentences"}
LONG_TEXT = 2_500  # A text with more characters than this scrolls in its box.


def show_detection(result: Detection) -> None:
    if result.total == 1:
        _show_document(result, result.documents[0])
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
    """Draw one text's result, with a warning if the form above it has changed since."""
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
    # The menu gets a new key when the run ends, or a late value from the live menu would count as a choice.
    chosen, menu, table = (f"{result.run}.{name}" for name in ("chosen", f"menu.{result.live}", "table"))
    # Rows stay put while results arrive. Then the strongest evidence comes first.
    order = list(range(result.total))
    if not result.live:
        order.sort(key=lambda place: _evidence_order(documents[place]), reverse=True)

    def open_row() -> None:
        for row, _ in state[table].selection.cells:
            state[chosen] = order[row]

    percent = partial(st.column_config.NumberColumn, format="%.0f%%")
    columns = {
        "Verdict": st.column_config.TextColumn(width=230),  # Otherwise it keeps the width of "Waiting".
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
    with flex_row():
        st.caption("Click a heading to sort, or a row to read it.")
        for form, label in DOWNLOADS.items():
            file = exports.formats_for([result.kind])[form]
            export_button(label, [result.run], form, file, icon=":material/download:")

    _show_unscored(documents)

    shown = state[menu] = state.get(chosen, order[0])

    def open_option() -> None:
        # A refresh that was under way when the run ended reports the live menu's own value as a change.
        if state[menu] != shown:
            state[chosen] = state[menu]

    place = st.selectbox(
        "Document to read",
        order,
        format_func=lambda place: f"{place + 1}. {documents[place].id}",
        key=menu,
        on_change=open_option,
    )
    _show_document(result, documents[place])


def _show_unscored(documents: list[Examined]) -> None:
    """The reasons are listed outside the table, whose cells would cut them short."""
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


def _evidence_order(document: Examined) -> tuple[float, ...]:
    unsure = document.verdict == "cannot tell"
    return document.flagged, unsure, document.status == "scored", document.clear_share or 0, document.chance or 0


def _show_document(result: Detection, document: Examined) -> None:
    if document.pending:
        step = "Reading the text…" if document.progress or result.total == 1 else "Waiting…"
        st.progress(document.progress, document.reason or step)
        return
    with st.container(gap=None):
        st.subheader(summary.verdict(document), anchor=False)
        st.caption(literal(document.id) + (f" · {formatting.count(document.words, 'word')}" if document.words else ""))
    if note := summary.ROLE_NOTES.get(str(document.role)):
        st.markdown(note)
    show_warnings(document.reason, *document.warnings)
    for other in document.others:
        st.info(literal(summary.outside(other)), icon=":material/input:")
    if document.interval is None:
        return

    figures, marked = st.columns([1, 2], border=True)
    with figures:
        _show_share(document, document.interval)
    with marked:
        legend = ["Flagged sentences are underlined." if document.flagged else None, summary.left_out(document)]
        st.caption(" ".join(filter(None, [summary.flags(document, result.request), *legend])))
        with st.container(height=440 if len(document.text) > LONG_TEXT else "content", border=False):
            st.html(summary.highlighted(document))
    title = "Each sentence's evidence"
    with st.expander(title, icon=":material/table_rows:", on_change="rerun", key="evidence") as evidence:
        if evidence.open:
            _show_sentences(document)


def show_basis(result: Detection) -> None:
    st.caption(f"**{summary.NEVER_PROOF}** {literal(summary.basis(result))}")


def _show_share(document: Examined, interval: tuple[float, float]) -> None:
    title, share = f"{summary.role(document).capitalize()} by an LLM", document.clear_share
    if share is None:
        st.markdown(f"{summary.share(document)}.")
    else:
        with st.container(gap=None):
            st.metric(title, summary.percent(share), help="As a share of the characters that were read.")
            st.caption(f"95% interval: {summary.interval(document)}")
    st.altair_chart(share_with_interval(share, interval, "Share of the text"), alt=summary.share(document))


def _show_sentences(document: Examined) -> None:
    table = pd.DataFrame(
        {
            "No.": number,
            "Sentence": document.text[sentence.start : sentence.end],
            "Wording": summary.leaning(sentence.evidence),
            "Score": sentence.score,
            "Flagged": sentence.flagged,
        }
        | {other.tool: summary.is_marked(sentence, other) for other in document.others}
        for number, sentence in enumerate(document.sentences, start=1)
    )
    columns = {
        "No.": st.column_config.NumberColumn(width=50),
        "Sentence": st.column_config.TextColumn(width="large"),
        "Wording": st.column_config.TextColumn(help="What its wording suggests."),
        "Score": st.column_config.ProgressColumn(
            min_value=0, max_value=1, format="%.2f", help="The chance that an LLM wrote it, given the whole text."
        ),
    }
    st.dataframe(
        table, hide_index=True, column_config=columns, row_height=68, placeholder="–", alt="Each sentence's evidence"
    )
