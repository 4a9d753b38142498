"""Evaluate: many prompts go to several models, and the answers are checked, and can be voted on."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from steerboard.access import visitors
from steerboard.access.limits import Usage
from steerboard.core import hosting
from steerboard.core.formatting import count
from steerboard.kinds.contract import Kind, Setup
from steerboard.kinds.evaluate import job, reuse, rows, summary
from steerboard.kinds.evaluate.intake import prompts_in
from steerboard.kinds.evaluate.request import Cell, Entrant, EvaluateRequest
from steerboard.kinds.evaluate.result import Evaluation, cast_ballots
from steerboard.kinds.view import View, ViewTable
from steerboard.kinds.voted import VOTE_EXPORTS
from steerboard.serving.models import BUILT_IN
from steerboard.store import ballots

USUAL_TOKENS = 512  # What an answer with no limit is charged as.


class EvaluateKind(Kind[EvaluateRequest, Cell, Evaluation]):
    name, title, icon, noun = "evaluate", "Evaluate", "grid_view", "answer"
    request, item, result = EvaluateRequest, Cell, Evaluation
    exports = VOTE_EXPORTS

    def prepare(self, request: EvaluateRequest, setup: Setup) -> EvaluateRequest:
        for each in request.contestants if visitors.current().limited else []:
            each.max_tokens = each.max_tokens or hosting.limits().answer_tokens
        votes = reuse.reuse_answers(request, {name: setup.model(name) for name in request.model_names})
        setup.on_created.append(partial(ballots.add, setup.run_id, votes))
        if request.reuse:
            setup.on_created.append(partial(reuse.move_voting_link, request, setup.run_id))
        return request

    plan = staticmethod(job.plan)
    run = staticmethod(job.evaluate)

    def cost(self, request: EvaluateRequest) -> Iterator[Usage]:
        for row in (request.prompts[place] for place in request.rows):
            for each in request.contestants:
                yield from [Usage(each.model, len(each.system + row.asked), each.max_tokens or USUAL_TOKENS)] * len(
                    row.turns
                )
            if request.judge:
                yield from [Usage(request.judge, len(row.asked))] * len(request.labels)

    def disclosure(self, result: Evaluation) -> Iterator[str]:
        yield f"All {count(len(result.prompts), 'prompt')}, also any that were not asked, with their other columns"
        yield f"{count(result.total, 'answer')} and their checks"
        yield f"Every vote ({len(cast_ballots(result.run)):,} so far), with its voter's name. Others can vote too"

    def view(self, result: Evaluation, *, full: bool) -> View:
        best, notes = result.scores[0].model, list(filter(None, [summary.forecast_of(result), summary.basis(result)]))
        view = View(summary.verdict(result), summary.warnings(result), notes)
        view.tables = [
            ViewTable.of_frame("Each model", rows.score_table(result)),
            ViewTable.of_frame(f"Differences from {best}", rows.difference_table(result, best)),
            ViewTable.of_frame("Passes by category", rows.category_table(result)),
        ]
        if full:
            from steerboard.kinds.evaluate import figures  # It loads the chart library.

            view.tables.append(ViewTable.of_frame("Answers", rows.answer_table(result)))
            view.figures = figures.evaluation_figures(result)
        return view

    def example(self, page: str) -> dict[str, Any]:
        return prompts_in(None) | {"contestants": [Entrant(model=model.name) for model in BUILT_IN]}


KIND = EvaluateKind()
