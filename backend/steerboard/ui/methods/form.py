"""A method's form, derived from its declaration."""

import re
from typing import Any

import streamlit as st

from steerboard import runs
from steerboard.access import visitors
from steerboard.core.errors import InputError
from steerboard.files.tables import Table
from steerboard.kinds.method.cards import example_file
from steerboard.kinds.method.figures import setting_title
from steerboard.kinds.method.request import MOST_SEEDS, MethodRequest, numeric_settings
from steerboard.methods.contract import PresetName
from steerboard.methods.registry import AnyMethod
from steerboard.models import catalogue
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.ui import uploads
from steerboard.ui.runs import KEPT
from steerboard.ui.text import errors_shown, literal

EXAMPLE, OWN = "Example", "My files"
COLUMNS = 3


def fill(method: AnyMethod, request: MethodRequest) -> None:
    defaults = {name: field.default for name, field in method.settings.model_fields.items()}
    settings = defaults | dict(method.presets[request.preset].values) | request.settings
    values = {f"setting.{name}": value for name, value in settings.items()}
    values |= request.model_dump(include={"preset", "seed", "seeds"})
    values["preset"] = "quick" if visitors.current().limited else request.preset
    values["source"] = OWN if request.uploads and not _is_barred(method) else EXAMPLE
    values["swept"] = request.sweep and request.sweep.setting
    values["values"] = ", ".join(map(str, request.sweep.values)) if request.sweep else ""
    for name, value in values.items():
        st.session_state[f"{method.name}.{name}"] = value
    if request.uploads:
        with errors_shown():
            given = runs.load_result(st.session_state[f"{method.name}.run"]).replay_fields()["inputs"]
            for wanted in method.inputs:
                if not wanted.private:
                    uploads.hold(method.name, wanted, given.get(wanted.name, []))


def source_and_preset(method: AnyMethod) -> tuple[bool, PresetName]:
    """Whether the data is the analyst's own, and the size."""
    name = method.name

    def take_preset() -> None:
        for setting, value in method.presets[st.session_state[f"{name}.preset"]].values.items():
            st.session_state[f"{name}.setting.{setting}"] = value

    with st.container(horizontal=True, gap="medium"):
        sources = [EXAMPLE, OWN] if method.inputs and not _is_barred(method) else [EXAMPLE]
        own = st.segmented_control("Data", sources, required=True, key=f"{name}.source", **KEPT) == OWN
        preset = st.segmented_control(
            "Size",
            ["quick"] if visitors.current().limited else list(method.presets),
            format_func=str.capitalize,
            required=True,
            on_change=take_preset,
            key=f"{name}.preset",
            **KEPT,
        )
    st.caption(f"{'' if own else method.example_note} {method.presets[preset].note}")
    if _is_barred(method):
        st.caption("A public demo is no place for private rows. To use your own, run Steerboard yourself.")
    return own, preset


def show_example(method: AnyMethod) -> None:
    with st.popover(
        "See the example's files", icon=":material/table_view:", type="tertiary", on_change="rerun", key="sample"
    ) as sample:
        if sample.open:
            st.caption("Your own files can look like these.")
            for table in _example_tables(method.name, method):
                content = example_file(table)
                st.download_button(table.name, content, table.name, icon=":material/download:", on_click="ignore")
                with st.container(width=640):
                    uploads.show_preview(table)


def leading(method: AnyMethod) -> dict[str, Any]:
    """The models and long texts, which are never folded away."""
    about = method.settings.model_json_schema()["properties"]
    models = _widgets(method, {name: about[name] for name in method.marked("model")})
    return models | {name: _widget(method, name, about[name]) for name in method.marked("long")}


def settings(method: AnyMethod, own: bool) -> dict[str, Any]:
    """All the others."""
    about = method.settings.model_json_schema()["properties"]
    left_out = method.marked("model") + method.marked("long") + (method.marked("example_only") if own else [])
    left_out += method.marked("weights") if visitors.current().limited else []
    names = [name for name in about if name not in left_out]
    rare = [name for name in names if name in method.marked("rare")]
    values = _widgets(method, {name: about[name] for name in names if name not in rare})
    if rare:
        with st.expander("Rare settings", type="compact"):
            values |= _widgets(method, {name: about[name] for name in rare})
    return values


def sweep(method: AnyMethod, own: bool) -> dict[str, Any]:
    name = method.name
    numeric = [each for each in numeric_settings(method) if not (own and each in method.marked("example_only"))]
    setting, values, seed, seeds = st.columns([2, 2, 1, 1])
    swept = setting.selectbox(
        "Setting to sweep",
        numeric,
        index=None,
        format_func=lambda each: setting_title(method, each),
        placeholder="None",
        key=f"{name}.swept",
        **KEPT,
    )
    text = values.text_input(
        "Values to try", placeholder="0.1, 0.5, 1", disabled=not swept, key=f"{name}.values", **KEPT
    )
    return {
        "seed": seed.number_input("Seed", 0, 2**31 - 1, key=f"{name}.seed", **KEPT),
        "seeds": seeds.number_input(
            "Seeds to try", 1, MOST_SEEDS, help="Several show how much is chance.", key=f"{name}.seeds", **KEPT
        ),
        "sweep": {"setting": swept, "values": re.findall(r"[^\s,;]+", text or "")} if swept else None,
    }


def check(own: bool, inputs: dict[str, list[Any]], trials: dict[str, Any]) -> None:
    if own and not any(inputs.values()):
        raise InputError("Add a file first, or choose the example.")
    if trials["sweep"] and not trials["sweep"]["values"]:
        raise InputError("Give the values to try, such as 10, 20, 40.")


def _is_barred(method: AnyMethod) -> bool:
    """Whether this visitor may not bring their own files."""
    return visitors.current().limited and any(wanted.private for wanted in method.inputs)


def _widgets(method: AnyMethod, about: dict[str, dict[str, Any]]) -> dict[str, Any]:
    values, names = {}, list(about)
    for first in range(0, len(names), COLUMNS):
        for column, name in zip(st.columns(COLUMNS, vertical_alignment="bottom"), names[first:], strict=False):
            with column:
                values[name] = _widget(method, name, about[name])
    return values


def _widget(method: AnyMethod, name: str, schema: dict[str, Any]) -> Any:
    key, label = f"{method.name}.setting.{name}", setting_title(method, name)
    common: dict[str, Any] = {"key": key, "help": literal(schema.get("description", "")) or None, **KEPT}
    if "anyOf" in schema:  # It may be left empty.
        schema = schema | schema["anyOf"][0]
        common |= {"value": None} if schema.get("type") in ("integer", "number") else {}
    if schema.get("model"):
        names = [*(model.name for model in catalogue.all_models()), st.session_state[key]]
        return st.selectbox(label, list(dict.fromkeys(names)), **common)
    if schema.get("classifier"):
        names = ["", *(each.name for each in CLASSIFIERS.all()), st.session_state[key]]
        return st.selectbox(label, list(dict.fromkeys(names)), format_func=lambda name: name or "(none)", **common)
    if "enum" in schema:
        return st.selectbox(label, schema["enum"], **common)
    if schema["type"] == "boolean":
        return st.toggle(label, **common)
    if schema["type"] == "string":
        return (st.text_area if schema.get("long") else st.text_input)(label, **common)
    kind = int if schema["type"] == "integer" else float
    low, high = (None if bound is None else kind(bound) for bound in (schema.get("minimum"), schema.get("maximum")))
    if kind is int:
        return st.number_input(label, low, high, step=1, **common)
    return st.number_input(label, low, high, step=float(abs(schema.get("default") or 1)) / 10, format="%g", **common)


@st.cache_resource(show_spinner=False)
def _example_tables(name: str, _method: AnyMethod) -> list[Table]:
    inputs = _method.example(MethodRequest(method=name).resolved(), 0)
    return [table for tables in inputs.tables.values() for table in tables]
