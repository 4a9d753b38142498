"""Infers the regular step of a table's dates, and converts between dates and step numbers."""

from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Literal, Self

import numpy as np

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
USUAL_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120, 360)
USUAL_SECONDS = (1, 5, 10, 15, 30, *(MINUTE * count for count in USUAL_MINUTES), DAY, WEEK)
NAMES = {WEEK: "week", DAY: "day", HOUR: "hour", MINUTE: "minute", 1: "second"}


@dataclass(frozen=True)
class Calendar:
    first: datetime
    unit: Literal["second", "weekday", "month"]
    step: float
    day: int = 1  # The day of the month, where 31 always means the last.

    @classmethod
    def of(cls, dates: Sequence[datetime]) -> Self:
        ordered = sorted(set(dates))
        seconds = median_low((later - earlier).total_seconds() for earlier, later in pairwise(ordered))
        if seconds > 28 * DAY and abs((months := seconds / DAY / 30.44) - round(months)) < 0.1:
            days = Counter(31 if date.day == monthrange(date.year, date.month)[1] else date.day for date in ordered)
            return cls(ordered[0], "month", round(months), days.most_common(1)[0][0])
        # Round to a usual step, since a data logger's clock drifts a little.
        seconds = next((usual for usual in USUAL_SECONDS if abs(seconds / usual - 1) < 0.03), seconds)
        if seconds == DAY and all(date.weekday() < 5 for date in ordered):
            return cls(ordered[0], "weekday", 1)
        return cls(ordered[0], "second", seconds)

    def place(self, date: datetime) -> int:
        """The number of the step that is nearest to a date."""
        if self.unit == "weekday":
            return int(np.busday_count(self.first.date(), date.date()))
        if self.unit == "month":
            return round((date - self.first).total_seconds() / DAY / 30.436875 / self.step)
        return round((date - self.first).total_seconds() / self.step)

    def date(self, place: int) -> datetime:
        if self.unit == "weekday":
            weeks, day = divmod(self.first.weekday() + place, 5)
            return self.first + timedelta(7 * weeks + day - self.first.weekday())
        if self.unit == "month":
            year, month = divmod(12 * self.first.year + self.first.month - 1 + place * int(self.step), 12)
            return self.first.replace(year, month + 1, min(self.day, monthrange(year, month + 1)[1]))
        return self.first + timedelta(seconds=place * self.step)

    def text(self, place: int) -> str:
        is_daily = self.first.time() == time.min and (self.unit != "second" or self.step % DAY == 0)
        return self.date(place).date().isoformat() if is_daily else self.date(place).isoformat(" ")

    @property
    def season(self) -> int:
        """The number of steps in the usual cycle of such data: a day, a week or a year. 1 means no season."""
        if self.unit == "second" and self.step >= DAY:
            return {DAY: 7, WEEK: 52}.get(int(self.step), 1)
        cycle = {"second": DAY if self.step >= MINUTE else MINUTE, "weekday": 5, "month": 12}[self.unit]
        return int(cycle // self.step) if cycle % self.step == 0 else 1

    def span(self, steps: int) -> str:
        count, unit = steps * self.step, str(self.unit)
        if self.unit == "second":
            size = next((size for size in NAMES if self.step % size == 0), 1)
            count, unit = count / size, NAMES[size]
        return f"{count:,g} {unit}" if count == 1 else f"{count:,g} {unit}s"
