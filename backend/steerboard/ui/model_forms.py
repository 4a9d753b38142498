"""The Models page's forms for adding a model."""

from typing import Any

import streamlit as st

from steerboard.core.errors import InputError
from steerboard.models import catalogue
from steerboard.serving.models import MOST_REPLICAS, PRESETS
from steerboard.serving.vllm import installation
from steerboard.ui.models import announce
from steerboard.ui.text import errors_shown, literal

ENGINES = {"embedded": "Embedded", "vllm": "vLLM"}
FROM_VARIABLE, PASTED, NO_KEY = "Environment variable", "Paste it", "No key"


def add_weights_form() -> None:
    with st.form(f"weights-{_round()}", border=False):
        left, right = st.columns([2, 1])
        source = left.text_input("Hugging Face id or folder", placeholder="HuggingFaceTB/SmolLM2-1.7B-Instruct")
        name = right.text_input("Name (optional)")
        st.caption("Any chat model with safetensors weights. It runs on this machine, and downloads on first use.")
        engine = st.segmented_control(
            "Engine",
            list(ENGINES),
            format_func=ENGINES.__getitem__,
            default=installation.default_engine(),
            required=True,
        )
        st.caption(literal(_engine_advice()))
        with st.expander("Adapter, replicas and quantisation"):
            left, right = st.columns([2, 1])
            adapter = left.text_input("LoRA adapter's folder", help="It shares its base model's engine and memory.")
            replicas = right.number_input(
                "Replicas", 1, MOST_REPLICAS, help="Copies that share the requests, and stand in for one that fails."
            )
            quantised = st.checkbox("Quantise to int8")
            st.caption(
                "Embedded engine only. It reads prompts faster, but its answers are worse. The cost is "
                "measured when the model loads and shown above, and its answers are labelled int8."
            )
        if st.form_submit_button("Add model", type="primary", icon=":material/add:"):
            settings = {"replicas": replicas, "adapter": adapter.strip(), "quantisation": "int8" if quantised else None}
            _add(source, name=name, engine=engine, **settings)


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
    others = st.text_input(
        "Replicas' URLs (optional)",
        help="More servers with the same model, with spaces between. They share the requests, and get the same key.",
        key=f"replicas-{form}",
    )
    if st.button("Add this model", type="primary", icon=":material/add:"):
        _add(source, name=name, replica_urls=others.replace(",", " ").split(), **where)


def _engine_advice() -> str:
    try:
        installation.command()
    except InputError as error:
        return str(error)
    return "Choose vLLM on a GPU. Without one, the embedded engine starts sooner and is usually faster."


def _add(source: str, **options: Any) -> None:
    with errors_shown(), st.spinner("Checking the model…"):
        model = catalogue.add_model(source, **options)
        st.session_state["models.round"] = _round() + 1
        st.session_state.pop("models.offered", None)
        announce(f"Added {model.name}.")


def _round() -> int:
    """Part of each field's key: a success empties the forms, a pasted key included, and an error does not."""
    return st.session_state.get("models.round", 0)
