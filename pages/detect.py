import streamlit as st

from steerboard.ui import detect, frame, runs
from steerboard.ui.examples import ESSAY, EXAMPLES

frame.heading("Detect LLM-written text", "Estimate how much of a text a language model wrote, and which sentences.")
runs.open_link("detect", detect.fill_form, EXAMPLES["detect"])

with st.container(border=True):
    text = st.text_area("Text", height=150, placeholder="English, 25 words or more", key="detect.text", **runs.KEPT)
    with st.container(horizontal=True, vertical_alignment="center"):
        asked = st.button("Detect", type="primary", icon=":material/play_arrow:")
        if text == ESSAY:
            st.caption("A model wrote all of this example, imitating a student in the first half. A disguise can pass.")
        else:
            st.caption("The text is scored and stored on this server, and sent nowhere else.")

with st.container():
    if asked:
        runs.start("detect", {"documents": [{"id": "Pasted text", "text": text}]})

runs.show_result("detect", detect.show_detection, "Press **Detect** to try the example, or paste your own text.")
