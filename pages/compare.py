import streamlit as st

from steerboard.kinds.registry import example_of
from steerboard.models import catalogue
from steerboard.ui import compare, frame, runs

frame.heading("Compare models", "Ask several models the same thing, and read their answers side by side.")
runs.open_link("compare", compare.fill_form, example_of("compare"))
compare.take_up_continuation()

with st.container(border=True):
    turns = compare.earlier_turns()
    prompt = st.text_area("Prompt", height=90, key="compare.prompt", **runs.KEPT)

    names = [model.name for model in catalogue.all_models()]
    contestants = []
    for place, column in enumerate(st.columns(st.session_state["compare.count"])):
        with column:
            contestants.append(compare.contestant(place, names))

    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        asked = st.button("Compare", type="primary", icon=":material/play_arrow:")
        st.segmented_control(
            "Number of models",
            [2, 3, 4],
            format_func="{} models".format,
            required=True,
            label_visibility="collapsed",
            key="compare.count",
            **runs.KEPT,
        )

with st.container():
    if asked:
        runs.start("compare", {"messages": [*turns, {"role": "user", "content": prompt}], "contestants": contestants})

runs.show_result("compare", compare.show_comparison, "Press **Compare** to try the example, or write your own prompt.")
