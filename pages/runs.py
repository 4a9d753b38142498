import streamlit as st

from steerboard.ui import frame, history, one_run, overlay

run_id, overlaid = st.query_params.get("run"), st.query_params.get_all("overlay")

if run_id or overlaid:
    st.page_link("pages/runs.py", label="All runs", icon=":material/arrow_back:")
    if run_id:
        one_run.show(run_id)
    else:
        overlay.show(overlaid)
else:
    frame.heading(
        "Runs", "Everything that has been run here. Follow one live, change one thing, or set several side by side."
    )
    history.show_list(*history.filters())
    history.replay_form()
