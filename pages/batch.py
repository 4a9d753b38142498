from functools import partial

import streamlit as st

from steerboard.kinds.detect import example
from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.kinds import detect, detect_form
from steerboard.ui.text import errors_shown

frame.heading("Detect in a batch", "Score many documents, sort them, and read the few that need a closer look.")
runs.open_link("batch", partial(detect_form.fill_settings, "batch"), example_of("detect"))

with st.container(border=True):
    files = detect_form.ask_for_files("batch", detect_form.BATCH)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = detect_form.settings("batch")
        asked = st.button("Score the batch", type="primary", icon=":material/play_arrow:")
        tried = st.button("Try an example", help="Passages from Python's manual, and model-written ones.")

with st.container(), errors_shown():
    if asked or tried:
        runs.start("batch", {"documents": detect_form.documents_in(files) if asked else example.batch(), **settings})

runs.show_result(
    "batch", detect.show_detection, "Add your documents, or press **Try an example**. They stay on this server."
)
