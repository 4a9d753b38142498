import streamlit as st

from steerboard.ui import frame, runs
from steerboard.ui.contest import rank_form
from steerboard.ui.contest.leaderboard import show_leaderboard
from steerboard.ui.text import errors_shown

frame.heading("Leaderboard", "Turn votes on pairs of answers into a ranking, and see how sure it is.")
runs.open_link("rank", rank_form.fill, {})

with st.container(border=True):
    votes = rank_form.votes()
    asked = st.button("Rank", type="primary", icon=":material/play_arrow:")

with st.container(), errors_shown():
    if asked:
        runs.start("rank", rank_form.complete(votes))

runs.show_result("rank", show_leaderboard, "Press **Rank** to try the example, or bring votes of your own.")
