"""Runs a method's trials, and stores the steps, points and files that each reports."""

import asyncio
import hashlib
import io
import json
import logging
import math
from array import array
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any, TypeVar

import numpy as np

from steerboard.core.errors import OWN_FAULT, SteerboardError, StoreError, first_line, is_out_of_memory
from steerboard.kinds.contract import Job
from steerboard.kinds.method.request import Download, MethodRequest, Trial, open_inputs
from steerboard.measures.reporting import Asset, Chart, Outcome, Score, Sheet
from steerboard.methods import registry
from steerboard.methods.contract import Inputs
from steerboard.serving.client import Engine
from steerboard.serving.models import Model
from steerboard.store import artifacts, traces
from steerboard.store.traces import BlockKey, Step

BLOCK_POINTS = 2048
MARKER = "marker"  # The front end writes this file, to prove to a worker that both see the same ones.
OUT_OF_MEMORY = "It ran out of memory. What it had finished is kept. Try a smaller preset, or less data."

T = TypeVar("T")


class RunLogger:
    """The `Run` that a trial reports to. `measures.reporting.Run` says what each call means."""

    def __init__(self, job: Job[MethodRequest, Trial], position: int, loop: asyncio.AbstractEventLoop) -> None:
        trial = job.items[position]
        self.seed, self.gpus = trial.seed, registry.find(job.request.method).presets[job.request.preset].gpus
        self.key = hashlib.sha256(f"{job.run_id} {position}".encode()).hexdigest()[:32]
        self._job, self._position, self._trial, self._loop = job, position, trial, loop
        self._finished = {step.stage: step for step in traces.finished_steps(job.run_id, position)}
        self._stage, self._blocks = 0, 0  # Odd stages are steps, and even ones lie between steps.
        self._open: dict[tuple[str, str], tuple[BlockKey, array[float]]] = {}
        trial.steps_done = len(self._finished)

    def plan(self, steps: int) -> None:
        self._trial.steps = steps
        self.advance(0)

    def step(self, name: str, work: Callable[[], T]) -> T:
        if self._stage % 2:
            raise RuntimeError("A step cannot hold another.")
        self._next_stage()
        if (step := self._finished.get(self._stage)) is None:
            step = Step(self._position, self._stage, name, json.dumps(work(), default=_plain))
            self._job.traces.add_step(step)
            self._trial.steps_done += 1
            self.advance(0)
        elif step.name != name:
            raise SteerboardError("The method has changed since this run began, so it cannot resume. Clone it instead.")
        self._next_stage()
        return json.loads(step.value)  # Also the first time, so that a resumed run sees the very same value.

    def advance(self, fraction: float) -> None:
        trial = self._trial
        trial.progress = min(0.999, (trial.steps_done + fraction) / max(trial.steps, 1))
        self._job.changed(self._position)

    def report(self, chart: Chart, series: str, x: float, y: float | None) -> None:
        block = self._open.get((chart.key, series))
        if block is None or len(block[1]) >= 2 * BLOCK_POINTS:
            block = self._open[chart.key, series] = ((self._position, self._stage, self._blocks), array("d"))
            self._blocks += 1
        self._job.traces.add_point(block[0], chart.key, series, block[1], x, math.nan if y is None else y)

    def save(self, name: str, content: bytes) -> None:
        artifacts.write(self._job.run_id, f"{self._position}/{name}", content)

    def load(self, name: str) -> bytes:
        return artifacts.read(self._job.run_id, f"{self._position}/{name}")

    def model(self, name: str) -> Model:
        return self._job.models[name]

    def ask(self, model: str, work: Callable[[Engine], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with self._job.connect(self._job.models[model], batch=True) as engine:
                self._trial.revisions = self._trial.revisions | {model: engine.revision}
                return await work(engine)

        return asyncio.run_coroutine_threadsafe(connected(), self._loop).result()

    def _next_stage(self) -> None:
        self._stage, self._blocks, self._open = self._stage + 1, 0, {}


async def run_trials(job: Job[MethodRequest, Trial]) -> None:
    """A trial that fails leaves the others to run. Only an error of the store ends them all."""
    try:
        await asyncio.to_thread(artifacts.read, job.run_id, MARKER)
    except StoreError as error:
        raise StoreError(f"{error} STEERBOARD_FILES must name a place that every worker reaches.") from error
    loop, method = asyncio.get_running_loop(), registry.find(job.request.method)

    @cache  # The trials share one reading.
    def uploads() -> Inputs:
        return open_inputs(job.request, lambda upload: artifacts.read(job.run_id, upload.stored_as))

    def run_trial(position: int, trial: Trial) -> dict[str, Any]:
        settings = method.settings.model_validate(trial.settings)
        inputs = uploads() if job.request.uploads else method.example(settings, trial.seed)
        trial.data_fingerprint = None if job.request.private_inputs else _fingerprint(inputs)
        logger = RunLogger(job, position, loop)
        return _finishing_fields(method.run(method.read(inputs, settings), settings, logger), logger)

    for position, trial in job.items.items():
        try:
            results = await asyncio.to_thread(run_trial, position, trial)
            for field, value in results.items():
                setattr(trial, field, value)
        except StoreError:
            raise
        except SteerboardError as error:
            trial.fail(str(error))
        except OSError as error:
            trial.fail(f"The system refused it something: {error.strerror or first_line(error)}.")
        except Exception as error:
            logging.exception("Trial %s of run %s failed", position, job.run_id)
            trial.fail(OUT_OF_MEMORY if is_out_of_memory(error) else OWN_FAULT)
        job.changed(position)


def _finishing_fields(outcome: Outcome, logger: RunLogger) -> dict[str, Any]:
    """Store the outcome's tables, and return the fields that finish its trial."""
    downloads = []
    for name, sheet in outcome.sheets.items():
        logger.save(f"{name}.parquet", _parquet(sheet))
        downloads.append(Download(name=f"{name}.csv", title=sheet.title, rows=len(next(iter(sheet.columns.values())))))
    for name, about in outcome.downloads.items():
        downloads.append(Download(name=name, **about._asdict() if isinstance(about, Asset) else {"title": about}))
    return {
        "downloads": downloads,
        "metrics": {name: _finite(value) for name, value in outcome.metrics.items()},
        "scores": [_finite_score(score) for score in outcome.scores],
        **{field: getattr(outcome, field) for field in ("verdict", "notes", "warnings")},
        "progress": 1,
        "status": "finished",
    }


def _parquet(sheet: Sheet) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(dict(sheet.columns)), content := io.BytesIO())
    return content.getvalue()


def _fingerprint(inputs: Inputs) -> str:
    """A digest of the cells and not the bytes, so that a table has the same fingerprint in any file format."""
    digest = hashlib.sha256()
    for tables in inputs.tables.values():
        for table in tables:
            digest.update(json.dumps([table.columns, sorted(table.roles.items()), table.rows]).encode())
    for files in inputs.files.values():
        for content in files:
            digest.update(content)
    return digest.hexdigest()[:16]


def _finite(value: Any) -> Any:
    return None if value is None or not math.isfinite(value) else _plain(np.asarray(value))


def _finite_score(score: Score) -> Score:
    interval = score.interval if score.interval and all(map(math.isfinite, score.interval)) else None
    return Score(name=score.name, value=_finite(score.value), interval=interval)


def _plain(value: Any) -> Any:
    return value.tolist()  # NumPy's and torch's numbers and arrays.
