"""Taking what a method has trained back into Compare."""

import streamlit as st

from steerboard.kinds.method import saving
from steerboard.kinds.method.result import MethodResult
from steerboard.models import catalogue
from steerboard.serving.models import MOST_CANDIDATES
from steerboard.training.classifiers.blueprint import CLASSIFIERS
from steerboard.training.scorer import SCORERS
from steerboard.ui import save_form
from steerboard.ui.models import announce
from steerboard.ui.runs import PAGES
from steerboard.ui.text import errors_shown, literal


def offer_adapter(result: MethodResult, position: int, suggested: int = 0) -> None:
    trial, key = result.trials[position], f"{result.run}.{position}.adapter"
    if not (titles := {file.name: file.title for file in trial.assets("adapter")}) or not save_form.may_add_models():
        return
    with save_form.row():
        with save_form.form("Save the adapter as a model", key, "It will answer in Compare and at /v1.") as submit:
            file = st.radio("Which", titles, suggested, format_func=lambda name: literal(titles[name]))
            name = st.text_input("Name", f"{trial.settings['model'].rpartition('/')[2]} (tuned)", max_chars=200)
            submit(lambda: saving.save_adapter(name, result.run, trial=position, file=file).name)
        save_form.show_saved(key)


def offer_scorer(result: MethodResult, position: int) -> None:
    key = f"{result.run}.{position}.scorer"
    if not save_form.may_keep():
        return
    with save_form.row():
        if (saved := st.session_state.get(key)) in [each.name for each in SCORERS.all()]:
            st.markdown(f":green[:material/check:] Saved **{literal(saved)}**. It can judge in", width="content")
            st.page_link(PAGES / "review.py", label="Peer review", icon=":material/gavel:")
            _offer_best_of(saved, "primary")
        else:
            with save_form.form(
                "Save the scorer", key, "It can then judge answers, and pick the best of several."
            ) as submit:
                name = st.text_input("Name", "My scorer", max_chars=200)
                submit(lambda: saving.save_scorer(name, result.run, trial=position).name)


def offer_classifier(result: MethodResult, position: int) -> None:
    key = f"{result.run}.{position}.classifier"
    if (
        not (titles := {file.name: file.title for file in result.trials[position].assets("classifier")})
        or not save_form.may_keep()
    ):
        return
    with save_form.row():
        with save_form.form("Save a classifier", key, "A later run can then start from it, under Settings.") as submit:
            file = st.radio("Which", titles, format_func=lambda name: literal(titles[name]))
            name = st.text_input("Name", "My classifier", max_chars=200)
            submit(lambda: saving.save_classifier(name, result.run, trial=position, file=file).name)
        if (saved := st.session_state.get(key)) in [each.name for each in CLASSIFIERS.all()]:
            st.markdown(f":green[:material/check:] Saved **{literal(saved)}**.", width="content")


def show_classifiers() -> None:
    if saved := CLASSIFIERS.all():
        st.subheader("Classifiers", anchor=False)
    for each in saved:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                st.markdown(f"**{literal(each.name)}**")
                st.caption(literal(each.about))
            if save_form.may_add_models() and st.button(
                "Delete", icon=":material/delete:", type="tertiary", key=f"remove-classifier-{each.name}"
            ):
                with errors_shown():
                    saving.remove_classifier(each.name)
                    announce(f"Deleted {each.name}. Its run still holds a copy, until that is deleted too.")


def show_scorers() -> None:
    if scorers := SCORERS.all():
        st.subheader("Scorers", anchor=False)
    for scorer in scorers:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                st.markdown(f"**{literal(scorer.name)}**")
                st.caption(literal(f"It agreed with {scorer.accuracy} of held-out votes."))
            _offer_best_of(scorer.name, "secondary")
            if save_form.may_add_models() and st.button(
                "Remove", icon=":material/delete:", type="tertiary", key=f"remove-scorer-{scorer.name}"
            ):
                with errors_shown():
                    saving.remove_scorer(scorer.name)
                    announce(f"Removed {scorer.name}. Models that use it go on working.")


def _offer_best_of(scorer: str, look: save_form.Look) -> None:
    key, about = f"best-of.{scorer}", "It writes N answers and gives the scorer's pick, at N times the cost."
    if not save_form.may_add_models():
        return
    with save_form.form("Make a best-of-N model", key, about, look) as submit:
        model = st.selectbox("Model", [each.name for each in catalogue.all_models() if not each.best_of])
        candidates = st.number_input("N", 2, MOST_CANDIDATES, 4)
        name = st.text_input("Name", placeholder="The model's, with (best of N)", max_chars=200).strip()
        submit(lambda: saving.save_best_of(name or f"{model} (best of {candidates})", model, scorer, candidates).name)
    save_form.show_saved(key)
