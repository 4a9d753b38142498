"""The method's settings and data: its history, and how far to look back and ahead."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import Table
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, Weights, table_of
from steerboard.methods.fsca.series import ROLES, Repeats, Series, read_series

SEASONS, PATCHES, MOST_PATCHES, FEWEST_WINDOWS, MOST_FORECAST = 8, 12, 128, 5, 20_000_000


class Settings(contract.Settings):
    horizon: int | None = Field(
        None, ge=1, le=720, title="Steps to forecast", description="By default, a season or two."
    )
    columns: str = Field(
        "", max_length=2_000, title="Columns to forecast", description="Parted by commas. By default, all with numbers."
    )
    repeats: Repeats = Field(
        "auto", title="Rows of one date", description="Auto averages a few such rows, and asks you if there are many."
    )
    ablations: bool = Field(False, title="Add the four ablations", description="It then takes twice as long.")
    season: int | None = Field(
        None, ge=1, le=10_000, title="Steps in a season", description="By default, from the dates.", **RARE
    )
    context: int | None = Field(
        None, ge=8, le=1_024, title="L, steps that it reads", description="By default, 8 seasons.", **RARE
    )
    patch: int | None = Field(None, ge=1, le=128, title="P, steps in a patch", description="By default, L/12.", **RARE)
    few_shot: float = Field(0.05, gt=0, le=1, title="Few-shot share of the training rows", **RARE)
    backtests: int = Field(30, ge=5, le=5_000, title="Most backtests", **RARE)
    steps: int = Field(40, ge=1, le=100_000, title="Steps of training", **RARE)
    batch: int = Field(16, ge=1, le=512, **RARE)
    rate: float = Field(3e-4, gt=0, le=0.1, title="Learning rate", **RARE)
    network: Weights = Field("openai-community/gpt2", min_length=1, title="GPT-2 model")
    blocks: int = Field(2, ge=1, le=12, title="Its blocks that are used", **RARE)
    graphs: int = Field(1, ge=1, le=3, title="Depths with a graph", description="From first to last, evenly.", **RARE)
    features: int = Field(128, ge=4, le=768, title="Features that the head reads", **RARE)
    coarse_weight: float = Field(1e-4, ge=0, le=10, title="w, the coarse graph's weight", **RARE)


@dataclass
class Data:
    series: Series
    related: Series | None
    season: int
    context: int
    horizon: int
    patch: int

    def few_shot_end(self, share: float) -> int:
        """Where the few-shot arm's training rows end."""
        end = math.floor((self.series.training_end - self.context) * share) + self.context
        return max(end, self.context + self.horizon + FEWEST_WINDOWS - 1)

    @property
    def related_end(self) -> int:
        """Where the related history's training rows end. Later dates could leak the main history's test values."""
        if not self.related:
            return 0
        cut = self.series.calendar.date(self.series.training_end)
        return bisect_left(range(len(self.related.values)), cut, key=self.related.calendar.date)


def example(settings: Settings, seed: int) -> Inputs:
    rng = np.random.default_rng(seed)
    return Inputs({"history": [_shop("shop.csv", rng)], "related": [_shop("other-shop.csv", rng)]})


def read(inputs: Inputs, settings: Settings) -> Data:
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

    data = Data(series, related, season, context, horizon, patch)
    if related and data.related_end < (needed := context + horizon + FEWEST_WINDOWS):
        raise InputError(
            f"The related history needs {needed} dates before {series.calendar.text(trained)}, where the backtests "
            f"begin, and has {data.related_end}."
        )
    return data


def _shop(name: str, rng: np.random.Generator) -> Table:
    days = np.arange(1_096)
    weekly = (np.array([0.8, 0.85, 0.9, 1, 1.2, 1.5, 0.75]) + rng.normal(0, 0.04, 7))[days % 7]
    drift = np.convolve(rng.normal(0, 0.025, len(days)), 0.9 ** np.arange(40))[: len(days)]
    level = rng.uniform(300, 500) * weekly * (1 + days / 4_000 + 0.1 * np.sin(days * 2 * np.pi / 365) + drift)
    counts = rng.poisson(level[:, None] * [1, 0.3])
    rows = [[str(date(2023, 1, 1) + timedelta(day)), *map(str, row)] for day, row in enumerate(counts)]
    return table_of(name, ["date", "Visitors", "Orders"], rows, ROLES)
