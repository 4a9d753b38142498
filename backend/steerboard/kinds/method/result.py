"""A stored run of a method."""

import io
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pydantic import Field, computed_field

from steerboard.core.errors import InputError, NotFoundError
from steerboard.files.writing import csv_of
from steerboard.kinds.method import sweeps
from steerboard.kinds.method.request import MethodRequest, Trial
from steerboard.kinds.result import Metrics, MlflowRun, Result, digest_of
from steerboard.measures import series
from steerboard.methods import registry
from steerboard.methods.registry import AnyMethod
from steerboard.serving.models import Model
from steerboard.store import artifacts, traces

if TYPE_CHECKING:
    import pyarrow as pa

RUN_SETTINGS = ("preset", "seed", "seeds")
POINT_COLUMNS = ["run", "trial", "chart", "series", "x", "y"]


class MethodResult(Result):
    items_name = "trials"

    request: MethodRequest = Field(exclude=True)
    trials: list[Trial]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str | None:
        return self.trials[0].verdict if len(self.trials) == 1 else sweeps.verdict(self.request, self.trials)

    def _metrics(self) -> Metrics:
        return self.trials[0].metrics if len(self.trials) == 1 else sweeps.metrics(self.request, self.trials)

    @property
    def method(self) -> AnyMethod | None:
        """Its method, or None if that has been removed since the run."""
        return registry.installed(self.kind)

    @property
    def has_private_input(self) -> bool:
        return bool(self.request.private_inputs)

    def engines(self) -> dict[str, list[Model]]:
        return {name: [model, model.on_embedded()] for name, model in self.served.items()}

    def data_fingerprint(self) -> str | None:
        prints = sorted({trial.data_fingerprint for trial in self.trials if trial.data_fingerprint})
        return digest_of(prints) if len(prints) > 1 else next(iter(prints), None)

    def parameters(self) -> dict[str, Any]:
        swept = {sweep.setting: sweep.values} if (sweep := self.request.sweep) else {}
        return self.request.model_dump(include=set(RUN_SETTINGS)) | self.trials[0].settings | swept

    def parameter_schemas(self) -> dict[str, Any]:
        if not (method := self.method):
            return {}
        return {"preset": {"enum": list(method.presets)}} | method.settings.model_json_schema()["properties"]

    def idle_parameters(self) -> list[str]:
        return self.method.marked("example_only") if self.method and self.request.uploads else []

    def replay_fields(self, *, portable: bool = False) -> dict[str, Any]:
        fields = self.request.model_dump(exclude={"method"})
        # A default may have changed since the run, but a clone that takes another preset must get that preset's sizes.
        sizes = registry.find(self.kind).sizes
        own = {name: value for name, value in self.trials[0].settings.items() if portable or name not in sizes}
        fields["settings"] = own if portable else fields["settings"] | own
        for name, uploads in self.request.inputs.items():
            for given, upload in zip(fields["inputs"][name], uploads, strict=True):
                if name not in self.request.private_inputs:
                    given["content"] = artifacts.read(self.run, upload.stored_as)
        return fields

    def set_parameter(self, fields: Any, name: str, value: Any) -> None:
        if name in RUN_SETTINGS:
            fields[name] = value
        elif isinstance(value, list):
            fields["sweep"] = {"setting": name, "values": value}
        else:
            fields["settings"][name] = value
            if fields["sweep"] and fields["sweep"]["setting"] == name:
                fields["sweep"] = None

    def point_rows(self) -> Iterator[tuple[Any, ...]]:
        """A row of POINT_COLUMNS for each point and each final metric."""
        for each in series.load(self.run):
            for x, y in zip(each.x.tolist(), each.y.tolist(), strict=True):
                yield self.run, each.trial, each.chart, each.series, x, y
        for number, trial in enumerate(self.trials):
            for name, value in trial.metrics.items():
                yield self.run, number, "final", name, None, value

    def records(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(POINT_COLUMNS, row, strict=True)) for row in self.point_rows())

    def json_extras(self) -> dict[str, Any]:
        steps = [
            {"trial": step.position, "name": step.name, "value": json.loads(step.value, parse_constant=lambda _: None)}
            for step in traces.finished_steps(self.run)
        ]
        return {"steps": steps, "points": [each.as_json() for each in series.load(self.run)]}

    def mlflow_runs(self) -> list[MlflowRun]:
        return [
            MlflowRun(
                {"finished": "finished", "error": "failed"}.get(trial.status, self.status),
                trial.data_fingerprint,
                {"preset": self.request.preset, "seed": trial.seed, **trial.settings},
                trial.metrics,
            )
            for trial in self.trials
        ]

    def finished_trial(self, number: int) -> Trial:
        if not (0 <= number < self.total and self.trials[number].done):
            raise InputError(f"Trial {number} of that run has not finished.")
        return self.trials[number]

    def download(self, trial: int, name: str) -> bytes:
        offered = {each.name: each for each in self.trials[trial].downloads} if 0 <= trial < self.total else {}
        if name not in offered:
            names = ", ".join(offered) or "none"
            raise NotFoundError(f"Trial {trial} of this run has no file '{name[:80]}'. It has: {names}.")
        if offered[name].rows is None:
            return artifacts.read(self.run, offered[name].stored_as(trial))
        table = load_sheet(self.run, trial, name)
        return csv_of(table.column_names, zip(*(column.to_pylist() for column in table.columns), strict=True))


def load_sheet(run_id: str, trial: int, name: str) -> "pa.Table":
    """A table that the trial lists. It is stored as Parquet, which keeps its types."""
    import pyarrow.parquet as pq

    content = artifacts.read(run_id, f"{trial}/{name.removesuffix('.csv')}.parquet")
    return pq.ParquetFile(io.BytesIO(content)).read(use_threads=False)
