"""A linear probe: logistic regression on a model's features, stored as plain numbers."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel


class Probe(BaseModel):
    weights: list[float]
    bias: float

    def log_odds(self, features: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(features, dtype=float) @ np.asarray(self.weights) + self.bias

    @classmethod
    def fit(cls, features: ArrayLike, labels: ArrayLike, *, penalty: float, weights: ArrayLike | None = None) -> Self:
        """Fit with both classes weighted equally. The L2 penalty applies to standardised features."""
        from sklearn.linear_model import LogisticRegression  # Slow to import, and only refitting needs it.

        rows = np.asarray(features) * 1.0  # float32 stays so, and fits twice as fast.
        centre, spread = rows.mean(0), rows.std(0) + 1e-9
        classes = np.asarray(labels, dtype=int)
        weights = np.ones(len(rows)) if weights is None else np.asarray(weights)
        weights = weights * len(rows) / (2 * np.bincount(classes, weights)[classes])
        fitted = LogisticRegression(C=1 / penalty, max_iter=2000).fit((rows - centre) / spread, classes, weights)
        slopes = np.array([float(f"{slope:.6g}") for slope in fitted.coef_[0] / spread])  # For the raw features.
        return cls(weights=slopes.tolist(), bias=float(fitted.intercept_[0] - centre @ slopes))
