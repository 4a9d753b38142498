import streamlit as st

from steerboard.ui import frame, runs
from steerboard.ui.contest import review_form
from steerboard.ui.contest.review import show_review
from steerboard.ui.text import errors_shown

frame.heading("Peer review", "Let models judge one another's answers, and see which judges deserve trust.")
runs.open_link("review", review_form.fill, {})
review_form.take_up_evaluation()

with st.container(border=True):
    source = review_form.source()
    judging = review_form.judging()
    asked = st.button("Review", type="primary", icon=":material/play_arrow:")

with st.container(), errors_shown():
    if asked:
        runs.start("review", judging | review_form.data_in(source))

runs.show_result("review", show_review, "Press **Review**. Each judge sees every pair twice, once in each order.")
