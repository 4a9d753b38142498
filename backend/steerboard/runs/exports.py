"""Runs as files. Every run has the formats here, and its kind may add others."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from steerboard.access import allowances
from steerboard.core.errors import InputError
from steerboard.files.writing import csv_of, csv_of_records
from steerboard.kinds.contract import Export
from steerboard.kinds.loading import load_result
from steerboard.kinds.registry import declared_kinds, kind_named
from steerboard.kinds.result import Result
from steerboard.runs import replay

MOST_RUNS = 1_000
MLFLOW_STATUSES = {
    "queued": "SCHEDULED",
    "running": "RUNNING",
    "finished": "FINISHED",
    "stopped": "KILLED",
    "failed": "FAILED",
    "lost": "FAILED",
}


def export(run_ids: Sequence[str], form: str) -> bytes:
    """The runs as one file in that format. An unfinished run gives what it has so far."""
    if not 0 < len(run_ids := list(dict.fromkeys(run_ids))) <= MOST_RUNS:
        raise InputError(f"An export holds 1 to {MOST_RUNS:,} runs, not {len(run_ids):,}.")
    results = [load_result(run_id) for run_id in run_ids]
    if form not in (offered := formats_for({result.kind for result in results})):
        which = "This run has" if len(results) == 1 else "These runs share"
        raise InputError(f"{which} no export '{form[:40]}'. Use one of: {', '.join(offered)}.")
    return offered[form].write(results)


def formats_for(kinds: Iterable[str]) -> dict[str, Export]:
    """The formats in which runs of these kinds can be exported together."""
    first, *others = [kind_named(kind).exports for kind in kinds] or [{}]
    shared = {form: own for form, own in first.items() if all(other.get(form) is own for other in others)}
    return COMMON | shared


def all_formats() -> dict[str, Export]:
    return {form: own for kind in declared_kinds() for form, own in kind.exports.items()} | COMMON


def file_name(run_ids: Sequence[str], form: Export) -> str:
    return (f"steerboard-{run_ids[0]}" if len(run_ids) == 1 else f"steerboard-{len(run_ids)}-runs") + form.ending


def _report(results: Sequence[Result]) -> bytes:
    allowances.spend(runs_a_minute=len(results))  # Drawing its charts takes as long as a short run.
    from steerboard.runs.report import report  # It loads the chart libraries.

    return report(results)


def _records(results: Sequence[Result]) -> bytes:
    rows = [row for result in results for row in result.records()]
    return csv_of_records(rows) if rows else csv_of(["run"], [])


def _json(results: Sequence[Result]) -> bytes:
    wholes = [
        result.model_dump(mode="json")
        | {"request": result.request.model_dump(mode="json"), "parameters": result.parameters()}
        | {"data_fingerprint": result.data_fingerprint(), **result.json_extras()}
        for result in results
    ]
    return json.dumps(wholes[0] if len(wholes) == 1 else {"runs": wholes}).encode()


def _settings(results: Sequence[Result]) -> bytes:
    if len(results) > 1:
        raise InputError("A settings file replays one run. Export each by itself.")
    return replay.recipe_file(results[0])


def _mlflow(results: Sequence[Result]) -> bytes:
    return csv_of_records([row for result in results for row in _mlflow_rows(result)])


def _mlflow_rows(result: Result) -> Iterator[dict[str, Any]]:
    """Rows as `mlflow.search_runs` gives them. Each trial of a sweep is a child run."""
    for number, own in enumerate(parts := result.mlflow_runs()):
        yield {
            "run_id": f"{result.run}-{number}" if len(parts) > 1 else result.run,
            "status": MLFLOW_STATUSES[own.status],
            "start_time": _instant(result.created),
            "end_time": None if result.live else _instant(result.updated),
            "tags.mlflow.runName": result.label,
            "tags.mlflow.parentRunId": result.run if len(parts) > 1 else None,
            "tags.kind": result.kind,
            "tags.status": own.status,
            "tags.data_fingerprint": own.data_fingerprint,
            **{f"params.{name}": value for name, value in own.parameters.items()},
            **{f"metrics.{name}": value for name, value in own.metrics.items()},
        }


def _instant(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")


COMMON = {
    "html": Export("Offline report", ".html", _report, "text/html"),
    "csv": Export("Every record (CSV)", ".csv", _records),
    "json": Export("Everything (JSON)", ".json", _json, "application/json"),
    "mlflow": Export("MLflow-style table", "-mlflow.csv", _mlflow),
    "settings": Export("Settings to replay", "-settings.json", _settings, "application/json"),
}
