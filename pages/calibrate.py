from functools import partial

import streamlit as st

from steerboard.kinds.detect.example import human_texts
from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.detect import calibration, forms
from steerboard.ui.text import errors_shown

frame.heading(
    "Calibrate the detector", "See how often it wrongly flags your own kind of writing, and correct it for that kind."
)
runs.open_link("calibrate", partial(forms.fill_settings, "calibrate"), example_of("detect"))

with st.container(border=True):
    files = forms.ask_for_files("calibrate", forms.HUMAN)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = forms.settings("calibrate", calibrated=False)
        asked = st.button("Measure false alarms", type="primary", icon=":material/play_arrow:")
        tried = st.button("Try an example", help="Passages from Python's manual.")

with st.container(), errors_shown():
    if asked or tried:
        documents = forms.documents_in(files) if asked else human_texts()
        runs.start("calibrate", {"documents": documents, "calibrating": True, **settings})

runs.show_result(
    "calibrate", calibration.show_false_alarms, "Add texts that people wrote, or press **Try an example**."
)
calibration.show_saved()
