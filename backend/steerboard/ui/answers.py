"""One model's answer, in a column."""

import streamlit as st

from steerboard.kinds.answers import Answer, ending
from steerboard.ui.text import literal, show_error


def show_answer(answer: Answer) -> None:
    if answer.reasoning:
        with st.expander("Reasoning, which is not the answer", type="compact"):
            st.text(answer.reasoning)
    if answer.text.strip():
        st.text(answer.text + (" ▍" if answer.pending else ""))
    elif answer.pending:
        st.caption("Reasoning…" if answer.reasoning else "Waiting for the first word…")
    elif not answer.error:
        st.caption("It gave no answer: it ended while still reasoning." if answer.reasoning else "It gave no answer.")

    if answer.error:
        show_error(answer.error)
    elif why := ending(answer.finish_reason):
        st.badge(literal(why), icon=":material/content_cut:", color="orange")
