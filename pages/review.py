import streamlit as st

from steerboard.ui import frame, runs
from steerboard.ui.kinds import review
from steerboard.ui.text import errors_shown

frame.heading("Peer review", "Let models judge one another's answers, and see which judges deserve trust.")
runs.open_link("review", review.fill_form, {})
review.open_evaluation()

with st.container(border=True):
    source = review.source()
    judging = review.judging()
    asked = st.button("Review", type="primary", icon=":material/play_arrow:")

with st.container(), errors_shown():
    if asked:
        runs.start("review", judging | review.data_in(source))

runs.show_result(
    "review", review.show_review, "Press **Review**. Each judge sees every pair twice, once in each order."
)
