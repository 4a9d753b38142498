"""Audit the original first. Then retrain it, unlearn in four ways, and audit each."""

import copy
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.files.tables import folded
from steerboard.lm import hardware
from steerboard.methods import classifying
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.unlearning import charts
from steerboard.methods.unlearning.audit import Array, accuracy, audit, matched
from steerboard.methods.unlearning.outcome import FILES, Marks, outcome
from steerboard.methods.unlearning.rows import Material
from steerboard.methods.unlearning.settings import Settings
from steerboard.methods.unlearning.unlearners import Rows, Unlearner
from steerboard.training.classifiers.networks import Classifier

WAYS: dict[str, Callable[[Unlearner], None]] = {
    charts.OWN: Unlearner.play,
    "Fine-tuning": Unlearner.fine_tune,
    "Gradient ascent": Unlearner.ascend,
    "Random labels": Unlearner.relabel,
}
FEWEST_MATCHED = 3


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    hardware.use_threads(environment.threads())
    run.plan(3 + len(WAYS))
    study = Study(material, settings, run)
    marks = {name: Marks(**run.step(name, partial(study.train, name))) for name in (charts.ORIGINAL, charts.RETRAINED)}
    error = run.step("Checking the gradient", lambda: study.unlearner().gradient_error())
    marks |= {name: Marks(**run.step(name, partial(study.unlearn, name))) for name in WAYS}
    return outcome(material, study.start.blueprint, marks, error, study.given)


class Study:
    def __init__(self, material: Material, settings: Settings, run: Run) -> None:
        self.material, self.settings, self.run = material, settings, run
        self.start, self.given = self._start()
        (blueprint := self.start.blueprint).check(examples := material.examples)
        self.inputs, self.targets = (
            torch.tensor(blueprint.inputs(examples.table)),
            torch.tensor(blueprint.targets(examples)),
        )
        self.played, self.validation, self.test = material.held_out(run.seed)
        self.kept = np.array([folded(label) != folded(material.whole_class) for label in examples.labels])
        self.pairs = [
            matched(material.forgotten, own, self.targets.numpy(), run.seed) for own in (self.validation, self.test)
        ]
        if min(len(members) for members, _ in self.pairs) < FEWEST_MATCHED:
            raise InputError("Too few unseen rows share a class with those to forget, so no audit is fair. Add some.")

    def train(self, name: str) -> dict[str, Any]:
        began, material = time.perf_counter(), self.material
        if self.given and name == charts.ORIGINAL:
            return self._marks(name, self.start, None, None)
        rows = np.r_[material.retained, material.forgotten] if name == charts.ORIGINAL else material.retained
        classifier = Classifier(self.start.blueprint, self.run.seed) if self.given else copy.deepcopy(self.start)
        classifying.train(
            classifier.placed(self.run.gpus), name, self._rows(rows), self.settings.training_epochs, self.run
        )
        return self._marks(name, classifier, None, time.perf_counter() - began)

    def unlearner(self) -> Unlearner:
        parts = (self.material.retained, self.material.forgotten, self.played[self.kept[self.played]])
        retained, forgotten, unseen = map(self._rows, parts)
        return Unlearner(copy.deepcopy(self._original), retained, forgotten, unseen, self.settings, self.run.seed)

    def unlearn(self, name: str) -> dict[str, Any]:
        """Keeps the epoch with the best merit. One that diverges ends the search."""
        unlearner, seconds = self.unlearner(), 0.0
        classifier = unlearner.classifier
        self._merit(name, 0, classifier)
        best = -np.inf, 0, 0.0, copy.deepcopy(classifier)
        for epoch in range(1, self.settings.epochs + 1):
            began = time.perf_counter()
            WAYS[name](unlearner)
            seconds += time.perf_counter() - began
            if (merit := self._merit(name, epoch, classifier)) is None:
                return self._marks(name, best[3], *best[1:3]) | {"diverged": epoch}
            if merit > best[0]:
                best = merit, epoch, seconds, copy.deepcopy(classifier)
            self.run.advance(epoch / self.settings.epochs)
        return self._marks(name, best[3], *best[1:3])

    def _merit(self, name: str, epoch: int, classifier: Classifier) -> float | None:
        """Validation accuracy, less how far the membership test is from guessing, or what is left of the class."""
        losses, right = self._judged(classifier, np.r_[self.material.forgotten, self.validation])
        if not losses.max() < 1e6:
            return None
        leak, skill = accuracy(*(losses[own] for own in self.pairs[0])), right[self._kept(self.validation)].mean()
        self.run.report(charts.LEAK, name, epoch, leak)
        self.run.report(charts.ACCURACY, name, epoch, skill)
        return skill - (right[self.material.forgotten].mean() if self.material.whole_class else abs(leak - 0.5))

    def _marks(self, name: str, classifier: Classifier, epoch: int | None, seconds: float | None) -> dict[str, Any]:
        if name in FILES:
            self.run.save(FILES[name], classifier.dump())
        material = self.material
        losses, right = self._judged(classifier, np.r_[material.retained, material.forgotten, self.test])
        if not np.isfinite(losses).all():
            raise InputError("The classifier's scores are not finite numbers, so it cannot be audited.")
        parts = (material.retained, material.forgotten, self._kept(self.test), self.test[~self.kept[self.test]])
        retained, forgotten, test, of_class = [(int(right[own].sum()), len(own)) for own in parts]
        found = audit(*(losses[own] for own in self.pairs[1]))
        return Marks(
            retained, forgotten, test, of_class, found, losses[material.forgotten].tolist(), epoch, seconds
        )._asdict()

    def _judged(self, classifier: Classifier, rows: Array) -> tuple[Array, Array]:
        """By row: its loss, and whether it is classified rightly. Other rows have 0."""
        (inputs, targets), losses, right = self._rows(rows), np.zeros(len(self.targets)), np.zeros(len(self.targets))
        logits = classifier.logits(inputs).double()
        losses[rows] = torch.nn.functional.cross_entropy(logits, targets, reduction="none").numpy()
        right[rows] = (logits.argmax(1) == targets).numpy()
        return losses, right

    def _start(self) -> tuple[Classifier, bool]:
        """The network, and whether it is the analyst's trained one. The rows to forget leave no trace in its scales."""
        origin, examples = self.material.origin, self.material.examples
        if origin.source and not examples.split_given:  # Nothing says which rows it has seen.
            return Classifier.pretrained(origin.source, sorted(set(examples.labels)), self.run.seed), False
        return origin.open(examples, self.material.retained.tolist(), self.run.seed)

    @cached_property
    def _original(self) -> Classifier:
        return Classifier.load(self.run.load(FILES[charts.ORIGINAL])).placed(self.run.gpus)

    def _rows(self, places: Array) -> Rows:
        return self.inputs[places], self.targets[places]

    def _kept(self, places: Array) -> Array:
        return places[self.kept[places]]
