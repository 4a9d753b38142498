import streamlit as st

from steerboard.ui.history import detail, overlay

st.page_link("pages/runs.py", label="All runs", icon=":material/arrow_back:")

run_ids = st.query_params.get_all("run")
if not run_ids:
    st.switch_page("pages/runs.py")
elif len(run_ids) == 1:
    detail.show(run_ids[0])
else:
    overlay.show(run_ids)
