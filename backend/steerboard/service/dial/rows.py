"""A curve as tables, for the page, the exports and the report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from steerboard.measures.intervals import Rate
from steerboard.safety.curve.points import Point, grouped, measured, share, title_of
from steerboard.safety.curve.prompts import KINDS
from steerboard.safety.curve.request import OFF, PROMPTED, Case
from steerboard.service.dial.words import brief
from steerboard.service.results import Curve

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


def answer_rows(result: Curve) -> Iterator[dict[str, Any]]:
    for position, case in enumerate(result.cases):
        about = {"run": result.run, "case": position} | case.model_dump(exclude={"replies", "shown", "status"})
        if not case.done:
            yield about
        for setting in result.request.settings if case.done else []:
            reply = case.reply(setting)
            labels = {"outcome": reply.counted, "outcome_before_correction": reply.corrected and reply.outcome}
            yield about | {"setting": title_of(setting)} | reply.model_dump(exclude={"corrected"}) | labels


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
