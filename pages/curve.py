import streamlit as st

from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.kinds import curve, curve_form
from steerboard.ui.text import errors_shown
from steerboard.ui.widgets import flex_row

frame.heading("Safety curve", "See how much harm each position of the dial stops, and how much else it turns away.")
runs.open_link("curve", curve_form.fill_form, example_of("curve"))

with st.container(border=True):
    choices = curve_form.choices()
    with st.container():
        files = curve_form.files()
    with st.expander("Settings", icon=":material/settings:"):
        settings = curve_form.settings()
    with flex_row():
        asked = st.button("Measure", type="primary", icon=":material/play_arrow:")
        curve_form.offer_example()

with st.container(), errors_shown():
    if asked:
        runs.start("curve", choices | settings | curve_form.prompts_in(files))

runs.show_result(
    "curve", curve.show_curve, "Press **Measure** to sweep the dial over the built-in prompts, or add your own."
)
