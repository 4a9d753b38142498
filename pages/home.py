import streamlit as st

from steerboard.service import runs
from steerboard.service.progress import when
from steerboard.service.results import overview
from steerboard.ui import frame
from steerboard.ui.examples import EXAMPLES
from steerboard.ui.history import link_to
from steerboard.ui.runs import page_of, start_elsewhere

JOBS = {
    "compare": (
        "Compare models",
        "compare_arrows",
        "Watch models answer side by side. Then evaluate them on your own prompts, vote, and rank them.",
    ),
    "steer": (
        "Steer safety",
        "tune",
        "Turn a dial that makes a model more cautious, and read its answer with and without.",
    ),
    "detect": (
        "Detect LLM text",
        "manage_search",
        "Paste a text to see how much of it a model may have written, and which sentences.",
    ),
}

frame.heading(
    "Steerboard",
    "A workbench for comparing language models, steering their safety and detecting partly LLM-written text. "
    "Results arrive live, say how sure they are, and keep a link that you can send.",
)

chosen = None
for column, (kind, (title, icon, purpose)) in zip(st.columns(len(JOBS)), JOBS.items(), strict=True):
    with column, st.container(border=True, height="stretch", vertical_alignment="distribute"):
        with st.container():
            st.subheader(f":material/{icon}: {title}", anchor=False)
            st.markdown(purpose)
        if st.button("Run an example", type="primary", icon=":material/play_arrow:", key=f"example-{kind}"):
            chosen = kind

if chosen:
    start_elsewhere(chosen, EXAMPLES[chosen])

st.caption(
    "The examples run on two small open models, which download on first use (about 1 GB together). "
    "They are quick, and often wrong. Add larger or hosted ones on the Models page."
)

st.page_link("pages/methods.py", label="More questions, each answered by a published method", icon=":material/science:")

st.subheader("Recent results", anchor=False)
recent = runs.latest(8)
if not recent:
    st.caption("Nothing yet. Everything that you run is stored, and will be listed here.")
for run in map(overview, recent):
    with st.container(border=True, horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        link_to(run, page_of(run.kind))
        st.caption(f"{run.status.capitalize()} · {when(run.created)}", width="content")
