"""Runs as files: JSON, CSV, an MLflow-style table, settings that replay one, and an offline report."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal, NamedTuple

from steerboard.errors import InputError
from steerboard.files.battles import joined
from steerboard.files.preferences import majority_pairs
from steerboard.files.writing import csv_of, csv_of_records
from steerboard.service import curves, replay, runs
from steerboard.service.access import allowances
from steerboard.service.compare import battles
from steerboard.service.compare import rows as compare_rows
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking
from steerboard.service.detection.rows import document_rows, sentence_rows
from steerboard.service.dial.rows import answer_rows, point_rows
from steerboard.service.results import Curve, Detection, MethodResult, Result, data_fingerprint
from steerboard.store import traces

Format = Literal[
    "json", "csv", "mlflow", "settings", "html", "sentences", "curve", "leaderboard", "votes", "preferences"
]
MOST_RUNS = 1_000
MOST_VOTES_IN_JSON = 200_000
VOTED = ("evaluate", "review", "rank")
MLFLOW_STATUSES = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "stopped": "KILLED",
    "failed": "FAILED",
    "lost": "FAILED",
}


class Kind(NamedTuple):
    title: str
    ending: str
    media_type: str
    only_for: tuple[str, ...] = ()  # Kinds of run.


KINDS: dict[Format, Kind] = {
    "html": Kind("Offline report", ".html", "text/html"),
    "csv": Kind("Every record (CSV)", ".csv", "text/csv"),
    "sentences": Kind("Every sentence (CSV)", "-sentences.csv", "text/csv", ("detect",)),
    "curve": Kind("The curve (CSV)", "-curve.csv", "text/csv", ("curve",)),
    "leaderboard": Kind("The leaderboard (CSV)", "-leaderboard.csv", "text/csv", ("rank",)),
    "votes": Kind("Every vote (CSV)", "-votes.csv", "text/csv", VOTED),
    "preferences": Kind("Prompt, chosen, rejected (CSV)", "-preferences.csv", "text/csv", VOTED),
    "json": Kind("Everything (JSON)", ".json", "application/json"),
    "mlflow": Kind("MLflow-style table", "-mlflow.csv", "text/csv"),
    "settings": Kind("Settings to replay", "-settings.json", "application/json"),
}


def file_name(run_ids: Sequence[str], form: Format) -> str:
    return (f"steerboard-{run_ids[0]}" if len(run_ids) == 1 else f"steerboard-{len(run_ids)}-runs") + KINDS[form].ending


def export(run_ids: Sequence[str], form: Format) -> bytes:
    """A run that is unfinished gives what it has so far."""
    if not 0 < len(run_ids := list(dict.fromkeys(run_ids))) <= MOST_RUNS:
        raise InputError(f"An export holds 1 to {MOST_RUNS:,} runs, not {len(run_ids):,}.")
    if form == "settings" and len(run_ids) > 1:
        raise InputError("A settings file replays one run. Export each by itself.")
    results = [runs.load_result(run_id) for run_id in run_ids]
    if form == "settings":
        return replay.recipe_file(results[0])
    if form == "json":
        wholes = [_whole(result) for result in results]
        return json.dumps(wholes[0] if len(wholes) == 1 else {"runs": wholes}).encode()
    if form == "mlflow":
        return csv_of_records([row for result in results for row in _mlflow_rows(result)])
    if form == "votes" or (form == "csv" and all(isinstance(result, PeerReview | Ranking) for result in results)):
        votes = joined([battles.battles_in(result) for result in results])
        return csv_of(list(votes), zip(*(votes[role] for role in votes), strict=True))
    if form == "preferences":
        pairs = [pair for result in results for pair in majority_pairs(battles.counted_in(result))]
        return csv_of(["prompt", "chosen", "rejected"], pairs)
    if form == "leaderboard":
        return _leaderboards(results)
    if form == "csv":
        return _records(results)
    if form == "sentences":
        return _sentences(results)
    if form == "curve":
        return _curves(results)
    allowances.spend(runs_a_minute=len(results))  # Drawing its charts takes as long as a short run.
    from steerboard.service.report import report  # It loads the chart libraries.

    return report(results)


def _whole(result: Result) -> dict[str, Any]:
    whole = result.model_dump(mode="json") | {
        "request": result.request.model_dump(mode="json"),
        "parameters": replay.parameters(result),
        "data_fingerprint": data_fingerprint(result),
    }
    if isinstance(result, MethodResult):
        whole["steps"] = [
            {"trial": step.position, "name": step.name, "value": json.loads(step.value, parse_constant=lambda _: None)}
            for step in traces.finished_steps(result.run)
        ]
        whole["points"] = [curve.as_json() for curve in curves.curves(result.run)]
    if isinstance(result, Evaluation):
        whole["answers"] = list(compare_rows.answer_rows(result))
    if result.kind in VOTED:
        votes = battles.battles_in(result)
        whole["battles"] = votes.to_dict("records") if len(votes) <= MOST_VOTES_IN_JSON else None
    return whole


def _records(results: Sequence[Result]) -> bytes:
    """A row for each answer or document. For methods, one for each point and each final metric."""
    columns = ["run", "trial", "chart", "series", "x", "y"]
    points = chain.from_iterable(_points(result) for result in results if isinstance(result, MethodResult))
    if not (items := [row for result in results if not isinstance(result, MethodResult) for row in _items(result)]):
        return csv_of(columns, points)
    return csv_of_records([*items, *(dict(zip(columns, row, strict=True)) for row in points)])


def _items(result: Result) -> Iterator[dict[str, Any]]:
    if isinstance(result, Detection):
        return document_rows(result)
    if isinstance(result, Evaluation):
        return compare_rows.answer_rows(result)
    if isinstance(result, Ranking):
        return compare_rows.standing_rows(result)
    if isinstance(result, Curve):
        return answer_rows(result)
    return ({"run": result.run, **item.model_dump()} for item in result.items)


def _sentences(results: Sequence[Result]) -> bytes:
    if len(detections := [result for result in results if isinstance(result, Detection)]) < len(results):
        raise InputError("Only a detection run has sentences to export.")
    rows = [row for result in detections for row in sentence_rows(result)]
    return csv_of_records(rows) if rows else csv_of(["run", "id", "sentence", "start", "end", "score", "flagged"], [])


def _curves(results: Sequence[Result]) -> bytes:
    if len(own := [result for result in results if isinstance(result, Curve)]) < len(results):
        raise InputError("Only a safety curve can be exported as one.")
    rows = [row for result in own for row in point_rows(result)]
    return csv_of_records(rows) if rows else csv_of(["run", "setting", "strength"], [])


def _leaderboards(results: Sequence[Result]) -> bytes:
    if not all(isinstance(result, Ranking) for result in results):
        raise InputError("Only a run of rank has a leaderboard to export.")
    return csv_of_records([row for result in results for row in _items(result)])


def _points(result: MethodResult) -> Iterator[tuple[Any, ...]]:
    for curve in curves.curves(result.run):
        for x, y in zip(curve.x.tolist(), curve.y.tolist(), strict=True):
            yield result.run, curve.trial, curve.chart, curve.series, x, y
    for number, trial in enumerate(result.trials):
        for name, value in trial.metrics.items():
            yield result.run, number, "final", name, None, value


def _mlflow_rows(result: Result) -> Iterator[dict[str, Any]]:
    """As `mlflow.search_runs` gives them. Each trial of a sweep is a child run."""
    for number, trial in enumerate(result.trials if isinstance(result, MethodResult) else [None]):
        child = trial is not None and result.total > 1
        status = {"finished": "finished", "error": "failed"}.get(trial.status if trial else "", result.status)
        yield {
            "run_id": f"{result.run}-{number}" if child else result.run,
            "status": MLFLOW_STATUSES[status],
            "start_time": _instant(result.created),
            "end_time": None if result.live else _instant(result.updated),
            "tags.mlflow.runName": result.label,
            "tags.mlflow.parentRunId": result.run if child else None,
            "tags.kind": result.kind,
            "tags.status": status,
            "tags.data_fingerprint": trial.data_fingerprint if trial else data_fingerprint(result),
            **{f"params.{name}": value for name, value in replay.parameters(result, trial).items()},
            **{f"metrics.{name}": value for name, value in (trial or result).metrics.items()},
        }


def _instant(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
