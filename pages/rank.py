import streamlit as st

from steerboard.ui import frame, runs
from steerboard.ui.kinds import rank
from steerboard.ui.text import errors_shown

frame.heading("Leaderboard", "Turn votes on pairs of answers into a ranking, and see how sure it is.")
runs.open_link("rank", rank.fill_form, {})

with st.container(border=True):
    votes = rank.votes()
    asked = st.button("Rank", type="primary", icon=":material/play_arrow:")

with st.container(), errors_shown():
    if asked:
        runs.start("rank", rank.complete(votes))

runs.show_result("rank", rank.show_leaderboard, "Press **Rank** to try the example, or bring votes of your own.")
