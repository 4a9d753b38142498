from functools import partial

import streamlit as st

from steerboard.kinds.detect.example import ESSAY
from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.kinds import detect, detect_form

frame.heading("Detect LLM-written text", "Estimate how much of a text a language model wrote, and which sentences.")
runs.open_link("detect", detect_form.fill_text, example_of("detect"))

with st.container(border=True):
    document = detect_form.one_document()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = detect_form.settings("detect")
        asked = st.button("Detect", type="primary", icon=":material/play_arrow:")
    if document["text"] == ESSAY:
        st.caption("In this example, a person wrote the first paragraph for Python's library, and a model the second.")
    else:
        st.caption("Edit the text and press Detect to score it again. It stays on this server.")

with st.container():
    if asked:
        runs.start("detect", {"documents": [document], **settings})

view = partial(detect.show_beside_form, text=document["text"], settings=settings)
runs.show_result("detect", view, "Press **Detect** to try the example, or paste your own text.")
