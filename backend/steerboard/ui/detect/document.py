"""One document's result: the verdict, the share, the marked text, and each sentence's evidence."""

import pandas as pd
import streamlit as st

from steerboard.core import formatting
from steerboard.kinds.detect import rows, summary
from steerboard.kinds.detect.findings import Examined
from steerboard.kinds.detect.result import Detection
from steerboard.measures.charts import share_with_interval
from steerboard.ui.text import literal

LONG_TEXT = 2_500  # Characters. A longer one scrolls in its box.


def show_document(result: Detection, document: Examined) -> None:
    if document.pending:
        step = "Reading the text…" if document.progress or result.total == 1 else "Waiting…"
        st.progress(document.progress, document.reason or step)
        return
    with st.container(gap=None):
        st.subheader(summary.verdict(document), anchor=False)
        st.caption(literal(document.id) + (f" · {formatting.count(document.words, 'word')}" if document.words else ""))
    if note := summary.ROLE_NOTES.get(str(document.role)):
        st.markdown(note)
    for warning in [*filter(None, [document.reason]), *document.warnings]:
        st.warning(literal(warning), icon=":material/warning:")
    for other in document.others:
        st.info(literal(summary.outside(other)), icon=":material/input:")
    if document.interval is None:
        return

    figures, marked = st.columns([1, 2], border=True)
    with figures:
        _show_share(document, document.interval)
    with marked:
        key = ["Flagged sentences are underlined." if document.flagged else None, summary.left_out(document)]
        st.caption(" ".join(filter(None, [summary.flags(document, result.request), *key])))
        with st.container(height=440 if len(document.text) > LONG_TEXT else "content", border=False):
            st.html(rows.highlighted(document))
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
        | {other.tool: rows.is_marked(sentence, other) for other in document.others}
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
