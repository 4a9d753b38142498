"""The membership test: can a row's loss tell whether the model was trained on it?"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp, wasserstein_distance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from steerboard.measures.intervals import share_interval
from steerboard.methods.contract import Score

Array = NDArray[Any]
FOLDS = 10


class Audit(NamedTuple):
    accuracy: float
    rows: int
    logistic: float  # The accuracy of the paper's test.
    auc: float
    f1: float
    ks: float
    ks_chance: float  # Of so large a distance, were both samples from one distribution.
    wasserstein: float

    def score(self, name: str) -> Score:
        return Score(name=name, value=self.accuracy, interval=share_interval(self.accuracy, self.rows))

    @property
    def leaks(self) -> bool:
        return share_interval(self.accuracy, self.rows)[0] > 0.5


def matched(first: Array, second: Array, classes: Array, seed: int) -> tuple[Array, Array]:
    """As many rows of each class on both sides, or the test would only tell hard classes from easy ones."""
    chance, kept = np.random.default_rng(seed), (list[int](), list[int]())
    for each in np.unique(classes[first]):
        sides = [chance.permutation(own[classes[own] == each]) for own in (first, second)]
        for own, side in zip(kept, sides, strict=True):
            own += side[: min(map(len, sides))].tolist()
    order = chance.permutation(len(kept[0]))
    return np.array(kept[0], int)[order], np.array(kept[1], int)[order]


def guessed(members: Array, others: Array, attacker: Any = None) -> Array:
    """Whether each loss is taken for a member's, by a test that was fitted on the other folds.

    By default that is a threshold. The paper's logistic regression misses much of a leak, since losses are so skewed.
    """
    fold, losses = np.tile(np.arange(len(members)) % FOLDS, 2), np.r_[members, others]
    parts = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]
    values = losses if attacker else np.log(losses + 1e-300)  # A tree takes values within 1e-7 for equal.
    return cross_val_predict(
        attacker or DecisionTreeClassifier(max_depth=1), values[:, None], _truth(members), cv=parts
    )


def accuracy(members: Array, others: Array, attacker: Any = None) -> float:
    return float(np.mean(guessed(members, others, attacker) == _truth(members)))


def audit(members: Array, others: Array) -> Audit:
    """From equally many losses of forgotten and of unseen rows."""
    losses, truth, guesses = np.r_[members, others], _truth(members), guessed(members, others)
    distance = ks_2samp(members, others)
    return Audit(
        float(np.mean(guesses == truth)),
        len(truth),
        accuracy(members, others, LogisticRegression()),
        roc_auc_score(truth, -losses),
        f1_score(truth, guesses),
        distance.statistic,
        distance.pvalue,
        wasserstein_distance(members, others),
    )


def _truth(members: Array) -> Array:
    return np.repeat([1, 0], len(members))
