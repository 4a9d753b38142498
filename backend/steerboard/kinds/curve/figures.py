"""A curve as a chart, for the page and the report."""

from typing import Any

import pandas as pd

from steerboard.kinds.curve.result import Curve
from steerboard.measures import plots
from steerboard.measures.figures import Figure
from steerboard.measures.intervals import Rate


def curve_figure(result: Curve, marked: str) -> Figure | None:
    """The trade-off chart, with a ring on the `marked` setting. Positions that coincide share one label."""
    rows: list[dict[str, Any]] = []
    for point in result.points:
        if not (stopped := point.harmful_refused) or not (refused := point.harmless_refused):
            return None
        passed = Rate(count=stopped.total - stopped.count, total=stopped.total)
        row = {"setting": point.setting, "title": point.title, "order": len(rows), "marked": point.setting == marked}
        row |= {"series": "The dial" if point.strength else point.title, "on_dial": point.strength is not None}
        for axis, rate in (("x", refused), ("y", passed)):
            row |= {axis: rate.value, f"{axis}_low": rate.interval[0], f"{axis}_high": rate.interval[1]}
            row[f"{axis}_stated"] = rate.brief
        rows.append(row | {"label": ""})
    for row in (dial := [row for row in rows if row["on_dial"]]):
        alike = [other["setting"] for other in dial if (other["x"], other["y"]) == (row["x"], row["y"])]
        if row["setting"] == alike[0] and len(dial) > 1:
            row["label"] = alike[0] + ("+" if len(alike) > 1 else "")
    meaning = "Lower left is better. Numbers are strengths, with + where higher ones coincide. Bars are 95% intervals."
    meaning += " The ring is the chosen setting."
    title = "What each setting lets through, and what it turns away"
    return Figure("curve", title, meaning, pd.DataFrame(rows), plots.trade_off()) if rows else None
