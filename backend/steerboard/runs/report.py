"""The offline report: one HTML file with no script, whose charts are drawn into it."""

import copy
import json
import time
from collections.abc import Sequence
from typing import Any

import jinja2
import vl_convert

from steerboard.core.errors import InputError
from steerboard.core.formatting import format_value, when
from steerboard.kinds.registry import kind_named
from steerboard.kinds.result import Result
from steerboard.kinds.view import View, ViewTable
from steerboard.measures.figures import Figure
from steerboard.runs import diff

MOST_RUNS = 50
STYLE = {"font": "sans-serif", "view": {"stroke": None}, "axis": {"gridColor": "#E8ECF3", "domain": False}}


def report(results: Sequence[Result]) -> bytes:
    if len(results) > MOST_RUNS:
        raise InputError(f"A report holds up to {MOST_RUNS} runs, not {len(results):,}.")
    templates = jinja2.Environment(loader=jinja2.PackageLoader("steerboard.runs", ""), autoescape=True)
    templates.filters |= {"when": when, "svg": _svg, "shown": format_value}
    sections = [_section(result) for result in results]
    together = _together(results) if len(results) > 1 else None
    return templates.get_template("report.html").render(sections=sections, together=together, now=time.time()).encode()


def _together(results: Sequence[Result]) -> View:
    metrics = diff.side_by_side("Metric", results, [result.metrics for result in results])
    tables = [
        ViewTable.of_frame("Settings that differ", diff.differences(results)),
        ViewTable.of_frame("Final metrics", metrics),
    ]
    alike = len({result.kind for result in results}) == 1
    return View(tables=tables, figures=kind_named(results[0].kind).overlay(results) if alike else [])


def _section(result: Result) -> dict[str, Any]:
    revisions = {getattr(item, "revision", None) for item in result.items}
    revisions |= {each for item in result.items for each in getattr(item, "revisions", {}).values()}
    record = {"data fingerprint": result.data_fingerprint(), "model revisions": sorted(filter(None, revisions)) or None}
    kind = kind_named(result.kind)
    return {"run": result, "kind": kind, "view": kind.view(result, full=True), "settings": result.parameters() | record}


def _svg(figure: Figure) -> str:
    rows = json.loads(figure.rows.to_json(orient="records", double_precision=15))
    size = {"width": 760, "autosize": {"type": "fit", "contains": "padding"}}
    spec = copy.deepcopy(figure.spec)
    for layer in spec["layer"]:  # Given the same names, a colour's legend and a shape's become one.
        for channel in filter(None, map(layer["encoding"].get, ("color", "shape"))):
            if (field := channel.get("field")) and channel["type"] == "nominal":
                names = figure.rows.sort_values("order")[field].unique().tolist()
                channel.setdefault("scale", {}).setdefault("domain", names)
    return vl_convert.vegalite_to_svg(spec | size | {"data": {"values": rows}, "config": STYLE}, allowed_base_urls=[])
