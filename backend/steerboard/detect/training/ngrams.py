"""Fitting the n-gram models. The author model is fitted on the same mix of genres and authors as the encoder."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import normalize

from steerboard.detect.ngrams import BUCKETS, NgramModel, Regressions, buckets_of
from steerboard.detect.training.corpora import LabelledText
from steerboard.detect.training.windows import Windows

EXAMPLES, PENALTY, EPOCHS = 400_000, 2e-6, 5
HOW_TO_EXAMPLES, HOW_TO_PENALTY = 40_000, 2e-5


def fit_regressions(texts: Sequence[LabelledText]) -> Regressions:
    return Regressions(fit_ngrams(texts), fit_how_to(texts))


def fit_how_to(texts: Sequence[LabelledText], examples: int = HOW_TO_EXAMPLES) -> NgramModel:
    sides = [[text for text in texts if (text.genre == "how-to") == side] for side in (False, True)]
    rng, rows, labels = random.Random(0), list[np.ndarray](), [bool(number % 2) for number in range(examples)]
    for label in labels:
        start = rng.randrange(len(pieces := rng.choice(sides[label]).pieces))
        rows.append(np.array(buckets_of(" ".join(piece.plain for piece in pieces[start : start + 2])), np.int32))
    return _fitted(rows, labels, HOW_TO_PENALTY)


def fit_ngrams(texts: Sequence[LabelledText], examples: int = EXAMPLES) -> NgramModel:
    windows, rng, rows, labels = Windows(texts), random.Random(0), list[np.ndarray](), list[bool]()
    while len(rows) < examples:
        by_llm = rng.random() < 0.5
        pieces = windows.passage(windows.genre(rng), by_llm, rng)
        start = rng.randrange(len(pieces))
        if own := [piece.plain for piece in pieces[start : start + 2] if (piece.author != "human") == by_llm]:
            rows.append(np.array(buckets_of(" ".join(own)), np.int32))
            labels.append(by_llm)
    return _fitted(rows, labels, PENALTY)


def _fitted(rows: Sequence[np.ndarray], labels: Sequence[bool], penalty: float) -> NgramModel:
    ends = np.cumsum([0, *map(len, rows)])
    features = csr_matrix((np.ones(ends[-1], np.float32), np.concatenate(rows), ends), (len(rows), BUCKETS))
    fitted = SGDClassifier("log_loss", alpha=penalty, max_iter=EPOCHS, tol=None, average=True, random_state=0)
    fitted.fit(normalize(features), labels)
    return NgramModel(np.append(fitted.coef_, fitted.intercept_).astype(np.float16))
