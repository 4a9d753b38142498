"""Saving what a method has trained under a name: an adapter as a model, a scorer or a classifier."""

import hashlib
import tempfile
from pathlib import Path

from steerboard.access import visitors
from steerboard.core import settings
from steerboard.core.errors import InputError, StoreError
from steerboard.kinds.loading import load_result
from steerboard.kinds.method.request import Download, Trial
from steerboard.kinds.method.result import MethodResult
from steerboard.lm import adapters
from steerboard.measures.reporting import AssetType, stated
from steerboard.models import catalogue, keys
from steerboard.serving.models import MOST_CANDIDATES, BestOf, Model
from steerboard.training.classifiers.blueprint import CLASSIFIERS, ClassifierSpec, SavedClassifier
from steerboard.training.scorer import SCORERS, SavedScorer

NO_SCORER = "none. The method reward_models trains one"


def save_adapter(name: str, run: str, *, trial: int = 0, file: str | None = None) -> Model:
    """Add a model that answers with an adapter that a run has trained. `file` picks among several."""
    visitors.require_admin("add models")
    (result, own), name = _finished(run, trial), catalogue.checked_name(name)
    folder = _unpacked(result.download(trial, _chosen(own, "adapter", file).name))
    base = result.models[own.settings["model"]]
    adapters.check_fit(folder, base.source)
    engine = "embedded" if adapters.is_segmented(folder) else base.engine
    return catalogue.register(base.model_copy(update={"name": name, "adapter": str(folder), "engine": engine}))


def save_scorer(name: str, run: str, *, trial: int = 0) -> SavedScorer:
    """Keep a run's reward model, to judge in a peer review or to make best-of-N models."""
    visitors.require_member("save scorers")
    (result, own), name = _finished(run, trial), catalogue.checked_name(name)
    content = result.download(trial, _chosen(own, "scorer").name)
    accuracy = stated(next(each for each in own.scores if each.value == own.metrics["scorer_accuracy"]), ".1%")
    return SCORERS.add(name, {"run": result.run, "accuracy": accuracy}, content)


def save_classifier(name: str, run: str, *, trial: int = 0, file: str | None = None) -> SavedClassifier:
    """Keep a classifier that a run has trained. `file` picks among several."""
    visitors.require_member("save classifiers")
    (result, own), name = _finished(run, trial), catalogue.well_formed(name)
    if name.casefold() in (each.name.casefold() for each in CLASSIFIERS.all()):
        raise InputError(f"There is already a classifier named {name}. Give this one another name.")
    content = result.download(trial, (chosen := _chosen(own, "classifier", file)).name)
    about = f"{chosen.title}. {ClassifierSpec.of(content, 'That run’s classifier').summary}"
    return CLASSIFIERS.add(name, {"run": result.run, "about": about}, content)


def remove_classifier(name: str) -> None:
    """Delete a classifier. Its file goes with its last name, since it may hold data to be forgotten."""
    visitors.require_admin("delete classifiers")
    key = CLASSIFIERS.find(name).key
    CLASSIFIERS.remove(name)
    if all(each.key != key for each in CLASSIFIERS.all()):
        CLASSIFIERS.delete_file(key)


def remove_scorer(name: str) -> None:
    """Take a scorer off the list. Models and runs that use it go on working."""
    visitors.require_admin("remove scorers")
    SCORERS.remove(SCORERS.find(name, NO_SCORER).name)


def save_best_of(name: str, model: str, scorer: str, candidates: int = 4) -> Model:
    """Add a model that writes `candidates` answers, and gives the one that the scorer ranks first."""
    visitors.require_admin("add models")
    if not (isinstance(candidates, int) and 2 <= candidates <= MOST_CANDIDATES):
        raise InputError(f"A best-of-N model writes 2 to {MOST_CANDIDATES} answers, not {candidates}.")
    if (base := catalogue.offered(model)).best_of:
        raise InputError(f"{base.name} already picks among its answers. Choose the model that it was made from.")
    best_of = BestOf(scorer=scorer, key=SCORERS.find(scorer, NO_SCORER).key, candidates=candidates)
    return catalogue.register(keys.named_copy(base, catalogue.checked_name(name), best_of=best_of))


def _finished(run: str, trial: int) -> tuple[MethodResult, Trial]:
    if not isinstance(result := load_result(run), MethodResult):
        raise InputError("That is not a method's run, so it has trained nothing.")
    return result, result.finished_trial(trial)


def _chosen(trial: Trial, type: AssetType, file: str | None = None) -> Download:
    """The trial's download of that type. By default it is the first, which is the method's own."""
    if not (offered := {each.name: each for each in trial.assets(type)}):
        raise InputError(f"That run trained no {type}.")
    if (file := file or next(iter(offered))) not in offered:
        raise InputError(f"That run has no {type} '{file[:80]}'. It has: {', '.join(offered)}.")
    return offered[file]


def _unpacked(archive: bytes) -> Path:
    """Unpack an adapter into the home folder, where it outlives the run. It appears whole or not at all."""
    folder = settings.home() / "adapters" / hashlib.sha256(archive).hexdigest()[:16]
    try:
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            adapters.unpack(archive, whole := Path(draft) / "adapter")
            if not folder.exists():
                whole.rename(folder)
    except OSError as error:
        if not folder.exists():  # Someone else may just have saved the same one.
            raise StoreError(f"The adapter cannot be written to {folder}: {error.strerror}.") from error
    return folder
