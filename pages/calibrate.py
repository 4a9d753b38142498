from functools import partial

import streamlit as st

from steerboard.kinds.detect.example import human_texts
from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.kinds import calibrate, detect_form
from steerboard.ui.text import errors_shown

frame.heading(
    "Calibrate the detector", "See how often it wrongly flags your own kind of writing, and correct it for that kind."
)
runs.open_link("calibrate", partial(detect_form.fill_settings, "calibrate"), example_of("detect"))

with st.container(border=True):
    files = detect_form.ask_for_files("calibrate", detect_form.HUMAN)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = detect_form.settings("calibrate", calibrated=False)
        asked = st.button("Measure false alarms", type="primary", icon=":material/play_arrow:")
        tried = st.button("Try an example", help="Passages from Python's manual.")

with st.container(), errors_shown():
    if asked or tried:
        documents = detect_form.documents_in(files) if asked else human_texts()
        runs.start("calibrate", {"documents": documents, "calibrating": True, **settings})

runs.show_result("calibrate", calibrate.show_false_alarms, "Add texts that people wrote, or press **Try an example**.")
calibrate.show_saved()
