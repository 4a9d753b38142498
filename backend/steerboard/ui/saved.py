"""The controls that save what a run has made under a name: adapters, dials, scorers and classifiers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import streamlit as st

from steerboard.access import visitors
from steerboard.kinds.method import saving
from steerboard.kinds.method.result import MethodResult
from steerboard.kinds.steer import dials
from steerboard.models import catalogue
from steerboard.safety.vectors import FILES, NO_GATE
from steerboard.serving.models import MOST_CANDIDATES
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS
from steerboard.ui.downloads import download_button
from steerboard.ui.runs import PAGES
from steerboard.ui.text import errors_shown, literal
from steerboard.ui.widgets import flex_row

ButtonType = Literal["primary", "secondary"]


def offer_assets(result: MethodResult, position: int, suggested_adapter: int) -> None:
    """Offer to save each type of thing that a finished trial has made."""
    trial = result.trials[position]
    _offer_adapter(result, position, suggested_adapter)
    _offer_classifier(result, position)
    if trial.assets("scorer"):
        _offer_scorer(result, position)
    if result.method and result.method.makes_dial and trial.metrics["works"]:
        offer_dial(result.run, trial.settings["model"], 1, position, files=False)


def _offer_adapter(result: MethodResult, position: int, suggested: int) -> None:
    trial, key = result.trials[position], f"{result.run}.{position}.adapter"
    if not (titles := {file.name: file.title for file in trial.assets("adapter")}) or not visitors.current().admin:
        return
    with flex_row(key="handover"):
        with _save_form("Save the adapter as a model", key, "It will answer in Compare and at /v1."):
            file = st.radio("Which", titles, suggested, format_func=lambda name: literal(titles[name]))
            name = st.text_input("Name", f"{trial.settings['model'].rpartition('/')[2]} (tuned)", max_chars=200)
            _save_button(key, partial(saving.save_adapter, name, result.run, trial=position, file=file))
        _show_saved_model(key)


def offer_dial(run_id: str, model: str, strength: float, trial: int = 0, *, files: bool = True) -> None:
    """Offer to save this strength as a model and, with `files`, to export it."""
    key = f"{run_id}.{trial}.saved"
    about = "It will answer with the dial at this strength, in Compare and at /v1."
    with flex_row(key="handover"):
        if visitors.current().admin:
            with _save_form(f"Save strength {strength:g} as a model", key, about):
                name = st.text_input("Name", f"{model.rpartition('/')[2]} (safety {strength:g})", max_chars=200)
                _save_button(key, partial(dials.save_dial, name, strength, run=run_id, trial=trial))
        if files:
            with st.popover("Export this setting", icon=":material/download:"):
                for file_name, file in FILES.items():
                    content = partial(dials.export, file_name, strength, run=run_id, trial=trial)
                    download_button(file.title, [run_id], content, file_name, width="stretch")
                st.caption(NO_GATE, width=340)
        _show_saved_model(key, "curve", "Safety curve", "ssid_chart")


def _offer_scorer(result: MethodResult, position: int) -> None:
    key = f"{result.run}.{position}.scorer"
    if visitors.current().limited:
        return
    with flex_row(key="handover"):
        if (saved := st.session_state.get(key)) in [each.name for each in SCORERS.all()]:
            _confirm_saved(saved, " It can judge in")
            st.page_link(PAGES / "review.py", label="Peer review", icon=":material/gavel:")
            offer_best_of(saved, "primary")
        else:
            with _save_form("Save the scorer", key, "It can then judge answers, and pick the best of several."):
                name = st.text_input("Name", "My scorer", max_chars=200)
                _save_button(key, partial(saving.save_scorer, name, result.run, trial=position))


def _offer_classifier(result: MethodResult, position: int) -> None:
    trial, key = result.trials[position], f"{result.run}.{position}.classifier"
    if not (titles := {file.name: file.title for file in trial.assets("classifier")}) or visitors.current().limited:
        return
    with flex_row(key="handover"):
        with _save_form("Save a classifier", key, "A later run can then start from it, under Settings."):
            file = st.radio("Which", titles, format_func=lambda name: literal(titles[name]))
            name = st.text_input("Name", "My classifier", max_chars=200)
            _save_button(key, partial(saving.save_classifier, name, result.run, trial=position, file=file))
        if (saved := st.session_state.get(key)) in [each.name for each in CLASSIFIERS.all()]:
            _confirm_saved(saved)


def offer_best_of(scorer: str, button_type: ButtonType) -> None:
    key, about = f"best-of.{scorer}", "It writes N answers and gives the scorer's pick, at N times the cost."
    if not visitors.current().admin:
        return
    with _save_form("Make a best-of-N model", key, about, button_type):
        model = st.selectbox("Model", [each.name for each in catalogue.all_models() if not each.best_of])
        candidates = st.number_input("N", 2, MOST_CANDIDATES, 4)
        name = st.text_input("Name", placeholder="The model's, with (best of N)", max_chars=200).strip()
        name = name or f"{model} (best of {candidates})"
        _save_button(key, partial(saving.save_best_of, name, model, scorer, candidates))
    _show_saved_model(key)


@contextmanager
def _save_form(label: str, key: str, about: str, button_type: ButtonType = "primary") -> Iterator[None]:
    # The saved name is part of the popover's key, so that saving closes it.
    with st.popover(label, icon=":material/bookmark_add:", type=button_type, key=f"{key}.{st.session_state.get(key)}"):
        st.caption(about)
        with st.form(f"{key}.form", border=False):
            yield


def _save_button(key: str, save: Callable[[], Any]) -> None:
    """The name of what `save` returns goes into the session state under `key`."""
    if st.form_submit_button("Save", type="primary"):
        with errors_shown():
            st.session_state[key] = save().name
            st.rerun()


def _show_saved_model(key: str, page: str = "evaluate", label: str = "Evaluate", icon: str = "grid_on") -> None:
    """Once the model is saved, link to Compare and to one more page that can use it."""
    if (saved := st.session_state.get(key)) and catalogue.listed(saved):
        _confirm_saved(saved, " Choose it in")
        st.page_link(PAGES / "compare.py", label="Compare", icon=":material/compare_arrows:")
        st.page_link(PAGES / f"{page}.py", label=label, icon=f":material/{icon}:")


def _confirm_saved(name: str, more: str = "") -> None:
    st.markdown(f":green[:material/check:] Saved **{literal(name)}**.{more}", width="content")
