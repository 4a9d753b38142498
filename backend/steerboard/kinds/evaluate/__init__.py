"""Evaluate: many prompts go to several models, and the answers are checked, and can be voted on."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from steerboard.access import owners, visitors
from steerboard.access.limits import Usage
from steerboard.core import hosting
from steerboard.core.formatting import count
from steerboard.kinds.contract import Kind, Setup
from steerboard.kinds.evaluate import job, summary
from steerboard.kinds.evaluate.intake import prompts_in
from steerboard.kinds.evaluate.request import Cell, Entrant, EvaluateRequest, Reply
from steerboard.kinds.evaluate.result import Evaluation, as_evaluation, cast_ballots
from steerboard.kinds.loading import load_result
from steerboard.kinds.view import View, ViewTable
from steerboard.kinds.voted import VOTE_EXPORTS
from steerboard.serving.models import BUILT_IN, Model
from steerboard.store import ballots
from steerboard.store import runs as stored

USUAL_TOKENS = 512  # What an answer with no limit is charged as.
SIDES = ("left", "right")


class EvaluateKind(Kind[EvaluateRequest, Cell, Evaluation]):
    name, title, icon, noun = "evaluate", "Evaluate", "grid_view", "answer"
    request, item, result = EvaluateRequest, Cell, Evaluation
    exports = VOTE_EXPORTS

    def prepare(self, request: EvaluateRequest, setup: Setup) -> EvaluateRequest:
        for each in request.contestants if visitors.current().limited else []:
            each.max_tokens = each.max_tokens or hosting.limits().answer_tokens
        votes = _reuse_answers(request, {name: setup.model(name) for name in request.model_names})
        setup.on_created.append(partial(ballots.add, setup.run_id, votes))
        if request.reuse:
            setup.on_created.append(partial(_move_voting_link, request, setup.run_id))
        return request

    plan = staticmethod(job.plan)
    run = staticmethod(job.evaluate)

    def cost(self, request: EvaluateRequest) -> Iterator[Usage]:
        for row in (request.prompts[place] for place in request.rows):
            for each in request.contestants:
                turn = Usage(each.model, len(each.system + row.asked), each.max_tokens or USUAL_TOKENS)
                yield from [turn] * len(row.turns)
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
            ViewTable.of_frame("Each model", summary.score_table(result)),
            ViewTable.of_frame(f"Differences from {best}", summary.difference_table(result, best)),
            ViewTable.of_frame("Passes by category", summary.category_table(result)),
        ]
        if full:
            from steerboard.kinds.evaluate import figures  # It loads the chart library.

            view.tables.append(ViewTable.of_frame("Answers", summary.answer_table(result)))
            view.figures = figures.evaluation_figures(result)
        return view

    def example(self, page: str) -> dict[str, Any]:
        return prompts_in(None) | {"contestants": [Entrant(model=model.name) for model in BUILT_IN]}


def _reuse_answers(request: EvaluateRequest, models: Mapping[str, Model]) -> list[ballots.Record]:
    """Copy in the answers of the same model, with the same settings, to the same row. Returns the votes on them."""

    def settings(entrant: Entrant, served: Mapping[str, Model]) -> tuple[dict[str, Any], Model]:
        return entrant.model_dump(exclude={"label", "input_price", "output_price"}), served[entrant.model]

    request.reused = []
    if not request.reuse:
        return []
    earlier = as_evaluation(load_result(request.reuse))
    same = {n for n, old in enumerate(earlier.prompts[: len(request.prompts)]) if old.asked == request.prompts[n].asked}
    reusable = [cell for cell in earlier.answers if cell.answered and cell.row in same]
    imported = {(each.row, each.model, each.text) for each in request.imported}
    kept = {(old.row, old.model): old.model for old in earlier.answers if (old.row, old.model, old.text) in imported}
    for label, entrant in request.entrants.items():
        wanted = settings(entrant, models)
        twins = [own for own, each in earlier.request.entrants.items() if settings(each, earlier.models) == wanted]
        if cells := [cell for cell in reusable if cell.model in twins[:1]]:
            entrant.seed = earlier.first_seed(twins[0])
            request.reused += [Reply(**cell.model_dump() | {"model": label, "grades": []}) for cell in cells]
            kept |= {(cell.row, cell.model): label for cell in cells}
    rows = same.intersection(request.rows)
    return [
        each | {side: kept[each["row"], each[side]] for side in SIDES} | {"carried": True}
        for each in ballots.of_run(earlier.run)
        if each["choice"] and each["row"] in rows and all((each["row"], each[side]) in kept for side in SIDES)
    ]


def _move_voting_link(request: EvaluateRequest, run_id: str) -> None:
    """Move the voting link of the visitor's own try to the whole run, so that later votes count there."""
    tried = stored.header(request.reuse)
    if tried and tried.voting_key and owners.may_change(tried):
        earlier = as_evaluation(load_result(tried.id))
        if earlier.request.sample and not request.sample and earlier.prompts == request.prompts:
            stored.update(tried.id, voting_key=None)
            stored.update(run_id, voting_key=tried.voting_key)


KIND = EvaluateKind()
