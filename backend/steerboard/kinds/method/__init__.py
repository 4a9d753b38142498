"""The kind that runs a paper's method. Its runs go by the method's name, and their items are trials."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from steerboard.access import visitors
from steerboard.access.limits import Usage
from steerboard.core.formatting import count, quoted_list
from steerboard.files.uploads import Upload
from steerboard.files.writing import csv_of
from steerboard.kinds.contract import Export, Kind, Needs, Setup
from steerboard.kinds.method import admission, logger, sweeps
from steerboard.kinds.method.logger import MARKER
from steerboard.kinds.method.request import Download, MethodRequest, Trial, check_inputs, plan
from steerboard.kinds.method.result import POINT_COLUMNS, MethodResult, load_sheet
from steerboard.kinds.result import Overview
from steerboard.kinds.view import MOST_ROWS, View, ViewTable
from steerboard.measures import series
from steerboard.measures.reporting import stated
from steerboard.methods import registry
from steerboard.safety import calibration
from steerboard.serving.models import DETECTOR
from steerboard.store import artifacts
from steerboard.store.runs import Run

if TYPE_CHECKING:
    from steerboard.measures.figures import Figure

DRAWN = (".parquet", ".npz")  # The tables and pictures that a page draws. A recording keeps them at any size.
LARGEST_RECORDED = 50_000  # Bytes in any other file, which leaves out trained weights.


def _points_file(results: Sequence[MethodResult]) -> bytes:
    return csv_of(POINT_COLUMNS, (row for result in results for row in result.point_rows()))


class MethodKind(Kind[MethodRequest, Trial, MethodResult]):
    noun, item_limit = "trial", "run_trials"
    request, item, result = MethodRequest, Trial, MethodResult
    exports = {"csv": Export("Every record (CSV)", ".csv", _points_file)}

    def __init__(self, name: str) -> None:
        self.name, self.title = name, method.title if (method := registry.installed(name)) else name

    def parse(self, fields: Mapping[str, Any]) -> MethodRequest:
        return super().parse({**fields, "method": registry.find(self.name).name}).tidied()

    def prepare(self, request: MethodRequest, setup: Setup) -> MethodRequest:
        if visitors.current().limited:
            admission.check_for_demo(request)
        if setup.listed_only:
            admission.require_downloaded(request.chosen_weights)
        setup.models[DETECTOR.name] = DETECTOR  # It is not in the catalogue, but a method may ask it.
        return request

    def plan(self, request: MethodRequest, setup: Setup) -> list[Trial]:
        models, trials = {name: setup.model(name) for name in request.model_names}, plan(request)
        check_inputs(request, models)
        setup.files |= {MARKER: b""} | {each.stored_as: each.content or b"" for each in request.uploads}
        return trials

    def cost(self, request: MethodRequest) -> list[Usage]:
        return []  # A demo holds a method to its Quick size and to a time limit instead.

    def needs(self, request: MethodRequest) -> Needs:
        preset = registry.find(self.name).presets[request.preset]
        return Needs(preset.cores, preset.gpus, one_by_one=True)

    run = staticmethod(logger.run_trials)

    def view(self, result: MethodResult, *, full: bool) -> View:
        view = View(result.verdict, list(dict.fromkeys(each for trial in result.trials for each in trial.warnings)))
        method, first = result.method, result.trials[0]
        if not method:
            view.warnings.append("This run's method is no longer installed. Its record can still be exported.")
        form = method.measure.format if method else "g"
        if result.total > 1:
            rows = []
            for trial in result.trials:
                said = trial.verdict if full else trial.scores and stated(trial.scores[0], form)
                label = sweeps.label(result.request, trial)
                rows.append({"Trial": label, "Result": said or trial.error or trial.status})
            view.tables = [ViewTable.of("Trials", rows)]
        else:
            view.notes, view.files = first.notes, [each.name for each in first.downloads]
            scores = [{"Approach": each.name, "Score": stated(each, form)} for each in first.scores]
            title = method.measure.title if method else "Scores"
            view.tables = _sheets(result) if full else [ViewTable.of(title, scores)]
        if method and full:
            from steerboard.kinds.method import figures  # It loads the chart library.

            view.figures = list(filter(None, [figures.summary_figure(method, result)]))
            view.figures += figures.curve_figures(method, {"": series.load(result.run) if result.total == 1 else []})
            after = "A reconstruction of" if method.reconstruction else "After"
            view.credit = f"{after} “{method.paper.title}” ({method.paper.credit}). {method.departures}"
        return view

    def disclosure(self, result: MethodResult) -> Iterator[str]:
        private = result.request.private_inputs
        if names := [each.name for name, own in result.request.inputs.items() if name not in private for each in own]:
            yield f"The whole of your {count(len(set(names)), 'file')}: {quoted_list(names)}"
        if private:
            yield "The private file's name, but not its content"
        yield "The verdict, the charts, and each table and model that it offers for download"

    def overlay(self, results: Sequence[MethodResult]) -> list["Figure"]:
        from steerboard.kinds.method.figures import MOST_OVERLAID, overlaid_scores  # They load the chart library.
        from steerboard.measures.figures import score_figure

        scores = overlaid_scores(results) if len(results) <= MOST_OVERLAID else None
        return [score_figure(method.measure, scores)] if scores and (method := results[0].method) else []

    def progress(self, run: Overview) -> str:
        if run.total > 1:
            return super().progress(run)
        if isinstance(run, MethodResult) and (trial := run.trials[0]).steps:
            return f"{trial.steps_done:,} of {count(trial.steps, 'step')} done"
        return f"{int(100 * run.progress)}% done"

    def private_files(self, request: dict[str, Any]) -> Iterator[str]:
        for wanted in registry.find(self.name).inputs:
            yield from (Upload(**each).stored_as for each in request["inputs"].get(wanted.name, []) if wanted.private)

    def record(self, run: Run) -> dict[str, bytes]:
        run.title, method, files = self.title, registry.find(self.name), dict[str, bytes]()
        for position, trial in enumerate(run.items):
            offered, trial["downloads"] = trial["downloads"], []
            for each in (each for each in offered if each["name"] not in method.harmful_files):
                content = artifacts.read(run.id, name := Download(**each).stored_as(position))
                if len(content) <= LARGEST_RECORDED or name.endswith(DRAWN):
                    files[name] = content
                    trial["downloads"].append(each)
            if method.makes_dial and trial["metrics"]["works"]:  # The dial's own files are made from this one.
                files[name] = artifacts.read(run.id, name := f"{position}/{calibration.FILE}")
        return files


def _sheets(result: MethodResult) -> list[ViewTable]:
    return [
        ViewTable.of(each.title, load_sheet(result.run, 0, each.name).slice(0, MOST_ROWS).to_pylist(), each.rows)
        for each in result.trials[0].downloads
        if each.rows is not None
    ]
