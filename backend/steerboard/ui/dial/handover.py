"""Saving a setting of the dial as a named model, and exporting it."""

from functools import partial

import streamlit as st

from steerboard.kinds.steer import dials
from steerboard.safety.vectors import FILES, NO_GATE
from steerboard.ui import save_form
from steerboard.ui.downloads import download_button


def offer(run_id: str, model: str, strength: float, trial: int = 0, *, files: bool = True) -> None:
    key = f"{run_id}.{trial}.saved"
    about = "It will answer with the dial at this strength, in Compare and at /v1."
    with save_form.row():
        if save_form.may_add_models():
            with save_form.form(f"Save strength {strength:g} as a model", key, about) as submit:
                name = st.text_input("Name", f"{model.rpartition('/')[2]} (safety {strength:g})", max_chars=200)
                submit(lambda: dials.save_dial(name, strength, run=run_id, trial=trial).name)
        if files:
            with st.popover("Export this setting", icon=":material/download:"):
                for file_name, file in FILES.items():
                    content = partial(dials.export, file_name, strength, run=run_id, trial=trial)
                    download_button(file.title, [run_id], content, file_name, width="stretch")
                st.caption(NO_GATE, width=340)
        save_form.show_saved(key, ("curve", "Safety curve", "ssid_chart"))
