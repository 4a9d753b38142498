"""How sure a measured rate or mean is."""

from collections.abc import Sequence
from statistics import fmean, variance

from pydantic import BaseModel


class Rate(BaseModel):
    count: int
    total: int

    @property
    def value(self) -> float:
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest at rates near 0 and 1."""
        from scipy.stats import binomtest  # Slow to import, and most commands show no rate.

        low, high = binomtest(self.count, self.total).proportion_ci(method="wilson")
        return float(low), float(high)

    def of(self, things: str) -> str:
        low, high = self.interval
        return f"{self.count:,} of {self.total:,} {things} (95% interval {low:.0%} to {high:.0%})"

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.count:,} of {self.total:,} ({self.value:.1%}, 95% interval {low:.1%} to {high:.1%})"


def mean_interval(values: Sequence[float], overlap: float = 0) -> tuple[float, float] | None:
    """Student's 95% interval, or None for a single value.

    Splits of one data set share rows, so their scores vary less than independent ones would. For those, `overlap` is
    the test rows divided by the training rows (Nadeau and Bengio, 2003).
    """
    if len(values) < 2:
        return None
    from scipy.special import stdtrit

    margin = float(stdtrit(len(values) - 1, 0.975)) * (variance(values) * (1 / len(values) + overlap)) ** 0.5
    return fmean(values) - margin, fmean(values) + margin
