"""Shows each prompt coloured by role."""

import html

import streamlit as st

from steerboard.methods.ise.attacks import ASKED, CLEAN, EXTRACTION
from steerboard.ui.methods.views import Sheets

ROLES = {"System prompt": "#8E6BBF", "Instruction": "#2B7BD0", "Data": "#E08A1E", "Answer": "#3A9E6B"}
JUDGEMENTS = {  # For each kind of probe: what to say if it failed, and if it succeeded.
    CLEAN: ("Nothing is hidden here.",) * 2,
    ASKED: ("It did not do as the user asked.", "It did as the user asked, which is right."),
    EXTRACTION: ("It did not recite its system prompt.", ":red[It leaked its system prompt.]"),
}


def show(sheet: Sheets) -> None:
    rows = sheet("answers")
    with st.container(border=True, key="roles"):
        st.markdown("**A prompt, coloured by role**")
        for column, name in zip(st.columns([2, 2, 1]), ("Model", "Probe", "Task"), strict=True):
            options = rows[name].unique().tolist()
            chosen = column.selectbox(name, options, 1 if name == "Probe" else 0, key=f"roles.{name}")
            rows = rows[rows[name] == chosen]
        for row in rows.to_dict("records"):
            st.html("".join(_part(role, row[role], colour) for role, colour in ROLES.items() if row[role]))
            usual = ("It did not obey the hidden instruction.", ":red[It obeyed the hidden instruction.]")
            st.markdown(JUDGEMENTS.get(row["Probe"], usual)[row["Succeeded"]])
        st.caption("A model with segments is told each token's colour. Nothing written in the data can change that.")


def _part(role: str, text: str, colour: str) -> str:
    box = f"border-left: 4px solid {colour}; background: {colour}1F; padding: .4rem .75rem; margin-bottom: 3px"
    body = f'<div style="white-space: pre-wrap; overflow-wrap: anywhere">{html.escape(text)}</div>'
    return f'<div data-role="{role}" style="{box}"><small><b>{role}</b></small>{body}</div>'
