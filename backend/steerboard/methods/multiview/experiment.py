"""Scores the network and its baselines on repeated 80/20 splits, then trains a classifier on all labelled rows."""

import time
from collections import deque
from dataclasses import fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from steerboard.methods.contract import Outcome, Run
from steerboard.methods.multiview import outcome
from steerboard.methods.multiview.classifier import Classifier, from_bytes
from steerboard.methods.multiview.data import Settings
from steerboard.methods.multiview.fitting import FOLDS, Places, Training, folds, limited, separation
from steerboard.methods.multiview.network import Recipe
from steerboard.methods.multiview.outcome import BY_EPOCH, BY_SPLIT, CLASSIFIER_FILE, NAMES, Split
from steerboard.methods.multiview.views import Features, Rows

VARIANTS: dict[str, dict[str, Any]] = {
    "mamc": {},
    "plain_network": {"alpha": 0, "beta": 0},
    "no_instance_loss": {"alpha": 0},
    "no_prototype_loss": {"beta": 0},
    "no_expansion": {"expand": False},
}
CHARTED = ("mamc", "plain_network")
GRID = [(0.1, 1.0), (0.01, 1.0), (0.1, 0.1), (1.0, 1.0)]  # α and β. The first wins a tie.


class Fit:
    """The steps that share one set of training rows. `number` names the split, and seeds it."""

    def __init__(self, rows: Rows, pool: Places, test: Places, number: int, settings: Settings, run: Run) -> None:
        self._rows, self._test, self._number, self._settings, self._run = rows, test, number, settings, run
        rng = np.random.default_rng([run.seed, 1, number])
        self.places = limited(rows, pool, settings.training_rows, settings.rows_per_class, rng)
        self._seed = int(rng.integers(2**31))
        self._device = "cuda" if run.gpus and torch.cuda.is_available() else "cpu"
        self._recipe = Recipe(**settings.model_dump(include={field.name for field in fields(Recipe)}))

    @cached_property
    def _training(self) -> Training:
        return Training(self._rows, self.places)

    def tune(self) -> None:
        """Choose α and β on a fifth of the training rows. Test rows play no part."""
        if self._settings.tune:
            alpha, beta = self._run.step(f"Tuning {self._number + 1}", self._best_weights)
            self._recipe = replace(self._recipe, alpha=alpha, beta=beta)

    def linear_baselines(self) -> dict[str, Any]:
        alone, joined, averaged = self._training.linear_predictions(self._test)
        best = max(self._accuracy(classes, self._test) for classes in alone.values())
        self._run.report(BY_SPLIT, "Best single view", self._number + 1, best)
        self._run.report(BY_SPLIT, NAMES["joined"], self._number + 1, self._accuracy(joined, self._test))
        for epoch in (1, self._recipe.epochs) if self._number == 0 else ():
            self._run.report(BY_EPOCH, "Best single view", epoch, best)
            self._run.report(BY_EPOCH, NAMES["joined"], epoch, self._accuracy(joined, self._test))
        return {"alone": alone, "joined": joined, "averaged": averaged}

    def network(self, variant: str) -> dict[str, Any]:
        recipe, features = replace(self._recipe, **VARIANTS[variant]), self._features(self._test)
        for epoch, classifier in enumerate(self._training.networks(recipe, self._seed, self._device), start=1):
            self._run.advance(epoch / recipe.epochs)
            if self._number == 0 and variant in CHARTED:
                accuracy = self._accuracy(classifier.predict(features).classes, self._test)
                self._run.report(BY_EPOCH, NAMES[variant], epoch, accuracy)
        prediction = classifier.predict(features)
        if variant in CHARTED:
            self._run.report(BY_SPLIT, NAMES[variant], self._number + 1, self._accuracy(prediction.classes, self._test))
        labels = [self._rows.labels[place] for place in self._test]
        kept = prediction._asdict() if variant == "mamc" else {"classes": prediction.classes}
        return kept | {"separation": separation(classifier.embed(features), labels)}

    def keep_classifier(self) -> float:
        """Train and save the final classifier. Returns the seconds that this took."""
        began = time.perf_counter()
        for epoch, classifier in enumerate(self._training.networks(self._recipe, self._seed, self._device), start=1):
            self._run.advance(epoch / self._recipe.epochs)
            last = classifier
        self._run.save(CLASSIFIER_FILE, last.to_bytes())
        return time.perf_counter() - began

    def _best_weights(self) -> tuple[float, float]:
        validation = folds(self._rows, self.places, np.random.default_rng(self._seed))[0]
        if not len(rest := np.setdiff1d(self.places, validation)):
            return GRID[0]
        training = Training(self._rows, rest)

        def accuracy(weights: tuple[float, float]) -> float:
            recipe = replace(self._recipe, alpha=weights[0], beta=weights[1])
            last: Classifier = deque(training.networks(recipe, self._seed, self._device), maxlen=1).pop()
            return self._accuracy(last.predict(self._features(validation)).classes, validation)

        return max(GRID, key=accuracy)

    def _features(self, places: Places) -> list[Features]:
        return [view.values[places] for view in self._rows.views]

    def _accuracy(self, classes: list[str], places: Places) -> float:
        return outcome.accuracy(classes, [self._rows.labels[place] for place in places])


def experiment(rows: Rows, settings: Settings, run: Run) -> Outcome:
    with threadpool_limits(1):  # Like torch, NumPy keeps to one thread.
        tuning_steps = settings.splits + 1 if settings.tune else 0
        run.plan(settings.splits * (1 + len(VARIANTS)) + 1 + tuning_steps)
        labelled, splits = np.flatnonzero(np.array(rows.labels) != ""), []
        for number in range(settings.splits):
            if number % FOLDS == 0:
                parts = folds(rows, labelled, np.random.default_rng([run.seed, 0, number]))
            test = parts[number % FOLDS]
            fit = Fit(rows, np.setdiff1d(labelled, test), test, number, settings, run)
            linear = run.step(f"Linear baselines {number + 1}", fit.linear_baselines)
            fit.tune()
            networks = {key: run.step(f"{NAMES[key]} {number + 1}", partial(fit.network, key)) for key in VARIANTS}
            splits.append(Split(test.tolist(), len(fit.places), linear, networks))

        final = Fit(rows, labelled, labelled[:0], settings.splits, settings, run)
        final.tune()
        seconds = run.step("Final classifier", final.keep_classifier)
        classifier = from_bytes(run.load(CLASSIFIER_FILE))
        return outcome.of_experiment(rows, splits, classifier, final.places.tolist(), seconds)
