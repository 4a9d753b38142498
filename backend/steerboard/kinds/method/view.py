"""A method's run, for the terminal and the offline report."""

from steerboard.kinds.method import sweeps
from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.kinds.view import MOST_ROWS, View, ViewTable
from steerboard.measures import series
from steerboard.measures.reporting import stated


def method_view(result: MethodResult, *, full: bool) -> View:
    view = View(result.verdict, list(dict.fromkeys(each for trial in result.trials for each in trial.warnings)))
    method, first = result.method, result.trials[0]
    if not method:
        view.warnings.append("This run's method is no longer installed. Its record can still be exported.")
    form = method.measure.format if method else "g"
    if result.total > 1:
        rows = []
        for trial in result.trials:
            said = trial.verdict if full else trial.scores and stated(trial.scores[0], form)
            rows.append({"Trial": sweeps.label(result.request, trial), "Result": said or trial.error or trial.status})
        view.tables = [ViewTable.of("Trials", rows)]
    else:
        view.notes, view.files = first.notes, [each.name for each in first.downloads]
        scores = [{"Approach": each.name, "Score": stated(each, form)} for each in first.scores]
        view.tables = _sheets(result) if full else [ViewTable.of(method.measure.title if method else "Scores", scores)]
    if method and full:
        from steerboard.kinds.method import figures  # It loads the chart library.

        view.figures = list(filter(None, [figures.summary_figure(method, result)]))
        view.figures += figures.curve_figures(method, {"": series.load(result.run) if result.total == 1 else []})
        after = "A reconstruction of" if method.reconstruction else "After"
        view.credit = f"{after} “{method.paper.title}” ({method.paper.credit}). {method.departures}"
    return view


def _sheets(result: MethodResult) -> list[ViewTable]:
    return [
        ViewTable.of(each.title, load_sheet(result.run, 0, each.name).slice(0, MOST_ROWS).to_pylist(), each.rows)
        for each in result.trials[0].downloads
        if each.rows is not None
    ]
