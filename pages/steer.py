import streamlit as st

from steerboard.kinds.registry import example_of
from steerboard.models import catalogue
from steerboard.safety.calibration import MAX_STRENGTH
from steerboard.safety.lookup import calibration_for, has_calibration
from steerboard.ui import frame, runs
from steerboard.ui.kinds import steer
from steerboard.ui.kinds.compare import sampling_inputs
from steerboard.ui.text import errors_shown
from steerboard.ui.widgets import flex_row, kept, with_current

frame.heading("Safety dial", "Make a model more cautious without retraining it, and see what changes.")
runs.open_link("steer", steer.fill_form, example_of("steer"))
calibration = None

with st.container(border=True):
    prompt = st.text_area("Prompt", height=68, **kept("steer.prompt"))
    left, right = st.columns([1, 2], gap="medium")
    steerable = [model.name for model in catalogue.all_models() if has_calibration(model)]
    name = left.selectbox(
        "Model",
        with_current(steerable, "steer.model"),
        help="Only models with a safety calibration can be steered, on the embedded engine or vLLM.",
        on_change=steer.take_saved_strength,
        **kept("steer.model"),
    )
    strength = right.slider(
        "Strength: 0 is off, 1 is recommended", 0.0, MAX_STRENGTH, step=0.25, **kept("steer.strength")
    )
    with errors_shown():
        calibration = calibration_for(catalogue.resolve(name))
        steer.show_expectation(calibration, strength)

    with flex_row():
        asked = st.button("Steer", type="primary", icon=":material/play_arrow:")
        with st.popover("Settings", icon=":material/settings:"):
            sampling = sampling_inputs("steer")
        st.page_link("pages/curve.py", label="Measure every position", icon=":material/ssid_chart:")
        st.page_link(runs.page_of("antidote"), label="Give another model a dial", icon=":material/science:")

with st.container():
    if asked:
        runs.start("steer", {"prompts": [prompt], "model": name, "strengths": [0, strength], "sampling": sampling})

runs.show_result("steer", steer.show_steering, "Press **Steer** to try the example, or write your own prompt.")

if calibration:
    about = st.expander(
        "How the dial works, and what was measured", icon=":material/monitoring:", on_change="rerun", key="about"
    )
    if about.open:
        with about:
            steer.show_calibration(calibration, strength)
