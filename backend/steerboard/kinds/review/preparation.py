"""What a peer review takes from its evaluation and from the catalogue, before it starts."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from steerboard.core.errors import InputError, describe
from steerboard.kinds.evaluate.result import as_evaluation
from steerboard.kinds.loading import load_result
from steerboard.kinds.review import pairs
from steerboard.kinds.review.request import ReviewRequest
from steerboard.models import catalogue
from steerboard.serving.models import BUILT_IN, Model
from steerboard.training.scorer import SCORERS


def with_questions(request: ReviewRequest) -> ReviewRequest:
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


def note_scorers(request: ReviewRequest) -> None:
    """Note which judges are saved scorers. A clone keeps its run's scorer, even if the name has been reused."""
    known = {each.name: each.key for each in SCORERS.all()} | request.scorers
    request.scorers = {judge: known[judge] for judge in request.judges if judge in known}


def note_own_answers(request: ReviewRequest, judges: Mapping[str, Model]) -> None:
    """Note the labels whose answers are each judge's own: those of the same weights, or those that a scorer picked."""
    weights = {
        label: (model.weights if (model := judges.get(name) or catalogue.listed(name)) else name)
        for label, name in request.authors.items()
    }
    request.kin = {
        name: list(
            dict.fromkeys([request.label_of(name), *(label for label, own in weights.items() if own == judge.weights)])
        )
        for name, judge in judges.items()
    }
    pickers = {
        label: model.best_of.key
        for label, name in request.authors.items()
        if (model := catalogue.listed(name)) and model.best_of
    }
    for name, key in request.scorers.items():
        request.kin[name] = [label for label, picker in pickers.items() if picker == key]
