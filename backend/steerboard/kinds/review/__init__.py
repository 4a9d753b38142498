"""Peer review: models judge pairs of answers, and are ranked by those verdicts or tested against labels."""

from collections.abc import Iterator

import pandas as pd

from steerboard.access.limits import Usage
from steerboard.core.formatting import count
from steerboard.kinds.contract import Kind, Setup
from steerboard.kinds.loading import can_open
from steerboard.kinds.review import job, preparation
from steerboard.kinds.review.request import Review, ReviewRequest
from steerboard.kinds.review.result import PeerReview
from steerboard.kinds.view import View, ViewTable
from steerboard.kinds.voted import VOTE_EXPORTS, VOTES_AS_RECORDS


class ReviewKind(Kind[ReviewRequest, Review, PeerReview]):
    name, title, icon, noun = "review", "Peer review", "gavel", "review"
    request, item, result = ReviewRequest, Review, PeerReview
    exports = {"csv": VOTES_AS_RECORDS, **VOTE_EXPORTS}

    def prepare(self, request: ReviewRequest, setup: Setup) -> ReviewRequest:
        request = preparation.with_questions(request)
        if request.evaluation and not can_open(request.evaluation):
            request.evaluation = ""  # Otherwise the result would show how the judges agree with its votes.
        preparation.note_scorers(request)
        preparation.note_own_answers(request, {name: setup.model(name) for name in request.model_names})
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


KIND = ReviewKind()
