"""A method's form, derived from its declaration."""

import re
from functools import partial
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
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.ui import uploads
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import grid, kept, model_names, set_fields, with_current

EXAMPLE, OWN = "Example", "My files"
COLUMNS = 3


def fill_form(method: AnyMethod, request: MethodRequest) -> None:
    defaults = {name: field.default for name, field in method.settings.model_fields.items()}
    settings = defaults | dict(method.presets[request.preset].values) | request.settings
    values = {f"setting.{name}": value for name, value in settings.items()}
    values |= request.model_dump(include={"preset", "seed", "seeds"})
    values["preset"] = "quick" if visitors.current().limited else request.preset
    values["source"] = OWN if request.uploads and not _bars_uploads(method) else EXAMPLE
    values["swept"] = request.sweep and request.sweep.setting
    values["values"] = ", ".join(map(str, request.sweep.values)) if request.sweep else ""
    set_fields(method.name, values)
    if request.uploads:
        with errors_shown():
            given = runs.load_result(st.session_state[f"{method.name}.run"]).replay_fields()["inputs"]
            for wanted in method.inputs:
                if not wanted.private:
                    uploads.hold(method.name, wanted, given.get(wanted.name, []))


def source_and_preset(method: AnyMethod) -> tuple[bool, PresetName]:
    """Returns whether the analyst brings their own data, and the chosen preset."""
    name = method.name

    def take_preset() -> None:
        set_fields(f"{name}.setting", method.presets[st.session_state[f"{name}.preset"]].values)

    with st.container(horizontal=True, gap="medium"):
        sources = [EXAMPLE, OWN] if method.inputs and not _bars_uploads(method) else [EXAMPLE]
        own = st.segmented_control("Data", sources, required=True, **kept(f"{name}.source")) == OWN
        preset = st.segmented_control(
            "Size",
            ["quick"] if visitors.current().limited else list(method.presets),
            format_func=str.capitalize,
            required=True,
            on_change=take_preset,
            **kept(f"{name}.preset"),
        )
    st.caption(f"{'' if own else method.example_note} {method.presets[preset].note}")
    if _bars_uploads(method):
        st.caption("A public demo is no place for private rows. To use your own, run Steerboard yourself.")
    return own, preset


def show_example(method: AnyMethod) -> None:
    label = "See the example's files"
    with st.popover(label, icon=":material/table_view:", type="tertiary", on_change="rerun", key="sample") as sample:
        if sample.open:
            st.caption("Your own files can look like these.")
            for table in _example_tables(method.name, method):
                content = example_file(table)
                st.download_button(table.name, content, table.name, icon=":material/download:", on_click="ignore")
                with st.container(width=640):
                    uploads.show_preview(table)


def leading(method: AnyMethod) -> dict[str, Any]:
    """The settings that are never folded away: models and long texts."""
    schemas = method.settings.model_json_schema()["properties"]
    models = _widgets(method, method.marked("model"))
    return models | {name: _widget(method, name, schemas[name]) for name in method.marked("long")}


def settings(method: AnyMethod, own: bool) -> dict[str, Any]:
    """The settings that `leading` does not draw."""
    left_out = method.marked("model") + method.marked("long") + (method.marked("example_only") if own else [])
    left_out += method.marked("weights") if visitors.current().limited else []
    names = [name for name in method.settings.model_fields if name not in left_out]
    rare = [name for name in names if name in method.marked("rare")]
    values = _widgets(method, [name for name in names if name not in rare])
    if rare:
        with st.expander("Rare settings", type="compact"):
            values |= _widgets(method, rare)
    return values


def sweep(method: AnyMethod, own: bool) -> dict[str, Any]:
    name = method.name
    numeric = [each for each in numeric_settings(method) if not (own and each in method.marked("example_only"))]
    setting, values, seed, seeds = st.columns([2, 2, 1, 1])
    titled = partial(setting_title, method)
    swept = setting.selectbox("Setting to sweep", numeric, None, titled, placeholder="None", **kept(f"{name}.swept"))
    text = values.text_input("Values to try", placeholder="0.1, 0.5, 1", disabled=not swept, **kept(f"{name}.values"))
    why_seeds = "Several show how much is chance."
    return {
        "seed": seed.number_input("Seed", 0, 2**31 - 1, **kept(f"{name}.seed")),
        "seeds": seeds.number_input("Seeds to try", 1, MOST_SEEDS, help=why_seeds, **kept(f"{name}.seeds")),
        "sweep": {"setting": swept, "values": re.findall(r"[^\s,;]+", text or "")} if swept else None,
    }


def check(own: bool, inputs: dict[str, list[Any]], trials: dict[str, Any]) -> None:
    if own and not any(inputs.values()):
        raise InputError("Add a file first, or choose the example.")
    if trials["sweep"] and not trials["sweep"]["values"]:
        raise InputError("Give the values to try, such as 10, 20, 40.")


def _bars_uploads(method: AnyMethod) -> bool:
    """A demo's visitors may not bring their own files to a method whose inputs are private."""
    return visitors.current().limited and any(wanted.private for wanted in method.inputs)


def _widgets(method: AnyMethod, names: list[str]) -> dict[str, Any]:
    values, schemas = {}, method.settings.model_json_schema()["properties"]
    for column, name in grid(names, COLUMNS, vertical_alignment="bottom"):
        with column:
            values[name] = _widget(method, name, schemas[name])
    return values


def _widget(method: AnyMethod, name: str, schema: dict[str, Any]) -> Any:
    key, label = f"{method.name}.setting.{name}", setting_title(method, name)
    common: dict[str, Any] = {"help": literal(schema.get("description", "")) or None, **kept(key)}
    if "anyOf" in schema:  # An optional setting.
        schema = schema | schema["anyOf"][0]
        common |= {"value": None} if schema.get("type") in ("integer", "number") else {}
    if schema.get("model"):
        return st.selectbox(label, with_current(model_names(), key), **common)
    if schema.get("classifier"):
        names = with_current(["", *(each.name for each in CLASSIFIERS.all())], key)
        return st.selectbox(label, names, format_func=lambda name: name or "(none)", **common)
    if "enum" in schema:
        return st.selectbox(label, schema["enum"], **common)
    if schema["type"] == "boolean":
        return st.toggle(label, **common)
    if schema["type"] == "string":
        return (st.text_area if schema.get("long") else st.text_input)(label, **common)
    number = int if schema["type"] == "integer" else float
    low, high = (None if bound is None else number(bound) for bound in (schema.get("minimum"), schema.get("maximum")))
    if number is int:
        return st.number_input(label, low, high, step=1, **common)
    return st.number_input(label, low, high, step=float(abs(schema.get("default") or 1)) / 10, format="%g", **common)


@st.cache_resource(show_spinner=False)
def _example_tables(name: str, _method: AnyMethod) -> list[Table]:
    inputs = _method.example(MethodRequest(method=name).resolved(), 0)
    return [table for tables in inputs.tables.values() for table in tables]
