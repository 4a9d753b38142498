"""Runs a method's trials, and is the `Run` that each of them reports to."""

import asyncio
import hashlib
import io
import json
import logging
import math
import threading
from array import array
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from steerboard.errors import SteerboardError, StoreError, first_line, is_out_of_memory
from steerboard.methods import registry
from steerboard.methods.contract import Chart, Inputs, Outcome, Score, Sheet
from steerboard.service.trials import Download, MethodRequest, Trial, open_inputs
from steerboard.serving.client import Connect, Engine
from steerboard.serving.models import Model
from steerboard.store import artifacts, traces
from steerboard.store.queue import Changes
from steerboard.store.traces import Chunk, ChunkKey, Step

CHUNK_POINTS = 2048
MARKER = "marker"  # A door writes this file, to prove to a worker that both see the same ones.
OUT_OF_MEMORY = "It ran out of memory. What it had finished is kept. Try a smaller preset, or less data."
OWN_FAULT = "Steerboard met a fault of its own. The logs in its home folder, or the Ray job's log, have the details."

T = TypeVar("T")


class Traces:
    """Steps and points on their way from a method's thread to the store."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._steps: list[Step] = []
        self._grown: dict[ChunkKey, tuple[str, str, array[float]]] = {}

    def add_step(self, step: Step) -> None:
        with self._lock:
            self._steps.append(step)

    def add_point(self, key: ChunkKey, chart: str, series: str, pairs: "array[float]", x: float, y: float) -> None:
        with self._lock:
            pairs.extend((x, y))
            self._grown[key] = (chart, series, pairs)

    def move_to(self, changes: Changes) -> None:
        with self._lock:
            changes.steps += self._steps
            for key, (chart, series, pairs) in self._grown.items():
                changes.chunks[key] = Chunk(*key, chart, series, np.array(pairs, "<f8").tobytes())
            self._steps, self._grown = [], {}


@dataclass
class Desk:
    """What the trials of one attempt share."""

    run_id: str
    request: MethodRequest
    models: Mapping[str, Model]
    connect: Connect
    changed: Callable[[int], None]
    traces: Traces

    @cached_property
    def uploads(self) -> Inputs:
        return open_inputs(self.request, lambda upload: artifacts.read(self.run_id, upload.stored_as))


class Journal:
    """methods/contract.py says what each call means."""

    def __init__(self, desk: Desk, position: int, trial: Trial, loop: asyncio.AbstractEventLoop) -> None:
        self.seed, self.gpus = trial.seed, registry.find(desk.request.method).presets[desk.request.preset].gpus
        self.key = hashlib.sha256(f"{desk.run_id} {position}".encode()).hexdigest()[:32]
        self._desk, self._position, self._trial, self._loop = desk, position, trial, loop
        self._finished = {step.stage: step for step in traces.finished_steps(desk.run_id, position)}
        self._stage, self._chunks = 0, 0  # Odd stages are steps.
        self._open: dict[tuple[str, str], tuple[ChunkKey, array[float]]] = {}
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
            self._desk.traces.add_step(step)
            self._trial.steps_done += 1
            self.advance(0)
        elif step.name != name:
            raise SteerboardError("The method has changed since this run began, so it cannot resume. Clone it instead.")
        self._next_stage()
        return json.loads(step.value)  # Also the first time, so that a resumed run sees the very same value.

    def advance(self, fraction: float) -> None:
        trial = self._trial
        trial.progress = min(0.999, (trial.steps_done + fraction) / max(trial.steps, 1))
        self._desk.changed(self._position)

    def report(self, chart: Chart, series: str, x: float, y: float | None) -> None:
        chunk = self._open.get((chart.key, series))
        if chunk is None or len(chunk[1]) >= 2 * CHUNK_POINTS:
            chunk = self._open[chart.key, series] = ((self._position, self._stage, self._chunks), array("d"))
            self._chunks += 1
        self._desk.traces.add_point(chunk[0], chart.key, series, chunk[1], x, math.nan if y is None else y)

    def save(self, name: str, content: bytes) -> None:
        artifacts.write(self._desk.run_id, f"{self._position}/{name}", content)

    def load(self, name: str) -> bytes:
        return artifacts.read(self._desk.run_id, f"{self._position}/{name}")

    def model(self, name: str) -> Model:
        return self._desk.models[name]

    def ask(self, model: str, work: Callable[[Engine], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with self._desk.connect(self._desk.models[model], batch=True) as engine:
                self._trial.revisions = self._trial.revisions | {model: engine.revision}
                return await work(engine)

        return asyncio.run_coroutine_threadsafe(connected(), self._loop).result()

    def _next_stage(self) -> None:
        self._stage, self._chunks, self._open = self._stage + 1, 0, {}


async def run_trials(desk: Desk, trials: Mapping[int, Trial]) -> None:
    """One trial's failure leaves the others to run. The store's ends them all."""
    try:
        await asyncio.to_thread(artifacts.read, desk.run_id, MARKER)
    except StoreError as error:
        raise StoreError(f"{error} STEERBOARD_FILES must name a place that every worker reaches.") from error
    for position, trial in trials.items():
        try:
            results = await asyncio.to_thread(_run_trial, desk, position, trial, asyncio.get_running_loop())
            for field, value in results.items():
                setattr(trial, field, value)
        except StoreError:
            raise
        except SteerboardError as error:
            trial.fail(str(error))
        except OSError as error:
            trial.fail(f"The system refused it something: {error.strerror or first_line(error)}.")
        except Exception as error:
            logging.exception("Trial %s of run %s failed", position, desk.run_id)
            trial.fail(OUT_OF_MEMORY if is_out_of_memory(error) else OWN_FAULT)
        desk.changed(position)


def _run_trial(desk: Desk, position: int, trial: Trial, loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
    """The finished trial's fields."""
    method = registry.find(desk.request.method)
    settings = method.settings.model_validate(trial.settings)
    inputs = desk.uploads if desk.request.uploads else method.example(settings, trial.seed)
    trial.data_fingerprint = None if desk.request.private_inputs else _fingerprint(inputs)
    journal = Journal(desk, position, trial, loop)
    outcome = method.run(method.read(inputs, settings), settings, journal)
    return {
        "downloads": _downloads(outcome, journal),
        "metrics": {name: _finite(value) for name, value in outcome.metrics.items()},
        "scores": [_finite_score(score) for score in outcome.scores],
        **{field: getattr(outcome, field) for field in ("verdict", "notes", "warnings")},
        "progress": 1,
        "status": "finished",
    }


def _downloads(outcome: Outcome, journal: Journal) -> list[Download]:
    listed = []
    for name, sheet in outcome.sheets.items():
        journal.save(f"{name}.parquet", _parquet(sheet))
        listed.append(Download(name=f"{name}.csv", title=sheet.title, rows=len(next(iter(sheet.columns.values())))))
    return listed + [Download(name=name, title=title) for name, title in outcome.downloads.items()]


def _parquet(sheet: Sheet) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(dict(sheet.columns)), content := io.BytesIO())
    return content.getvalue()


def _fingerprint(inputs: Inputs) -> str:
    """Of the cells and not the bytes, so that one table has one fingerprint in any format."""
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
