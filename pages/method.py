from functools import partial

import streamlit as st

from steerboard.methods import registry
from steerboard.ui import frame, runs, uploads
from steerboard.ui.methods import form
from steerboard.ui.methods.result import show_method_result
from steerboard.ui.text import errors_shown
from steerboard.ui.widgets import flex_row

method = registry.find(st.session_state["page"])  # Every method's page is this script, under the method's own address.

st.page_link("pages/methods.py", label="All methods", icon=":material/arrow_back:")
frame.heading(method.title, method.question)
runs.open_link(method.name, partial(form.fill_form, method), {})

with st.container(border=True):
    own, preset = form.source_and_preset(method)
    leading = form.leading(method)
    with st.container():
        inputs = {wanted.name: uploads.ask_for(method.name, wanted) for wanted in method.inputs} if own else {}
    with st.expander("Settings", icon=":material/settings:"):
        settings = leading | form.settings(method, own)
    with st.expander("Sweep a setting, or try several seeds", icon=":material/stacked_line_chart:"):
        trials = form.sweep(method, own)
    with flex_row():
        asked = st.button("Run", type="primary", icon=":material/play_arrow:")
        form.show_example(method)

with st.container(), errors_shown():
    if asked:
        form.check(own, inputs, trials)
        runs.start(method.name, {"preset": preset, "settings": settings, "inputs": inputs, **trials})

runs.show_result(method.name, show_method_result, "Press **Run** to try the example, or choose **My files**.")

paper = f"[{method.paper.title}]({method.paper.url}) ({method.paper.credit})"
st.caption(f"{'**A reconstruction** of' if method.reconstruction else 'After'} {paper}. {method.departures}")
