import streamlit as st

from steerboard import runs
from steerboard.core import hosting
from steerboard.core.formatting import when
from steerboard.kinds.loading import overview
from steerboard.kinds.registry import example_of
from steerboard.ui import frame
from steerboard.ui.history.listing import link_to
from steerboard.ui.runs import page_of, start_elsewhere
from steerboard.ui.widgets import flex_row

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

chosen, demo = None, hosting.mode() == "demo"
for column, (kind, (title, icon, purpose)) in zip(st.columns(len(JOBS)), JOBS.items(), strict=True):
    with column, st.container(border=True, height="stretch", vertical_alignment="distribute"):
        with st.container():
            st.subheader(f":material/{icon}: {title}", anchor=False)
            st.markdown(purpose)
        label = "See an example" if demo else "Run an example"
        if st.button(label, type="primary", icon=":material/play_arrow:", key=f"example-{kind}"):
            chosen = kind

if chosen:
    st.switch_page(page_of(chosen)) if demo else start_elsewhere(chosen, example_of(chosen))

small = "Compare and Steer start with two small open models, which are quick, and often wrong."
if demo:
    st.caption(f"{small} Each page opens on a recorded example. Change anything and run it for a live result.")
else:
    st.caption(f"{small} They download on first use (about 1 GB together). Larger or hosted ones can be added.")

st.page_link("pages/methods.py", label="More questions, each answered by a published method", icon=":material/science:")

st.subheader("Recent results", anchor=False)
recent = [run for run in runs.latest(8) if run.visibility != "recorded"]
if not recent:
    st.caption("Nothing yet. Everything that you run is stored, and will be listed here.")
for run in map(overview, recent):
    with flex_row(border=True, horizontal_alignment="distribute"):
        link_to(run, page_of(run.kind))
        st.caption(f"{run.status.capitalize()} · {when(run.created)}", width="content")
