"""One document's result: the verdict, the two numbers, the marked text, and each sentence's evidence."""

import pandas as pd
import streamlit as st

from steerboard.detect.findings import Examined
from steerboard.measures.charts import share_distribution, share_with_interval
from steerboard.service.detection import rows, words
from steerboard.service.results import Detection
from steerboard.ui.text import literal

LONG_TEXT = 2_500  # Characters. A longer one scrolls in its box.


def show_document(result: Detection, document: Examined) -> None:
    if document.pending:
        st.progress(document.progress, "Reading the text…" if document.progress or result.total == 1 else "Waiting…")
        return
    st.subheader(words.verdict(document), anchor=False)
    for warning in [*filter(None, [document.reason]), *document.warnings]:
        st.warning(literal(warning), icon=":material/warning:")
    for other in document.others:
        st.info(literal(words.outside(other)), icon=":material/input:")
    if document.share is None or document.interval is None:
        return

    figures, marked = st.columns([2, 3], border=True)
    with figures:
        _show_figures(document, document.share, document.interval)
    with marked:
        st.caption(words.flags(document, result.request) + " Flagged sentences are underlined." * document.flagged)
        with st.container(height=440 if len(document.text) > LONG_TEXT else "content", border=False):
            st.html(rows.highlighted(document))
    title = f"Each sentence's evidence ({document.words:,} words read)"
    with st.expander(title, icon=":material/table_rows:", on_change="rerun", key="evidence") as evidence:
        if evidence.open:
            _show_sentences(document)


def show_basis(result: Detection) -> None:
    st.caption(f"**{words.NEVER_PROOF}** {literal(words.basis(result))}")


def _show_figures(document: Examined, share: float, interval: tuple[float, float]) -> None:
    with st.container(horizontal=True):
        with st.container(gap=None):
            st.metric("Share of the text", f"{share:.0%}", help="The part of its characters that an LLM wrote.")
            st.caption(f"95% interval: {interval[0]:.0%} to {interval[1]:.0%}")
        if document.chance is not None:
            with st.container(gap=None):
                hint = "That an LLM wrote any of it, if half of all texts hold some. Where fewer do, it is lower."
                st.metric("Chance of any", words.chance(document.chance), help=hint)
                st.caption("LLM text, from even odds")
    title = "LLM-written share of the characters"
    if document.distribution:
        st.altair_chart(share_distribution(document.distribution, share, interval, title), alt=words.share(document))
        st.caption("How likely each share is. The line is the estimate, and the band its 95% interval.")
    else:  # Results from before store format 3 have none.
        st.altair_chart(share_with_interval(share, interval, title), alt=words.share(document))


def _show_sentences(document: Examined) -> None:
    table = pd.DataFrame(
        {
            "No.": number,
            "Sentence": document.text[sentence.start : sentence.end],
            "Read alone": words.leaning(sentence.evidence),
            "Score": sentence.score,
            "Flagged": sentence.flagged,
        }
        | {other.tool: rows.is_marked(sentence, other) for other in document.others}
        for number, sentence in enumerate(document.sentences, start=1)
    )
    columns = {
        "No.": st.column_config.NumberColumn(width=50),
        "Sentence": st.column_config.TextColumn(width="large"),
        "Read alone": st.column_config.TextColumn(help="What its own wording suggests."),
        "Score": st.column_config.ProgressColumn(
            min_value=0, max_value=1, format="%.2f", help="The chance that an LLM wrote it, given the whole text."
        ),
    }
    st.dataframe(
        table, hide_index=True, column_config=columns, row_height=68, placeholder="–", alt="Each sentence's evidence"
    )
