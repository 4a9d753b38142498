"""The Evaluate page's form."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from steerboard import runs
from steerboard.checks.contains import EXPECTED
from steerboard.checks.contract import Check
from steerboard.core import formatting
from steerboard.core.errors import InputError, NotFoundError
from steerboard.kinds.evaluate import example
from steerboard.kinds.evaluate.intake import prompts_in, read_evaluation
from steerboard.kinds.evaluate.reading import ROLES, prompt_sheets
from steerboard.kinds.evaluate.request import MOST_CONTESTANTS, EvaluateRequest
from steerboard.kinds.registry import example_of
from steerboard.methods.contract import Input
from steerboard.ui import uploads
from steerboard.ui.kinds import compare
from steerboard.ui.widgets import grid, kept, model_names, set_fields, sets, with_current

BUILT_IN, PROMPTS, ANSWERS = "Built in", "My prompts", "My answers"
NO_JUDGE = "None"
EXAMPLE = example_of("evaluate")
FILES = {
    PROMPTS: Input(
        "prompts",
        "Prompts",
        "A table with a prompt column, and any of category, expected and turn_2. promptfoo's, Inspect's and MT-Bench's "
        "files read as they are.",
        ROLES,
        reader=prompt_sheets,
    ),
    ANSWERS: Input(
        "answers",
        "Answers",
        "Written elsewhere: a table with prompt, model and answer, or an "
        "export from promptfoo, ChainForge or Steerboard.",
        ROLES,
        reader=prompt_sheets,
    ),
}
BY_EXPECTED: dict[str, Check | None] = {
    "Contains it": EXPECTED,
    "Is exactly it": EXPECTED.model_copy(update={"kind": "exact"}),
    "Is close in meaning": Check(kind="similar"),
    "Agrees with it, says a judge": Check(kind="rubric"),
    "Do not check": None,
}
# The checks that have a text box, each with the options that the form gives it.
TYPED: dict[str, dict[str, Any]] = {"contains": {"ignore_case": True}, "pattern": {}, "rubric": {}}

_key = partial(kept, "evaluate")


def fill_form(request: EvaluateRequest) -> None:
    own = request.prompts != EvaluateRequest(**EXAMPLE).prompts
    values: dict[str, Any] = {
        "source": ANSWERS if request.imported else PROMPTS if own else BUILT_IN,
        "linked": request if own or request.imported else None,
        "count": len(request.contestants),
        "judge": request.judge or NO_JUDGE,
    }
    set_fields("evaluate", values | _check_fields(request.checks))
    entrants = request.contestants or EXAMPLE["contestants"]
    for column in range(MOST_CONTESTANTS):
        fields = dict(entrants[column % len(entrants)])
        set_fields(f"evaluate.{column}", fields if column < len(entrants) else fields | {"label": ""})


def source() -> list[dict[str, Any]]:
    def adjust_models() -> None:
        state["evaluate.count"] = 0 if state["evaluate.source"] == ANSWERS else state["evaluate.count"] or 2

    state, sources = st.session_state, [BUILT_IN, PROMPTS, ANSWERS]
    chosen = st.segmented_control("What to evaluate", sources, required=True, on_change=adjust_models, **_key("source"))
    with st.container():
        if chosen == BUILT_IN:
            size = len(example.ROWS)
            st.caption(f"{size} short, model-written prompts in four categories. Three quarters have a check.")
            return []
        if given := uploads.ask_for("evaluate", FILES[str(chosen)]):
            st.text_area(
                "Template (optional)",
                height=68,
                placeholder="Translate into {{language}}: {{text}}",
                help="Each {{column}} is replaced by that row's cell. Braces inside a cell stay as they are.",
                **_key("template"),
            )
        elif linked := state["evaluate.linked"]:
            prompts = formatting.count(len(linked.prompts), "prompt")
            st.caption(f"Without a file, the opened run's {prompts} are used again.")
    return given


def contestants() -> list[dict[str, Any]]:
    names, count, chosen = model_names(), st.session_state["evaluate.count"], []
    for column, place in grid(range(count), min(4, max(2, count))):
        with column:
            chosen.append(compare.contestant(place, names, "evaluate", _label_and_prices))
    with st.container(horizontal=True):
        for label, icon, to in (("Add a model", "add", count + 1), ("Remove the last", "remove", count - 1)):
            blocked = not 0 <= to <= MOST_CONTESTANTS
            st.button(label, icon=f":material/{icon}:", type="tertiary", disabled=blocked, **sets("evaluate.count", to))
    return chosen


def checks() -> dict[str, Any]:
    left, right = st.columns(2)
    choice = left.selectbox("Where a row has an expected answer, the answer…", BY_EXPECTED, **_key("expected"))
    by_expected = BY_EXPECTED[choice]
    found: list[Any] = [by_expected.model_dump()] if by_expected else []
    if by_expected and by_expected.kind == "similar":
        about = "The cosine of two sentence embeddings. A wrong name or number hardly lowers it."
        found[0]["threshold"] = right.slider("Least similarity", 0.0, 1.0, step=0.01, help=about, **_key("threshold"))
    left, right = st.columns(2)
    texts = {
        "contains": left.text_input("Every answer contains", **_key("contains")),
        "pattern": right.text_input("Every answer matches the pattern", placeholder="^(Yes|No)", **_key("pattern")),
        "rubric": left.text_input("Every answer meets the rubric", placeholder="It is polite.", **_key("rubric")),
    }
    judges = with_current([NO_JUDGE, *model_names()], "evaluate.judge")
    about = "It grades by rubrics. The built-in models do that badly."
    judge = right.selectbox("Judge", judges, help=about, **_key("judge"))
    found += [{"kind": kind, "values": [text], **TYPED[kind]} for kind, text in texts.items() if text.strip()]
    if st.toggle("Every answer is JSON", **_key("json")):
        found.append({"kind": "json"})
    if others := st.session_state["evaluate.others"]:
        st.text("Also, as in the opened run: " + "; ".join(check.name for check in others))
    return {"checks": [*found, *others], "judge": "" if judge == NO_JUDGE else judge}


def data_in(given: list[dict[str, Any]]) -> dict[str, Any]:
    state = st.session_state
    if (chosen := state["evaluate.source"]) == BUILT_IN:
        return prompts_in(None)
    if given:
        fields = read_evaluation(**given[0], template=state["evaluate.template"])
    elif state["evaluate.linked"]:
        fields = state["evaluate.linked"].model_dump(include={"prompts", "imported", "source", "notes"})
    else:
        raise InputError("Add a file, or choose the built-in prompts.")
    if chosen == ANSWERS and not fields["imported"]:
        raise InputError("That file holds no answers. It needs the columns model and answer, or promptfoo's own.")
    return fields | ({"imported": []} if chosen == PROMPTS else {})


def last_try() -> str:
    """The id of the run on the page if it tried only a few rows, so that its answers can be reused."""
    with suppress(NotFoundError):
        if shown := st.session_state["evaluate.run"]:
            return shown if getattr(runs.load_result(shown).request, "sample", None) else ""
    return ""


def offer_example() -> None:
    icon = ":material/download:"
    st.download_button("An example file", example.example_file, "prompts.csv", "text/csv", type="tertiary", icon=icon)


def _label_and_prices(prefix: str) -> dict[str, Any]:
    def price(side: str) -> float | None:
        label = f"Price of a million {side} tokens ($)"
        return st.number_input(
            label, 0.0, 1e6, None, 0.1, "%g", placeholder="Not known", **kept(f"{prefix}.{side}_price")
        )

    label = st.text_input("Label", placeholder="Its name, with what sets it apart", **kept(f"{prefix}.label"))
    return {"label": label, "input_price": price("input"), "output_price": price("output")}


def _check_fields(checks: list[Check]) -> dict[str, Any]:
    """The form's values for these checks. Those that it has no field for are kept under `others`."""
    fields: dict[str, Any] = {"expected": "Do not check", "threshold": 0.8, "json": False, "others": []}
    fields |= dict.fromkeys(TYPED, "")
    for check in checks:
        at_default = check.model_copy(update={"threshold": 0.8})
        choice = next((name for name, each in BY_EXPECTED.items() if each == at_default), None)
        fits_a_box = fields.get(check.kind) == "" and check.values
        if choice and not BY_EXPECTED[fields["expected"]]:
            fields |= {"expected": choice, "threshold": max(0.0, check.threshold)}
        elif check == Check(kind="json"):
            fields["json"] = True
        elif fits_a_box and check == Check(kind=check.kind, values=check.values[:1], **TYPED[check.kind]):
            fields[check.kind] = check.values[0]
        else:
            fields["others"].append(check)
    return fields
