"""The Detect page's form and result."""

from html import escape

import pandas as pd
import streamlit as st

from steerboard.detect.detector import FALSE_ALARM_RATE
from steerboard.detect.job import DetectRequest, Finding
from steerboard.measures.charts import share_with_interval
from steerboard.service import wording
from steerboard.service.results import Detection
from steerboard.ui.text import literal


def fill_form(request: DetectRequest) -> None:
    st.session_state["detect.text"] = request.documents[0].text


def show_detection(result: Detection) -> None:
    findings, place = result.documents, 0
    if len(findings) > 1:
        _show_table(findings)
        place = st.selectbox(
            "Document to read", range(len(findings)), format_func=lambda n: f"{n + 1}. {findings[n].id}"
        )
    finding, text = findings[place], result.request.documents[place].text

    if finding.pending:
        st.progress(finding.progress, "Reading the text…")
    elif finding.verdict is None or finding.share is None or finding.interval is None:
        st.subheader("Not scored", anchor=False)
        st.warning(literal(str(finding.reason)), icon=":material/help:")
    else:
        st.subheader(wording.VERDICTS[finding.verdict], anchor=False)
        for warning in finding.warnings:
            st.warning(warning, icon=":material/warning:")
        figures, marked = st.columns([2, 3], border=True)
        with figures:
            _show_share(finding, finding.share, finding.interval)
        with marked:
            st.html(highlighted(text, finding))
        _show_sentences(text, finding)


def highlighted(text: str, finding: Finding) -> str:
    parts, written = [], 0
    for sentence in finding.sentences:
        if sentence.flagged:
            words = escape(text[sentence.start : sentence.end])
            parts += [
                escape(text[written : sentence.start]),
                f'<mark title="Score {sentence.score:.2f}">{words}</mark>',
            ]
            written = sentence.end
    return f'<div class="scored-text">{"".join(parts)}{escape(text[written:])}</div>'


def _show_share(finding: Finding, share: float, interval: tuple[float, float]) -> None:
    st.metric("Estimated LLM-written share", f"{share:.0%}")
    st.markdown(f"95% interval: **{interval[0]:.0%} to {interval[1]:.0%}** of the characters")
    st.altair_chart(share_with_interval(share, interval, "Share of the characters"), alt=wording.share(finding))
    flagged = sum(sentence.flagged for sentence in finding.sentences)
    if flagged:
        st.caption(
            f"{flagged:,} of {wording.count(len(finding.sentences), 'sentence')} flagged, and underlined here. "
            "The share allows for the detector's mistakes, so it can differ from the part underlined."
        )
    else:
        st.caption(
            f"No sentence is flagged. Flags need evidence that only {FALSE_ALARM_RATE:.0%} of the human texts in the "
            "calibration reached; the share also counts weaker signs."
        )
    st.caption(
        "**This is evidence for a review, never proof.** The detector was fitted on English essays, news, fiction, "
        "reviews and medical answers. On other text it may err more than the interval says: "
        "formal academic writing by people often gets too high a share."
    )


def _show_sentences(text: str, finding: Finding) -> None:
    rows = [
        {"Sentence": text[sentence.start : sentence.end], "Score": sentence.score, "Flagged": sentence.flagged}
        for sentence in finding.sentences
    ]
    score = st.column_config.ProgressColumn(min_value=0, max_value=1, format="%.2f", help="Higher is more LLM-like.")
    with st.expander(f"Each sentence's score ({finding.words:,} words read)", icon=":material/table_rows:"):
        st.dataframe(pd.DataFrame(rows), hide_index=True, column_config={"Score": score}, alt="Each sentence's score")


def _show_table(findings: list[Finding]) -> None:
    scored = sum(finding.status == "scored" for finding in findings)
    st.subheader(f"{scored:,} of {len(findings):,} documents scored", anchor=False)
    rows = [
        {
            "Document": finding.id,
            "Verdict": wording.VERDICTS.get(str(finding.verdict), "Waiting" if finding.pending else "Not scored"),
            "Share": None if finding.share is None else 100 * finding.share,
            "95% interval": "{:.0%} to {:.0%}".format(*finding.interval) if finding.interval else None,
            "Note": finding.reason or " ".join(finding.warnings),
        }
        for finding in findings
    ]
    formats = {"Share": st.column_config.NumberColumn(format="%.0f%%")}
    st.dataframe(
        pd.DataFrame(rows), hide_index=True, column_config=formats, placeholder="–", alt="Each document's result"
    )
