"""Splits the rows, and fits the network and its linear baselines to the training part."""

import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from steerboard.methods.multiview.classifier import About, Arrays, Classifier, softmax
from steerboard.methods.multiview.network import Recipe, train
from steerboard.methods.multiview.views import Features, Rows

FOLDS = 5

Places = NDArray[np.int64]


def folds(rows: Rows, places: Places, rng: np.random.Generator) -> list[Places]:
    """Five stratified folds. Identical rows share a fold, or one would leak the other's label."""
    joined = np.hstack([view.values[places] for view in rows.views])
    _, firsts, copy_of = np.unique(joined, axis=0, return_index=True, return_inverse=True)
    shuffled = rng.permutation(len(firsts))
    dealt = shuffled[np.argsort(np.array(rows.labels)[places[firsts[shuffled]]], kind="stable")]
    fold_of = np.argsort(dealt) % FOLDS
    return [places[fold_of[copy_of] == fold] for fold in range(FOLDS)]


def limited(rows: Rows, places: Places, most: int, per_class: int, rng: np.random.Generator) -> Places:
    """A stratified sample of about `most` rows, with at most `per_class` of each class. 0 means no limit."""
    labels, share = np.array(rows.labels)[places], min(1, (most or len(places)) / len(places))
    classes = [rng.permutation(places[labels == label]) for label in np.unique(labels)]
    return np.sort(np.concatenate([each[: max(1, round(share * len(each)))][: per_class or None] for each in classes]))


class Training:
    """Fits scalers and models to one set of training rows. It reads no other row's label."""

    def __init__(self, rows: Rows, places: Places) -> None:
        self._rows = rows
        self.classes, self._labels = np.unique(np.array(rows.labels)[places], return_inverse=True)
        self._scalers = [StandardScaler().fit(view.values[places]) for view in rows.views]
        self._features = self._standardised(places)

    def networks(self, recipe: Recipe, seed: int, device: str = "cpu") -> Iterator[Classifier]:
        """Train the network, and yield the classifier after each epoch."""
        columns = {view.name: view.columns for view in self._rows.views}
        about = About(classes=self.classes.tolist(), columns=columns, fusion=recipe.fusion)
        shared: Arrays = {}
        for number, (scaler, (weight, bias)) in enumerate(zip(self._scalers, self._alone, strict=True)):
            shared |= {f"{number}.mean": scaler.mean_, f"{number}.scale": scaler.scale_}
            shared |= {f"{number}.alone.weight": weight, f"{number}.alone.bias": bias}
        for arrays in train(self._features, self._labels, recipe, seed, device):
            yield Classifier(about, shared | arrays)

    def linear_predictions(self, places: Places) -> tuple[dict[str, list[str]], list[str], list[str]]:
        """The linear baselines' predictions: from each view alone, the joined views, and the views' average."""
        features = self._standardised(places)
        models = zip(features, self._alone, strict=True)
        probabilities = [softmax(values @ weight.T + bias) for values, (weight, bias) in models]
        weight, bias = self._linear(np.hstack(self._features))
        *alone, joined, averaged = (
            self.classes[scores.argmax(axis=1)].tolist()
            for scores in (*probabilities, np.hstack(features) @ weight.T + bias, np.mean(probabilities, axis=0))
        )
        return dict(zip((view.name for view in self._rows.views), alone, strict=True)), joined, averaged

    @cached_property
    def _alone(self) -> list[tuple[Features, Features]]:
        return [self._linear(values) for values in self._features]

    def _linear(self, values: Features) -> tuple[Features, Features]:
        """Fit a logistic regression, and return a row of weights and a bias for each class."""
        if len(self.classes) == 1:
            return np.zeros((1, values.shape[1])), np.zeros(1)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(max_iter=300).fit(values, self._labels)
        if len(self.classes) == 2:  # scikit-learn fits only the second class against the first.
            return np.vstack([0 * model.coef_, model.coef_]), np.r_[0, model.intercept_]
        return model.coef_, model.intercept_

    def _standardised(self, places: Places) -> list[Features]:
        pairs = zip(self._scalers, self._rows.views, strict=True)
        return [scaler.transform(view.values[places]) for scaler, view in pairs]


def separation(fused: Features, labels: Sequence[str]) -> float:
    """The mean distance of a row from its class's centre, over the mean distance between centres. Lower is cleaner."""
    names, classes = np.unique(labels, return_inverse=True)
    if len(names) < 2:
        return float("nan")
    centres = np.stack([fused[classes == number].mean(axis=0) for number in range(len(names))])
    between = np.linalg.norm(centres[:, None] - centres, axis=2)[np.triu_indices(len(names), 1)].mean()
    return float(np.linalg.norm(fused - centres[classes], axis=1).mean() / between)
