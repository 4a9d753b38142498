import streamlit as st

from steerboard.kinds.evaluate.request import TRIED_ROWS
from steerboard.ui import frame, runs
from steerboard.ui.kinds import evaluate, evaluate_form
from steerboard.ui.text import errors_shown
from steerboard.ui.widgets import flex_row

frame.heading("Evaluate", "Send many prompts to several models, check the answers, and find where they differ.")
runs.open_link("evaluate", evaluate_form.fill_form, evaluate_form.EXAMPLE)

with st.container(border=True):
    files = evaluate_form.source()
    with st.container():
        contestants = evaluate_form.contestants()
    with st.expander("Checks", icon=":material/rule:"):
        checks = evaluate_form.checks()
    with flex_row():
        tried = bool(contestants) and st.button(f"Try {TRIED_ROWS} rows", type="primary", icon=":material/play_arrow:")
        asked = st.button("Run all" if contestants else "Import", type="secondary" if contestants else "primary")
        evaluate_form.offer_example()

with st.container(), errors_shown():
    if tried or asked:
        size = {"sample": TRIED_ROWS} if tried else {"reuse": evaluate_form.last_try()}
        runs.start("evaluate", {"contestants": contestants} | checks | size | evaluate_form.data_in(files))

empty = f"Press **Try {TRIED_ROWS} rows** to see some answers, and what all of them would take in time and cost."
runs.show_result("evaluate", evaluate.show_evaluation, empty)
