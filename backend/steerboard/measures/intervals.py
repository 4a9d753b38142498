"""How sure a measured rate is."""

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
