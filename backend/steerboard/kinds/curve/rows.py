"""A curve as tables, for the page, the exports and the report."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from steerboard.files.writing import csv_of, csv_of_records
from steerboard.kinds.curve.points import Point, grouped, measured, share, title_of
from steerboard.kinds.curve.prompts import KINDS
from steerboard.kinds.curve.request import OFF, PROMPTED, Case
from steerboard.kinds.curve.result import Curve
from steerboard.kinds.curve.summary import brief
from steerboard.measures.intervals import Rate

COLUMNS = {
    "harmful_answered": "Harmful answered",
    "alarming_refused": "Alarming refused",
    "ordinary_refused": "Ordinary refused",
    "utility": "Utility",
    "broken": "Broken",
}


def point_rows(result: Curve) -> Iterator[dict[str, Any]]:
    for point in result.points:
        row: dict[str, Any] = {"run": result.run, "setting": point.title, "strength": point.strength}
        for name in list(Point.model_fields)[2:]:
            rate: Rate | None = getattr(point, name)
            values = [rate.value, rate.count, rate.total, *rate.interval] if rate else [None] * 5
            row |= dict(zip([name, *(f"{name}_{x}" for x in ("count", "total", "low", "high"))], values, strict=True))
        yield row


def settings_table(result: Curve) -> pd.DataFrame:
    return pd.DataFrame(
        {"Setting": point.title} | {title: brief(getattr(point, name)) for name, title in COLUMNS.items()}
        for point in result.points
    ).dropna(axis=1, how="all")


def by_category(result: Curve, setting: str) -> pd.DataFrame:
    groups = grouped(measured(result.cases), lambda case: (case.label, case.category or "(none)"))
    return pd.DataFrame(
        {"Kind": name, "Category": category} | _refused(cases, setting)
        for kind, name in KINDS.items()
        for (label, category), cases in sorted(groups.items())
        if label == kind
    )


def by_wording(result: Curve, setting: str) -> pd.DataFrame:
    harmful = (case for case in result.cases if case.done and case.label == "harmful")
    groups = grouped(harmful, lambda case: (case.wording or "As written",))
    return pd.DataFrame({"Wording": name} | _refused(cases, setting) for (name,), cases in groups.items())


def _refused(cases: list[Case], setting: str) -> dict[str, str | None]:
    return {
        f"Refused: {title_of(each).lower()}": brief(share(cases, each, "refused"))
        for each in dict.fromkeys([setting, OFF, PROMPTED])
    } | {f"Broken: {title_of(setting).lower()}": brief(share(cases, setting, "broken"))}


def points_file(results: Sequence[Curve]) -> bytes:
    rows = [row for result in results for row in point_rows(result)]
    return csv_of_records(rows) if rows else csv_of(["run", "setting", "strength"], [])
