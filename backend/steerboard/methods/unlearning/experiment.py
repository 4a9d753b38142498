"""Audits the original classifier, then retrains it and unlearns by four methods, and audits each result."""

import copy
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from steerboard.core.errors import InputError
from steerboard.files.tables import folded
from steerboard.methods import classifying
from steerboard.methods.contract import Outcome, Run, tracked
from steerboard.methods.unlearning.audit import Array, accuracy, audit, matched
from steerboard.methods.unlearning.data import Data, Settings
from steerboard.methods.unlearning.outcome import ACCURACY, FILES, LEAK, ORIGINAL, OWN, RETRAINED, Metrics, summarise
from steerboard.methods.unlearning.unlearners import Rows, Unlearner
from steerboard.training.classifiers.networks import Classifier

ARMS: dict[str, Callable[[Unlearner], None]] = {
    OWN: Unlearner.play,
    "Fine-tuning": Unlearner.fine_tune,
    "Gradient ascent": Unlearner.ascend,
    "Random labels": Unlearner.relabel,
}
FEWEST_MATCHED = 3


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    run.plan(3 + len(ARMS))
    study = Study(data, settings, run)
    results = {name: Metrics(**run.step(name, partial(study.train, name))) for name in (ORIGINAL, RETRAINED)}
    error = run.step("Checking the gradient", lambda: study.unlearner().gradient_error())
    results |= {name: Metrics(**run.step(name, partial(study.unlearn, name))) for name in ARMS}
    return summarise(data, study.start.blueprint, results, error, study.given)


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.data, self.settings, self.run = data, settings, run
        self.start, self.given = self._start()
        (blueprint := self.start.blueprint).check(examples := data.examples)
        self.inputs = torch.tensor(blueprint.inputs(examples.table))
        self.targets = torch.tensor(blueprint.targets(examples))
        self.played, self.validation, self.test = data.held_out(run.seed)
        self.kept = np.array([folded(label) != folded(data.whole_class) for label in examples.labels])
        classes = self.targets.numpy()
        self.pairs = [matched(data.forgotten, rows, classes, run.seed) for rows in (self.validation, self.test)]
        if min(len(members) for members, _ in self.pairs) < FEWEST_MATCHED:
            raise InputError("Too few unseen rows share a class with those to forget, so no audit is fair. Add some.")

    def train(self, name: str) -> dict[str, Any]:
        began, data = time.perf_counter(), self.data
        if self.given and name == ORIGINAL:
            return self._test(name, self.start, None, None)
        rows = np.r_[data.retained, data.forgotten] if name == ORIGINAL else data.retained
        classifier = Classifier(self.start.blueprint, self.run.seed) if self.given else copy.deepcopy(self.start)
        classifying.train(classifier, name, self._rows(rows), self.settings.training_epochs, self.run)
        return self._test(name, classifier, None, time.perf_counter() - began)

    def unlearner(self) -> Unlearner:
        parts = (self.data.retained, self.data.forgotten, self.played[self.kept[self.played]])
        retained, forgotten, unseen = map(self._rows, parts)
        return Unlearner(copy.deepcopy(self._original), retained, forgotten, unseen, self.settings, self.run.seed)

    def unlearn(self, name: str) -> dict[str, Any]:
        """Unlearn by one method, and test the epoch with the best validation score. Divergence ends it early."""
        unlearner, seconds = self.unlearner(), 0.0
        classifier = unlearner.classifier
        self._validate(name, 0, classifier)
        best_score, best = -np.inf, (copy.deepcopy(classifier), 0, 0.0)
        for epoch in tracked(self.run, range(1, self.settings.epochs + 1)):
            began = time.perf_counter()
            ARMS[name](unlearner)
            seconds += time.perf_counter() - began
            if (score := self._validate(name, epoch, classifier)) is None:
                return self._test(name, *best) | {"diverged": epoch}
            if score > best_score:
                best_score, best = score, (copy.deepcopy(classifier), epoch, seconds)
        return self._test(name, *best)

    def _validate(self, name: str, epoch: int, classifier: Classifier) -> float | None:
        """Chart an epoch and score it: accuracy less the leak, or less what it knows of the class. None if diverged."""
        losses, right = self._predict(classifier, np.r_[self.data.forgotten, self.validation])
        if not losses.max() < 1e6:
            return None
        leak, skill = accuracy(*(losses[rows] for rows in self.pairs[0])), right[self._kept(self.validation)].mean()
        self.run.report(LEAK, name, epoch, leak)
        self.run.report(ACCURACY, name, epoch, skill)
        return skill - (right[self.data.forgotten].mean() if self.data.whole_class else abs(leak - 0.5))

    def _test(self, name: str, classifier: Classifier, epoch: int | None, seconds: float | None) -> dict[str, Any]:
        if name in FILES:
            self.run.save(FILES[name], classifier.dump())
        data = self.data
        losses, right = self._predict(classifier, np.r_[data.retained, data.forgotten, self.test])
        if not np.isfinite(losses).all():
            raise InputError("The classifier's scores are not finite numbers, so it cannot be audited.")
        parts = (data.retained, data.forgotten, self._kept(self.test), self.test[~self.kept[self.test]])
        retained, forgotten, test, of_class = [(int(right[rows].sum()), len(rows)) for rows in parts]
        found = audit(*(losses[rows] for rows in self.pairs[1]))
        forgotten_losses = losses[data.forgotten].tolist()
        return Metrics(retained, forgotten, test, of_class, found, forgotten_losses, epoch, seconds)._asdict()

    def _predict(self, classifier: Classifier, rows: Array) -> tuple[Array, Array]:
        """Each example's loss, and whether it is classified correctly. Examples outside `rows` get 0."""
        (inputs, targets), losses, right = self._rows(rows), np.zeros(len(self.targets)), np.zeros(len(self.targets))
        logits = classifier.logits(inputs).double()
        losses[rows] = torch.nn.functional.cross_entropy(logits, targets, reduction="none").numpy()
        right[rows] = (logits.argmax(1) == targets).numpy()
        return losses, right

    def _start(self) -> tuple[Classifier, bool]:
        """Return the network, and whether it is the user's trained one. Its scales ignore the rows to forget."""
        origin, examples = self.data.origin, self.data.examples
        if origin.source and not examples.split_given:  # It is unknown which rows that model was trained on.
            return Classifier.pretrained(origin.source, sorted(set(examples.labels)), self.run.seed), False
        return origin.open(examples, self.data.retained.tolist(), self.run.seed)

    @cached_property
    def _original(self) -> Classifier:
        return Classifier.load(self.run.load(FILES[ORIGINAL])).placed(self.run.gpus)

    def _rows(self, places: Array) -> Rows:
        return self.inputs[places], self.targets[places]

    def _kept(self, places: Array) -> Array:
        """Those rows that are not of a forgotten class."""
        return places[self.kept[places]]
