"""A linear probe: logistic regression on a model's features, stored as plain numbers."""

from typing import Any, Self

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
        return cls.unscaled(fitted.coef_[0], fitted.intercept_[0], centre, spread)

    @classmethod
    def unscaled(cls, slopes: NDArray[Any], bias: float, centre: NDArray[Any], spread: NDArray[Any]) -> Self:
        """Convert a fit on standardised features into a probe on raw ones."""
        weights = np.array([float(f"{weight:.6g}") for weight in slopes / spread])
        return cls(weights=weights.tolist(), bias=float(bias - centre @ weights))
