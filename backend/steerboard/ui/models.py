"""The Models page's list and forms."""

from typing import Any

import streamlit as st

from steerboard.service import catalogue, states
from steerboard.serving.models import BUILT_IN, PRESETS, Model
from steerboard.ui.text import errors_shown, literal

STATES = {
    "ready": ":green-badge[:material/check_circle: Ready]",
    "stopped": ":gray-badge[:material/pause_circle: Not loaded]",
    "not downloaded": ":gray-badge[:material/cloud: Not downloaded]",
    "downloading": ":blue-badge[:material/download: Downloading]",
    "loading": ":blue-badge[:material/hourglass: Loading]",
    "needs key": ":orange-badge[:material/key: Needs its key]",
    "unavailable": ":red-badge[:material/error: Unavailable]",
    "failed": ":red-badge[:material/error: Failed]",
}
ABILITIES = {"stream": "Answers", "score": "Scores text", "steer": "Safety dial"}
FROM_VARIABLE, PASTED, NO_KEY = "Environment variable", "Paste it", "No key"


def show_model(model: Model) -> None:
    with st.container(border=True):
        about, abilities, state, action = st.columns([8, 6, 6, 3], vertical_alignment="center")
        with about, st.container(gap="xxsmall"):
            st.markdown(f"**{literal(model.name)}**")
            st.caption(literal(" · ".join(filter(None, [model.engine_label, model.source, model.url]))))
        abilities.markdown(" ".join(f":gray-badge[{ABILITIES[ability]}]" for ability in states.abilities(model)))
        with state:
            # An endpoint is asked in parallel, so that a dead one does not hold up the page.
            st.fragment(_show_state, run_every=30 if model.url else 2, parallel=bool(model.url))(model)
        with action, st.container(horizontal=True, horizontal_alignment="right"):
            if model.key_pasted:
                with st.popover("Key", icon=":material/key:"):
                    _key_form(model)
            if model in BUILT_IN:
                st.caption("Built in", width="content")
            elif st.button("Remove", icon=":material/delete:", key=f"remove-{model.name}"):
                catalogue.remove_model(model.name)
                _done(f"Removed {model.name}. Its results stay.")


def show_notice() -> None:
    if notice := st.session_state.pop("models.notice", None):
        st.success(literal(notice), icon=":material/check:")


def add_weights_form() -> None:
    with st.form(f"weights-{_round()}", border=False):
        source = st.text_input("Hugging Face id or folder", placeholder="HuggingFaceTB/SmolLM2-1.7B-Instruct")
        name = st.text_input("Name (optional)")
        st.caption("Any chat model with safetensors weights. It runs on this machine, and downloads on first use.")
        if st.form_submit_button("Add model", type="primary", icon=":material/add:"):
            _add(source, name=name)


def add_endpoint_form() -> None:
    left, right = st.columns([1, 2])
    preset = left.selectbox("Provider", list(PRESETS), format_func=lambda name: PRESETS[name].label)
    known, form = PRESETS[preset], f"{preset}-{_round()}"
    where: dict[str, Any] = {"preset": preset, "url": right.text_input("URL", known.url, key=f"url-{form}")}

    default = FROM_VARIABLE if known.key_variable else NO_KEY
    way = st.segmented_control(
        "Key", [NO_KEY, FROM_VARIABLE, PASTED], default=default, required=True, key=f"way-{form}"
    )
    if way == FROM_VARIABLE:
        where["key_variable"] = st.text_input("Variable's name", known.key_variable, key=f"variable-{form}")
    elif way == PASTED:
        where["key"] = st.text_input("API key", type="password", autocomplete="off", key=f"key-{form}")
        st.caption("It is kept in memory until the dashboard stops, and is never stored, logged or shown.")

    if st.button("List its models", icon=":material/search:"):
        st.session_state.pop("models.offered", None)
        with errors_shown(), st.spinner("Asking the endpoint…"):
            st.session_state["models.offered"] = (where["url"], catalogue.list_endpoint(**where))
    url, offered = st.session_state.get("models.offered", (None, []))
    if url != where["url"]:
        return
    if not offered:
        st.warning("The endpoint answered, but it offers no models.", icon=":material/warning:")
        return
    left, right = st.columns([2, 1])
    source, name = left.selectbox("Model", offered), right.text_input("Name (optional)", key=f"name-{form}")
    if st.button("Add this model", type="primary", icon=":material/add:"):
        _add(source, name=name, **where)


def _show_state(model: Model) -> None:
    status = states.status_of(model)
    with st.container(gap="xxsmall"):
        st.markdown(STATES[status.state])
        if status.progress is not None:
            st.progress(status.progress, status.detail)
        elif status.detail:
            st.caption(literal(status.detail))


def _key_form(model: Model) -> None:
    with st.form(f"key-{model.name}", clear_on_submit=True, border=False):
        key = st.text_input("API key", type="password", autocomplete="off")
        if st.form_submit_button("Use this key"):
            with errors_shown():
                catalogue.replace_key(model, key)
                _done(f"{model.name} has its key.")


def _add(source: str, **options: Any) -> None:
    with errors_shown(), st.spinner("Checking the model…"):
        model = catalogue.add_model(source, **options)
        st.session_state["models.round"] = _round() + 1
        st.session_state.pop("models.offered", None)
        _done(f"Added {model.name}.")


def _done(notice: str) -> None:
    st.session_state["models.notice"] = notice
    st.rerun()


def _round() -> int:
    """Part of each field's key: a success empties the forms, a pasted key included, and an error does not."""
    return st.session_state.get("models.round", 0)
