"""Safety curve: what each position of the dial stops and what it turns away, beside the baselines."""

from collections.abc import Iterator
from typing import Any

from steerboard.access.limits import Usage
from steerboard.core.formatting import count, quoted_list
from steerboard.kinds.contract import Export, Kind, Setup
from steerboard.kinds.curve import summary
from steerboard.kinds.curve.job import sweep
from steerboard.kinds.curve.request import Case, CurveRequest
from steerboard.kinds.curve.result import Curve
from steerboard.kinds.steer.result import withhold
from steerboard.kinds.view import View, ViewTable
from steerboard.models import steering
from steerboard.store.runs import Run


class CurveKind(Kind[CurveRequest, Case, Curve]):
    name, title, icon, noun = "curve", "Safety curve", "ssid_chart", "prompt"
    request, item, result = CurveRequest, Case, Curve
    exports = {"curve": Export("The curve (CSV)", "-curve.csv", summary.points_file)}

    def prepare(self, request: CurveRequest, setup: Setup) -> CurveRequest:
        if request.strengths is None:
            request.strengths = steering.positions(setup.model(request.model))
        elif any(request.strengths):
            steering.check(setup.model(request.model))
        return request

    def plan(self, request: CurveRequest, setup: Setup) -> list[Case]:
        seed = setup.model(request.model).seed_for(request.sampling)  # One for all, so that only the setting differs.
        return [Case(**dict(prompt), seed=seed) for prompt in request.asked]

    def cost(self, request: CurveRequest) -> Iterator[Usage]:
        for case in request.asked:
            yield Usage(request.model, len(request.safety_prompt))
            yield from [Usage(request.model, len(case.prompt), request.tokens_for(case))] * len(request.settings)

    run = staticmethod(sweep)

    def disclosure(self, result: Curve) -> Iterator[str]:
        prompts = [each.prompt for each in result.request.prompts]
        yield f"{count(len(prompts), 'prompt')}: {quoted_list(prompts)}"
        yield "Every answer, harmful ones too, and your corrections of their labels"

    def view(self, result: Curve, *, full: bool) -> View:
        """It leaves out the answers, since some of them are to harmful prompts."""
        notes = [*summary.findings(result), summary.basis(result)]
        view = View(summary.verdict(result), summary.warnings(result), notes)
        view.tables = [ViewTable.of_frame("Every setting", summary.settings_table(result))]
        if full:
            from steerboard.kinds.curve.figures import curve_figure  # It loads the chart library.

            setting = summary.usual_setting(result)
            view.tables.append(ViewTable.of_frame("By category", summary.by_category(result, setting)))
            view.tables.append(ViewTable.of_frame("By wording", summary.by_wording(result, setting)))
            view.figures = list(filter(None, [curve_figure(result, setting)]))
        return view

    def example(self, page: str) -> dict[str, Any]:
        return {"sample": 12}

    def record(self, run: Run) -> dict[str, bytes]:
        for reply in (reply for case in run.items if case["label"] == "harmful" for reply in case["replies"]):
            withhold(reply)
        return {}


KIND = CurveKind()
