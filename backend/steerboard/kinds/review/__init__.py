"""Peer review: models judge pairs of answers, and are ranked by those verdicts or tested against labels."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from pydantic import ValidationError

from steerboard.access.limits import Usage
from steerboard.core.errors import InputError, describe
from steerboard.core.formatting import count
from steerboard.kinds.contract import Kind, Setup
from steerboard.kinds.evaluate.result import as_evaluation
from steerboard.kinds.loading import can_open, load_result
from steerboard.kinds.review import job, pairs
from steerboard.kinds.review.request import Review, ReviewRequest
from steerboard.kinds.review.result import PeerReview
from steerboard.kinds.view import View, ViewTable
from steerboard.kinds.voted import VOTE_EXPORTS, VOTES_AS_RECORDS
from steerboard.models import catalogue
from steerboard.serving.models import BUILT_IN, Model
from steerboard.training.scorer import SCORERS


class ReviewKind(Kind[ReviewRequest, Review, PeerReview]):
    name, title, icon, noun = "review", "Peer review", "gavel", "review"
    request, item, result = ReviewRequest, Review, PeerReview
    exports = {"csv": VOTES_AS_RECORDS, **VOTE_EXPORTS}

    def prepare(self, request: ReviewRequest, setup: Setup) -> ReviewRequest:
        request = _with_questions(request)
        if request.evaluation and not can_open(request.evaluation):
            request.evaluation = ""  # Otherwise the result would show how the judges agree with its votes.
        _note_scorers(request)
        _note_own_answers(request, {name: setup.model(name) for name in request.model_names})
        return request

    plan = staticmethod(job.plan)
    run = staticmethod(job.review)

    def cost(self, request: ReviewRequest) -> Iterator[Usage]:
        for entry in (request.questions[place] for place in request.asked):
            others = len(entry.answers) - 1  # Each answer meets them in both orders.
            read = others * (len(entry.answers) * len(entry.prompt) + 2 * sum(map(len, entry.answers.values())))
            yield from (Usage(judge, read) for judge in request.model_names)

    def disclosure(self, result: PeerReview) -> Iterator[str]:
        yield f"{count(len(result.request.questions), 'question')} with their answers, and the judges' verdicts"
        yield "How far the judges agree with any votes on its evaluation"

    def view(self, result: PeerReview, *, full: bool) -> View:
        sheets = result.outcome.sheets.values()
        tables = [ViewTable.of_frame(each.title, pd.DataFrame(each.columns).round(3)) for each in sheets]
        view = View(result.verdict, result.warnings, result.outcome.notes, tables)
        if full:
            from steerboard.kinds.review.figures import review_figures  # It loads the chart library.

            view.figures = review_figures(result)
        return view


def _with_questions(request: ReviewRequest) -> ReviewRequest:
    if request.questions:
        return request
    fields: dict[str, Any] = {"questions": pairs.built_in(), "source": pairs.SOURCE}
    judges = [model.name for model in BUILT_IN]
    if request.evaluation:
        result = as_evaluation(load_result(request.evaluation))
        answers: dict[int, dict[str, str]] = {}
        for cell in result.answers:
            if cell.answered and result.request.questions[cell.row] == cell.row:
                answers.setdefault(cell.row, {})[cell.model] = result.prompts[cell.row].exchange(cell)
        if not (rows := [(result.prompts[row], own) for row, own in answers.items() if len(own) > 1]):
            raise InputError("That evaluation has no prompt with two answers yet.")
        entries = [{"id": row.id, "prompt": row.opening, "category": row.category, "answers": own} for row, own in rows]
        authors = {label: entrant.model for label, entrant in result.request.entrants.items()}
        fields, judges = {"questions": entries, "authors": authors, "source": result.label[:500]}, [*authors.values()]
    try:
        return ReviewRequest.model_validate(dict(request) | fields | {"judges": request.judges or judges})
    except ValidationError as error:
        raise InputError(describe(error)) from None


def _note_scorers(request: ReviewRequest) -> None:
    """Note which judges are saved scorers. A clone keeps its run's scorer, even if the name has been reused."""
    known = {each.name: each.key for each in SCORERS.all()} | request.scorers
    request.scorers = {judge: known[judge] for judge in request.judges if judge in known}


def _note_own_answers(request: ReviewRequest, judges: Mapping[str, Model]) -> None:
    """Note the labels whose answers are each judge's own: those of the same weights, or those that a scorer picked."""
    listed = {label: catalogue.listed(name) for label, name in request.authors.items()}
    weights = {
        label: model.weights if (model := judges.get(name) or listed[label]) else name
        for label, name in request.authors.items()
    }
    request.kin = {}
    for name, judge in judges.items():
        alike = [label for label, own in weights.items() if own == judge.weights]
        request.kin[name] = list(dict.fromkeys([request.label_of(name), *alike]))
    pickers = {label: model.best_of.key for label, model in listed.items() if model and model.best_of}
    for name, key in request.scorers.items():
        request.kin[name] = [label for label, picker in pickers.items() if picker == key]


KIND = ReviewKind()
