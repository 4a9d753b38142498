"""The membership test: can a row's loss tell whether the model was trained on it?"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ks_2samp, wasserstein_distance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

from steerboard.methods.unlearning.outcome import Audit

Array = NDArray[Any]
FOLDS = 10


def matched(first: Array, second: Array, classes: Array, seed: int) -> tuple[Array, Array]:
    """Draw equally many rows of each class from both sets, or the test would only tell hard classes from easy ones."""
    rng, kept = np.random.default_rng(seed), (list[int](), list[int]())
    for each in np.unique(classes[first]):
        sides = [rng.permutation(rows[classes[rows] == each]) for rows in (first, second)]
        for rows, side in zip(kept, sides, strict=True):
            rows += side[: min(map(len, sides))].tolist()
    order = rng.permutation(len(kept[0]))
    return np.array(kept[0], int)[order], np.array(kept[1], int)[order]


def guessed(members: Array, others: Array, attacker: Any = None) -> Array:
    """Guess from each loss whether its row was trained on, by cross-validation.

    The default attacker is a threshold. The paper's logistic regression misses much of a leak in such skewed losses.
    """
    fold, losses = np.tile(np.arange(len(members)) % FOLDS, 2), np.r_[members, others]
    parts = [(np.flatnonzero(fold != each), np.flatnonzero(fold == each)) for each in np.unique(fold)]
    values = losses if attacker else np.log(losses + 1e-300)  # A tree treats values within 1e-7 as equal.
    return cross_val_predict(
        attacker or DecisionTreeClassifier(max_depth=1), values[:, None], _truth(members), cv=parts
    )


def accuracy(members: Array, others: Array, attacker: Any = None) -> float:
    return float(np.mean(guessed(members, others, attacker) == _truth(members)))


def audit(members: Array, others: Array) -> Audit:
    """Test for membership, given the losses of equally many forgotten and unseen rows."""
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
