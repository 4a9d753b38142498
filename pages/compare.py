import streamlit as st

from steerboard.kinds.registry import example_of
from steerboard.ui import frame, runs
from steerboard.ui.kinds import compare
from steerboard.ui.widgets import kept, model_names

frame.heading("Compare models", "Ask several models the same thing, and read their answers side by side.")
runs.open_link("compare", compare.fill_form, example_of("compare"))
compare.apply_continuation()

with st.container(border=True):
    turns = compare.earlier_turns()
    prompt = st.text_area("Prompt", height=90, **kept("compare.prompt"))

    names = model_names()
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
            **kept("compare.count"),
        )

with st.container():
    if asked:
        runs.start("compare", {"messages": [*turns, {"role": "user", "content": prompt}], "contestants": contestants})

runs.show_result("compare", compare.show_comparison, "Press **Compare** to try the example, or write your own prompt.")
