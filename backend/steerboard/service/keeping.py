"""Keeping what a method has trained: an adapter as a named model, a scorer, and best-of-N models that use one."""

import hashlib
import tempfile
from pathlib import Path

from steerboard import settings
from steerboard.errors import InputError, StoreError
from steerboard.methods.estimates import stated
from steerboard.service import catalogue, downloads, keys, runs
from steerboard.service.access import visitors
from steerboard.service.catalogue import SavedScorer
from steerboard.service.results import MethodResult
from steerboard.service.trials import Download, Trial
from steerboard.serving import adapters
from steerboard.serving.models import MOST_CANDIDATES, BestOf, Model
from steerboard.store.shelves import scorers
from steerboard.training.scorer import FILE


def adapters_of(trial: Trial) -> list[Download]:
    """The method's own comes first."""
    return [file for file in trial.downloads if file.name.startswith("adapter") and file.name.endswith(".zip")]


def has_scorer(trial: Trial) -> bool:
    return any(file.name == FILE for file in trial.downloads)


def save_adapter(name: str, run: str, *, trial: int = 0, file: str | None = None) -> Model:
    """Add a model that answers with an adapter that a run has trained. `file` picks among several."""
    visitors.require_admin("add models")
    result, name = finished(run, trial), catalogue.checked_name(name)
    offered = [each.name for each in adapters_of(result.trials[trial])]
    if not offered:
        raise InputError("That run trained no adapter.")
    if file is not None and file not in offered:
        raise InputError(f"That run has no adapter '{file[:80]}'. It has: {', '.join(offered)}.")
    base = result.models[result.trials[trial].settings["model"]]
    folder = _unpacked(downloads.download(result, trial, file or offered[0]))
    adapters.check_fit(folder, base.source)
    engine = "embedded" if adapters.is_segmented(folder) else base.engine
    return catalogue.register(base.model_copy(update={"name": name, "adapter": str(folder), "engine": engine}))


def save_scorer(name: str, run: str, *, trial: int = 0) -> SavedScorer:
    """Keep a run's reward model, to judge in a peer review or to make best-of-N models."""
    visitors.require_member("save scorers")
    result, name = finished(run, trial), catalogue.checked_name(name)
    if not has_scorer(own := result.trials[trial]):
        raise InputError("That run trained no scorer.")
    accuracy = stated(next(each for each in own.scores if each.value == own.metrics["scorer_accuracy"]), ".1%")
    scorers.add(name, downloads.download(result, trial, FILE), {"run": result.run, "accuracy": accuracy})
    return catalogue.scorer(name)


def remove_scorer(name: str) -> None:
    """Models and runs that use it go on working."""
    visitors.require_admin("remove scorers")
    scorers.remove(catalogue.scorer(name).name)


def save_best_of(name: str, model: str, scorer: str, candidates: int = 4) -> Model:
    """Add a model that writes `candidates` answers, and gives the one that the scorer ranks first."""
    visitors.require_admin("add models")
    if not (isinstance(candidates, int) and 2 <= candidates <= MOST_CANDIDATES):
        raise InputError(f"A best-of-N model writes 2 to {MOST_CANDIDATES} answers, not {candidates}.")
    if (base := catalogue.offered(model)).best_of:
        raise InputError(f"{base.name} already picks among its answers. Choose the model that it was made from.")
    best_of = BestOf(scorer=scorer, key=catalogue.scorer(scorer).key, candidates=candidates)
    return catalogue.register(keys.named_copy(base, catalogue.checked_name(name), best_of=best_of))


def finished(run: str, trial: int) -> MethodResult:
    if not isinstance(result := runs.load_result(run), MethodResult):
        raise InputError("That is not a method's run, so it has trained nothing.")
    if not (0 <= trial < result.total and result.trials[trial].done):
        raise InputError(f"Trial {trial} of that run has not finished.")
    return result


def _unpacked(archive: bytes) -> Path:
    """Into the home folder, where it outlives the run. It appears whole or not at all."""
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
