"""The Models page: each model's state and engine controls, the saved scorers and classifiers, and adding a model."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from steerboard.access import visitors
from steerboard.core import formatting, hosting, settings
from steerboard.core.errors import InputError
from steerboard.kinds.method import saving
from steerboard.models import catalogue, engines, statuses
from steerboard.serving.models import MEDIUM, MOST_REPLICAS, PROVIDERS, Model
from steerboard.serving.vllm import installation
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS
from steerboard.ui.saved import offer_best_of
from steerboard.ui.text import dotted, errors_shown, literal
from steerboard.ui.widgets import flex_row

REFRESH_SECONDS, ENDPOINT_REFRESH_SECONDS = 2, 30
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
ENGINES = {"embedded": "Embedded", "vllm": "vLLM"}
FROM_VARIABLE, PASTED, NO_KEY = "Environment variable", "Paste it", "No key"


@st.fragment(run_every=REFRESH_SECONDS)
def show_memory() -> None:
    with errors_shown():
        held, budget = statuses.memory_use()
        st.progress(
            min(held / budget, 1.0),
            f"Memory set aside for loaded models: {held / 1e9:,.1f} of {budget / 1e9:,.1f} GB. A model unloads when "
            f"another needs its room, or after {settings.environment().idle_seconds / 60:.3g} idle minutes.",
        )


def show_model(model: Model) -> None:
    with st.container(border=True, key=f"model-{model.name.encode().hex()}"):
        about, state, actions = st.columns([5, 5, 5], vertical_alignment="center")
        with about:
            copies = f"{model.replicas} replicas" if model.replicas > 1 else None
            locations = [model.source, model.adapter, *model.urls] if visitors.current().admin else []
            _show_title(model.name, dotted(model.engine_label, copies, *locations))
        with state:
            # An endpoint is polled in parallel, so that a dead one does not hold up the page.
            seconds = ENDPOINT_REFRESH_SECONDS if model.url else REFRESH_SECONDS
            st.fragment(_show_state, run_every=seconds, parallel=bool(model.url))(model)
        if visitors.current().admin:
            with actions:
                st.fragment(_show_actions, run_every=None if model.url else REFRESH_SECONDS)(model)


def show_scorers() -> None:
    if scorers := SCORERS.all():
        st.subheader("Scorers", anchor=False)
    for scorer in scorers:
        with flex_row(border=True):
            _show_title(scorer.name, f"It agreed with {scorer.accuracy} of held-out votes.")
            offer_best_of(scorer.name, "secondary")
            if _delete_button("Remove", f"remove-scorer-{scorer.name}"):
                with errors_shown():
                    saving.remove_scorer(scorer.name)
                    _announce(f"Removed {scorer.name}. Models that use it go on working.")


def show_classifiers() -> None:
    if classifiers := CLASSIFIERS.all():
        st.subheader("Classifiers", anchor=False)
    for classifier in classifiers:
        with flex_row(border=True):
            _show_title(classifier.name, classifier.about)
            if _delete_button("Delete", f"remove-classifier-{classifier.name}"):
                with errors_shown():
                    saving.remove_classifier(classifier.name)
                    _announce(f"Deleted {classifier.name}. Its run still holds a copy, until that is deleted too.")


def show_notice() -> None:
    if notice := st.session_state.pop("models.notice", None):
        st.success(literal(notice), icon=":material/check:")


def show_endpoint_example() -> None:
    base = (st.context.url or "").rpartition("/")[0]
    key = "a token from your Account page" if hosting.mode() == "team" else "unused"
    st.markdown("Any OpenAI client can use the models above, and turn the safety dial. Its answers are not stored.")
    st.code(
        f"""from openai import OpenAI

client = OpenAI(base_url="{base}/v1", api_key="{key}")
reply = client.chat.completions.create(
    model="{MEDIUM.name}",
    messages=[{{"role": "user", "content": "Why is the sky blue?"}}],
    extra_body={{"safety_strength": 1}},
)
print(reply.choices[0].message.content)"""
    )


def show_log() -> None:
    if model := st.session_state.pop("models.log", None):
        _log_dialog(model)


def _show_title(name: str, about: str) -> None:
    with st.container(gap="xxsmall"):
        st.markdown(f"**{literal(name)}**")
        st.caption(literal(about))


def _delete_button(label: str, key: str) -> bool:
    return visitors.current().admin and st.button(label, icon=":material/delete:", type="tertiary", key=key)


def _announce(notice: str) -> None:
    st.session_state["models.notice"] = notice
    st.rerun()


def _show_state(model: Model) -> None:
    with st.container(gap="xxsmall"), errors_shown():
        status = statuses.status_of(model)
        st.markdown(" ".join([STATES[status.state], *(f":gray-badge[{ABILITIES[can]}]" for can in status.abilities)]))
        if not visitors.current().admin and status.state in ("needs key", "unavailable", "failed"):
            st.caption("It cannot answer just now.")  # The cause can name a path, a URL or a key's variable.
        elif status.progress is not None:
            st.progress(status.progress, status.detail)
        elif line := dotted(status.detail, *_usage(status)):
            st.caption(literal(line))
        for note in status.notes:
            st.caption(literal(note))


def _usage(status: statuses.ModelStatus) -> list[str]:
    if status.url or status.state != "ready":
        return []
    requests = sum(replica.requests or 0 for replica in status.replicas)
    activity = f"{formatting.count(requests, 'request')} open" if requests else "idle"
    return [f"{status.memory_bytes / 1e9:,.1f} GB", activity]


def _show_actions(model: Model) -> None:
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"), errors_shown():
        if not model.url:
            _engine_controls(model)
        if model.key_pasted:
            with st.popover("Key", icon=":material/key:"):
                _key_form(model)
        if not catalogue.is_built_in(model.name):
            with st.popover("Remove", icon=":material/delete:", type="tertiary", key=f"Remove-{model.name}"):
                consequence = "Its results stay, but its settings cannot be brought back."
                st.markdown(f"Remove **{literal(model.name)}**? {consequence}")
                if st.button("Remove for good", type="primary", key=f"removing-{model.name}"):
                    catalogue.remove_model(model.name)
                    _announce(f"Removed {model.name}. Its results stay.")


def _engine_controls(model: Model) -> None:
    def button(label: str, icon: str, action: Callable[[Model], None]) -> None:
        if st.button(label, icon=f":material/{icon}:", type="tertiary", key=f"{label}-{model.name}"):
            action(model)
            st.rerun()

    if engines.furthest(engines.replica_states().get(model.deployment, [])).state in ("stopped", "failed"):
        button("Start", "play_arrow", engines.start)
    else:
        button("Stop", "stop_circle", engines.stop)
        button("Restart", "restart_alt", engines.restart)
    button("Log", "description", lambda model: st.session_state.update({"models.log": model}))


@st.dialog("Engine log", width="large")
def _log_dialog(model: Model) -> None:
    for number, text in enumerate(engines.logs(model), start=1):
        st.caption(f"{literal(model.name)}, replica {number}: the last {engines.LOG_LINES} lines")
        st.code(text or "Nothing has been logged.", language=None, height=360 if text else "content")


def _key_form(model: Model) -> None:
    with st.form(f"key-{model.name}", clear_on_submit=True, border=False):
        key = st.text_input("API key", type="password", autocomplete="off")
        if st.form_submit_button("Use this key"):
            with errors_shown():
                catalogue.replace_key(model, key)
                _announce(f"{model.name} has its key.")


def add_weights_form() -> None:
    with st.form(f"weights-{_form_version()}", border=False):
        left, right = st.columns([2, 1])
        source = left.text_input("Hugging Face id or folder", placeholder="HuggingFaceTB/SmolLM2-1.7B-Instruct")
        name = right.text_input("Name (optional)")
        st.caption("Any chat model with safetensors weights. It runs on this machine, and downloads on first use.")
        default = installation.default_engine()
        engine = st.segmented_control(
            "Engine", ENGINES, format_func=ENGINES.__getitem__, default=default, required=True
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
    preset = left.selectbox("Provider", list(PROVIDERS), format_func=lambda name: PROVIDERS[name].label)
    known, form = PROVIDERS[preset], f"{preset}-{_form_version()}"
    endpoint: dict[str, Any] = {"preset": preset, "url": right.text_input("URL", known.url, key=f"url-{form}")}

    sources, default = [NO_KEY, FROM_VARIABLE, PASTED], FROM_VARIABLE if known.key_variable else NO_KEY
    key_source = st.segmented_control("Key", sources, default=default, required=True, key=f"way-{form}")
    if key_source == FROM_VARIABLE:
        endpoint["key_variable"] = st.text_input("Variable's name", known.key_variable, key=f"variable-{form}")
    elif key_source == PASTED:
        endpoint["key"] = st.text_input("API key", type="password", autocomplete="off", key=f"key-{form}")
        st.caption("It is kept in memory until the dashboard stops, and is never stored, logged or shown.")

    if st.button("List its models", icon=":material/search:"):
        st.session_state.pop("models.offered", None)
        with errors_shown(), st.spinner("Asking the endpoint…"):
            st.session_state["models.offered"] = (endpoint["url"], catalogue.list_endpoint(**endpoint))
    url, offered = st.session_state.get("models.offered", (None, []))
    if url != endpoint["url"]:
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
        _add(source, name=name, replica_urls=others.replace(",", " ").split(), **endpoint)


def _engine_advice() -> str:
    try:
        installation.command()
    except InputError as error:
        return str(error)
    return "Choose vLLM on a GPU. Without one, the embedded engine starts sooner and is usually faster."


def _add(source: str, **options: Any) -> None:
    with errors_shown(), st.spinner("Checking the model…"):
        model = catalogue.add_model(source, **options)
        st.session_state["models.round"] = _form_version() + 1
        st.session_state.pop("models.offered", None)
        _announce(f"Added {model.name}.")


def _form_version() -> int:
    """Part of each field's key, so that a success empties the forms, a pasted key included, and an error does not."""
    return st.session_state.get("models.round", 0)
