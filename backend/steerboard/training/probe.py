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
    def fit(cls, features: ArrayLike, labels: ArrayLike, *, penalty: float) -> Self:
        """Both classes weigh the same. The penalty applies to standardised features."""
        from sklearn.linear_model import LogisticRegression  # Slow to import, and only refitting needs it.

        rows = np.asarray(features, dtype=float)
        centre, spread = rows.mean(0), rows.std(0) + 1e-9
        fitted = LogisticRegression(C=1 / penalty, class_weight="balanced", max_iter=2000)
        fitted.fit((rows - centre) / spread, labels)
        weights = np.array([float(f"{weight:.6g}") for weight in fitted.coef_[0] / spread])
        return cls(weights=weights.tolist(), bias=float(fitted.intercept_[0] - centre @ weights))
