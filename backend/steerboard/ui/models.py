"""The Models page's list: each model's state, and the controls of its engine."""

from collections.abc import Callable

import streamlit as st

from steerboard.access import visitors
from steerboard.core import formatting, hosting, settings
from steerboard.models import catalogue, engines, statuses
from steerboard.models.statuses import ModelStatus
from steerboard.serving.models import MEDIUM, Model
from steerboard.ui.text import errors_shown, literal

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
        with about, st.container(gap="xxsmall"):
            st.markdown(f"**{literal(model.name)}**")
            copies = f"{model.replicas} replicas" if model.replicas > 1 else None
            places = [model.source, model.adapter, *model.urls] if visitors.current().admin else []
            facts = [model.engine_label, copies, *places]
            st.caption(literal(" · ".join(filter(None, facts))))
        with state:
            # An endpoint is asked in parallel, so that a dead one does not hold up the page.
            seconds = ENDPOINT_REFRESH_SECONDS if model.url else REFRESH_SECONDS
            st.fragment(_show_state, run_every=seconds, parallel=bool(model.url))(model)
        if visitors.current().admin:
            with actions:
                st.fragment(_show_actions, run_every=None if model.url else REFRESH_SECONDS)(model)


def announce(notice: str) -> None:
    st.session_state["models.notice"] = notice
    st.rerun()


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


def _show_state(model: Model) -> None:
    with st.container(gap="xxsmall"), errors_shown():
        status = statuses.status_of(model)
        st.markdown(" ".join([STATES[status.state], *(f":gray-badge[{ABILITIES[can]}]" for can in status.abilities)]))
        if not visitors.current().admin and status.state in ("needs key", "unavailable", "failed"):
            st.caption("It cannot answer just now.")  # The cause can name a path, a URL or a key's variable.
        elif status.progress is not None:
            st.progress(status.progress, status.detail)
        elif line := " · ".join(filter(None, [status.detail, *_load(status)])):
            st.caption(literal(line))
        for note in status.notes:
            st.caption(literal(note))


def _load(status: ModelStatus) -> list[str]:
    if status.url or status.state != "ready":
        return []
    requests = sum(replica.requests or 0 for replica in status.replicas)
    return [
        f"{status.memory_bytes / 1e9:,.1f} GB",
        f"{formatting.count(requests, 'request')} open" if requests else "idle",
    ]


def _show_actions(model: Model) -> None:
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"), errors_shown():
        if not model.url:
            _engine_controls(model)
        if model.key_pasted:
            with st.popover("Key", icon=":material/key:"):
                _key_form(model)
        if not catalogue.is_built_in(model.name):
            with st.popover("Remove", icon=":material/delete:", type="tertiary", key=f"Remove-{model.name}"):
                st.markdown(
                    f"Remove **{literal(model.name)}**? Its results stay, but its settings cannot be brought back."
                )
                if st.button("Remove for good", type="primary", key=f"removing-{model.name}"):
                    catalogue.remove_model(model.name)
                    announce(f"Removed {model.name}. Its results stay.")


def _engine_controls(model: Model) -> None:
    if engines.furthest(engines.replica_states().get(model.deployment, [])).state in ("stopped", "failed"):
        _control("Start", "play_arrow", engines.start, model)
    else:
        _control("Stop", "stop_circle", engines.stop, model)
        _control("Restart", "restart_alt", engines.restart, model)
    if _button("Log", "description", model):
        st.session_state["models.log"] = model
        st.rerun()


def show_log() -> None:
    if model := st.session_state.pop("models.log", None):
        _log_dialog(model)


@st.dialog("Engine log", width="large")
def _log_dialog(model: Model) -> None:
    for number, text in enumerate(engines.logs(model), start=1):
        st.caption(f"{literal(model.name)}, replica {number}: the last {engines.LOG_LINES} lines")
        st.code(text or "Nothing has been logged.", language=None, height=360 if text else "content")


def _control(label: str, icon: str, action: Callable[[Model], None], model: Model) -> None:
    if _button(label, icon, model):
        action(model)
        st.rerun()


def _button(label: str, icon: str, model: Model) -> bool:
    return st.button(label, icon=f":material/{icon}:", type="tertiary", key=f"{label}-{model.name}")


def _key_form(model: Model) -> None:
    with st.form(f"key-{model.name}", clear_on_submit=True, border=False):
        key = st.text_input("API key", type="password", autocomplete="off")
        if st.form_submit_button("Use this key"):
            with errors_shown():
                catalogue.replace_key(model, key)
                announce(f"{model.name} has its key.")
