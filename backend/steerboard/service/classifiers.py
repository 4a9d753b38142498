"""Classifiers that are kept by name, for later runs to start from."""

from pydantic import BaseModel, Field

from steerboard.errors import InputError
from steerboard.service import catalogue, downloads, keeping
from steerboard.service.access import visitors
from steerboard.service.trials import Download, Trial
from steerboard.store.shelves import classifiers
from steerboard.training.classifiers.blueprint import Blueprint, saved_key


class SavedClassifier(BaseModel):
    name: str
    key: str = Field(description="Its file's digest.")
    run: str
    about: str
    created: float


def all_saved() -> list[SavedClassifier]:
    return [SavedClassifier(**definition) for definition in classifiers.definitions()]


def files_of(trial: Trial) -> list[Download]:
    return [file for file in trial.downloads if file.name.startswith("classifier") and file.rows is None]


def save_classifier(name: str, run: str, *, trial: int = 0, file: str | None = None) -> SavedClassifier:
    """Keep a classifier that a run has trained. `file` picks among several."""
    visitors.require_member("save classifiers")
    result, name = keeping.finished(run, trial), catalogue.well_formed(name)
    if name.casefold() in (each.name.casefold() for each in all_saved()):
        raise InputError(f"There is already a classifier named {name}. Give this one another name.")
    if not (titles := {each.name: each.title for each in files_of(result.trials[trial])}):
        raise InputError("That run trained no classifier.")
    if (file := file or next(iter(titles))) not in titles:
        raise InputError(f"That run has no classifier '{file[:80]}'. It has: {', '.join(titles)}.")
    blueprint = Blueprint.of(content := downloads.download(result, trial, file), "That run's classifier")
    classifiers.add(name, content, {"run": result.run, "about": f"{titles[file]}. {blueprint.summary}"})
    return next(each for each in all_saved() if each.name == name)


def remove(name: str) -> None:
    """With its file, since it may hold what someone has asked to have forgotten."""
    visitors.require_admin("delete classifiers")
    key = saved_key(name)
    classifiers.remove(name)
    classifiers.shred(key)
