import streamlit as st

from steerboard.service.examples import ESSAY, EXAMPLES
from steerboard.ui import frame, runs
from steerboard.ui.detect import batch, forms

frame.heading("Detect LLM-written text", "Estimate how much of a text a language model wrote, and which sentences.")
runs.open_link("detect", forms.fill_text, EXAMPLES["detect"])

with st.container(border=True):
    document = forms.one_document()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        settings = forms.settings("detect")
        asked = st.button("Detect", type="primary", icon=":material/play_arrow:")
    if document["text"] == ESSAY:
        st.caption("A model wrote all of this example, imitating a student in the first half. A disguise can pass.")
    else:
        st.caption("Edit the text and press Detect to score it again. It stays on this server.")

with st.container():
    if asked:
        runs.start("detect", {"documents": [document], **settings})

runs.show_result("detect", batch.show_detection, "Press **Detect** to try the example, or paste your own text.")
