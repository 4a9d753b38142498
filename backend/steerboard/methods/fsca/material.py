"""The history, and how far to look back and ahead in it."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.tables import Table
from steerboard.methods.contract import Inputs
from steerboard.methods.fsca.series import ROLES, Series, read_series
from steerboard.methods.fsca.settings import Settings

SEASONS, PATCHES, MOST_PATCHES, FEWEST_WINDOWS, MOST_FORECAST = 8, 12, 128, 5, 20_000_000


@dataclass
class Material:
    series: Series
    related: Series | None
    season: int
    context: int
    horizon: int
    patch: int

    def few_shot_end(self, share: float) -> int:
        end = math.floor((self.series.training_end - self.context) * share) + self.context
        return max(end, self.context + self.horizon + FEWEST_WINDOWS - 1)

    @property
    def related_end(self) -> int:
        """Later dates could give away those that the history is tested on."""
        if not self.related:
            return 0
        cut = self.series.calendar.date(self.series.training_end)
        return bisect_left(range(len(self.related.values)), cut, key=self.related.calendar.date)


def example(settings: Settings, seed: int) -> Inputs:
    chance = np.random.default_rng(seed)
    return Inputs({"history": [_shop("shop.csv", chance)], "related": [_shop("other-shop.csv", chance)]})


def read(inputs: Inputs, settings: Settings) -> Material:
    only = [name.strip() for name in settings.columns.split(",") if name.strip()]
    series = read_series(inputs.tables["history"][0], settings.repeats, only)
    related = next((read_series(table, settings.repeats) for table in inputs.tables.get("related", [])), None)
    trained, steps = series.training_end, len(series.values)
    judged = min(series.test_start - trained, steps - series.test_start)

    if (season := settings.season or series.calendar.season) > trained:
        series.notes.append(f"The training dates are fewer than a season of {season:,}, so no season is used.")
        season = 1
    horizon = settings.horizon or min(season if season >= 12 else max(6, 2 * season), 96, judged // 3)
    if horizon > (longest := judged - FEWEST_WINDOWS + 1):
        raise InputError(
            f"With {steps:,} dates, a forecast can be backtested {longest:,} steps ahead, not {horizon:,}."
        )
    if min(settings.backtests, judged) * horizon * len(series.names) > MOST_FORECAST:
        raise InputError("So many backtests would not fit in memory. Choose fewer, or fewer columns or steps.")
    context = min(settings.context or min(max(SEASONS * season, 32), 192), (trained - horizon) * 2 // 3)
    if settings.context and context < settings.context:
        series.notes.append(f"The history is short, so the model reads {context} steps and not {settings.context}.")
    patch = min(max(settings.patch or context // PATCHES, math.ceil(context / MOST_PATCHES)), context)

    material = Material(series, related, season, context, horizon, patch)
    if related and material.related_end < (needed := context + horizon + FEWEST_WINDOWS):
        raise InputError(
            f"The related history needs {needed} dates before {series.calendar.text(trained)}, where the backtests "
            f"begin, and has {material.related_end}."
        )
    return material


def _shop(name: str, chance: np.random.Generator) -> Table:
    days = np.arange(1_096)
    weekly = (np.array([0.8, 0.85, 0.9, 1, 1.2, 1.5, 0.75]) + chance.normal(0, 0.04, 7))[days % 7]
    mood = np.convolve(chance.normal(0, 0.025, len(days)), 0.9 ** np.arange(40))[: len(days)]
    level = chance.uniform(300, 500) * weekly * (1 + days / 4_000 + 0.1 * np.sin(days * 2 * np.pi / 365) + mood)
    counts = chance.poisson(level[:, None] * [1, 0.3])
    rows = [[str(date(2023, 1, 1) + timedelta(day)), *map(str, own)] for day, own in enumerate(counts)]
    (table := Table(name, ["date", "Visitors", "Orders"], rows)).cast(ROLES, {})
    return table
