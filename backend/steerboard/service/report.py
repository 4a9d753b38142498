"""The offline report: one HTML file with no script, whose charts are drawn into it."""

import copy
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import jinja2
import pandas as pd
import vl_convert

from steerboard.errors import InputError, UnknownError
from steerboard.methods import registry
from steerboard.service import curves, downloads, figures, progress, replay, sweeps, wording
from steerboard.service.compare import digests
from steerboard.service.compare.figures import every_chart
from steerboard.service.compare.results import Evaluation
from steerboard.service.detection import words
from steerboard.service.detection.rows import highlighted
from steerboard.service.dial import rows as dial_rows
from steerboard.service.dial import words as dial_words
from steerboard.service.dial.chart import curve_figure
from steerboard.service.figures import Figure
from steerboard.service.results import Comparison, Curve, Detection, MethodResult, Result, Steering, data_fingerprint

MOST_RUNS = 50
MOST_ROWS = 500  # Of each table.
STYLE = {"font": "sans-serif", "view": {"stroke": None}, "axis": {"gridColor": "#E8ECF3", "domain": False}}

Tables = dict[str, tuple[pd.DataFrame, int]]  # By title: the rows shown, and how many there are.


def report(results: Sequence[Result]) -> bytes:
    if len(results) > MOST_RUNS:
        raise InputError(f"A report holds up to {MOST_RUNS} runs, not {len(results):,}.")
    templates = jinja2.Environment(loader=jinja2.PackageLoader("steerboard.service", ""), autoescape=True)
    templates.filters |= {"when": progress.when, "svg": _svg, "shown": figures.shown}
    sections = [_section(result) for result in results]
    together = _together(results) if len(results) > 1 else None
    return templates.get_template("report.html").render(sections=sections, together=together, now=time.time()).encode()


def _together(results: Sequence[Result]) -> dict[str, Any]:
    metrics = figures.side_by_side("Metric", results, [result.metrics for result in results])
    tables = {"Settings that differ": figures.differences(results), "Final metrics": metrics}
    drawn, same = [], [each for each in results if isinstance(each, MethodResult) and each.kind == results[0].kind]
    if len(same) == len(results) <= figures.MOST_OVERLAID and (scores := figures.overlaid_scores(same)):
        with suppress(UnknownError):
            drawn.append(figures.score_figure(registry.find(same[0].kind).measure, scores))
    return {"figures": drawn, "tables": {title: (rows, len(rows)) for title, rows in tables.items()}}


def _section(result: Result) -> dict[str, Any]:
    revisions = {getattr(item, "revision", None) for item in result.items}
    revisions |= {each for item in result.items for each in getattr(item, "revisions", {}).values()}
    record = {"data fingerprint": data_fingerprint(result), "model revisions": sorted(filter(None, revisions)) or None}
    section: dict[str, Any] = {
        "run": result,
        "count": progress.count(result),
        "finding": progress.finding(result),
        "settings": replay.parameters(result) | record,
        "tables": _job_tables(result),
    }
    if isinstance(result, Detection):
        section["notes"] = [words.basis(result), "Flagged sentences are underlined, and numbered as in the export."]
        section["documents"] = [
            (each, words.verdict(each), words.about(each, result.request), highlighted(each) if each.sentences else "")
            for each in result.documents
        ]
    if isinstance(result, digests.Contest):
        section |= _contest_parts(result)
    if isinstance(result, Curve):
        section |= _curve_parts(result)
    return section | _method_parts(result) if isinstance(result, MethodResult) else section


def _contest_parts(result: digests.Contest) -> dict[str, Any]:
    digest = digests.digest(result)
    tables = digest.tables | ({"Answers": digests.answer_table(result)} if isinstance(result, Evaluation) else {})
    shown = {
        title: (table[:MOST_ROWS].astype(object).where(table.notna(), None), len(table))
        for title, table in tables.items()
    }
    return {"warnings": digest.warnings, "notes": digest.notes, "figures": every_chart(result), "tables": shown}


def _curve_parts(result: Curve) -> dict[str, Any]:
    """Without the answers, some of which are to harmful prompts."""
    setting = dial_words.usual_setting(result)
    tables = {
        "Every setting": dial_rows.settings_table(result),
        "By category": dial_rows.by_category(result, setting),
        "By wording": dial_rows.by_wording(result, setting),
    }
    return {
        "warnings": dial_words.warnings(result),
        "notes": [*dial_words.findings(result), dial_words.basis(result)],
        "figures": list(filter(None, [curve_figure(result, setting)])),
        "tables": {title: (table, len(table)) for title, table in tables.items()},
    }


def _method_parts(result: MethodResult) -> dict[str, Any]:
    parts: dict[str, Any] = {
        "warnings": list(dict.fromkeys(each for trial in result.trials for each in trial.warnings))
    }
    tables: Tables = {}
    if result.total > 1:
        rows = [
            {"Trial": sweeps.label(result.request, trial), "Result": trial.verdict or trial.error or trial.status}
            for trial in result.trials
        ]
        tables["Trials"] = pd.DataFrame(rows), len(rows)
    else:
        parts["notes"] = result.trials[0].notes
        for file in result.trials[0].downloads:
            if file.rows is not None:
                shown = downloads.sheet(result.run, 0, file.name).slice(0, MOST_ROWS)
                tables[file.title] = pd.DataFrame(shown.to_pydict(), dtype=object), file.rows
    with suppress(UnknownError):  # The record outlives a method that has been removed.
        parts["method"] = method = registry.find(result.kind)
        own = curves.curves(result.run) if result.total == 1 else []
        parts["figures"] = [
            *filter(None, [figures.summary_figure(method, result)]),
            *figures.curve_figures(method, {"": own}),
        ]
    return parts | {"tables": tables}


def _job_tables(result: Result) -> Tables:
    if isinstance(result, Detection):
        rows = [
            {"Document": each.id, "Verdict": words.verdict(each, words.BRIEF_VERDICTS)}
            | {"Share": None if each.pending else words.share(each)}
            for each in result.documents
        ]
        return {"Documents": (pd.DataFrame(rows), result.total)} if result.total > 1 else {}
    if not isinstance(result, Comparison | Steering):
        return {}
    answers = [
        {"Model": answer.model}
        | {name.capitalize(): value for name, value in answer if name in ("prompt", "strength", "outcome")}
        | {"Answer": answer.text, "Note": " ".join(filter(None, [wording.ending(answer), answer.error]))}
        for answer in result.answers[:MOST_ROWS]
    ]
    tables = {"Answers": (pd.DataFrame(answers, dtype=object), result.total)}
    if isinstance(result, Comparison):
        turns = [{"Role": message.role, "Said": message.content} for message in result.request.messages]
        return {"Conversation": (pd.DataFrame(turns), len(turns))} | tables
    return tables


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
