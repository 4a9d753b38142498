"""Saving a setting of the dial as a named model, and exporting it."""

from functools import partial

import streamlit as st

from steerboard.methods.antidote.vectors import FILES, NO_GATE
from steerboard.service.dial import handover
from steerboard.ui.runs import PAGES
from steerboard.ui.text import errors_shown, literal


def offer(run_id: str, model: str, strength: float, trial: int = 0, *, files: bool = True) -> None:
    key = f"{run_id}.{trial}.saved"
    with st.container(horizontal=True, vertical_alignment="center", key="handover"):
        label = f"Save strength {strength:g} as a model"
        with st.popover(
            label, icon=":material/bookmark_add:", type="primary", key=f"{key}.{st.session_state.get(key)}"
        ):
            st.caption("It will answer with the dial at this strength, in Compare and at /v1.")
            with st.form(f"{key}.form", border=False):
                name = st.text_input("Name", f"{model.rpartition('/')[2]} (safety {strength:g})", max_chars=200)
                if st.form_submit_button("Save", type="primary"):
                    with errors_shown():
                        st.session_state[key] = handover.save_dial(name, strength, run=run_id, trial=trial).name
                        st.rerun()
        if files:
            with st.popover("Export this setting", icon=":material/download:"):
                for file_name, file in FILES.items():
                    content = partial(handover.export, file_name, strength, run=run_id, trial=trial)
                    st.download_button(file.title, content, file_name, on_click="ignore", width="stretch")
                st.caption(NO_GATE, width=340)
        if saved := st.session_state.get(key):
            st.markdown(f":green[:material/check:] Saved **{literal(saved)}**. Choose it in", width="content")
            st.page_link(PAGES / "compare.py", label="Compare", icon=":material/compare_arrows:")
            st.page_link(PAGES / "curve.py", label="Safety curve", icon=":material/ssid_chart:")
