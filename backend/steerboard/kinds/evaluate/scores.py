"""An evaluation's scores, and a forecast of what the rows that were not tried would take.

Intervals count distinct questions, and differences are paired by question.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from statistics import fmean
from typing import Literal, get_args

from pydantic import BaseModel, Field

from steerboard.kinds.base import grouped
from steerboard.kinds.evaluate.request import Cell, EvaluateRequest
from steerboard.measures.intervals import (
    FEWEST_AFTER_STOP,
    MOST_MISSING,
    mean_interval,
    paired_interval,
    share_interval,
)
from steerboard.serving.batches import at_once
from steerboard.serving.models import Model

Quantity = Literal["passed", "seconds", "tokens", "cost"]
MEASURES: tuple[Quantity, ...] = get_args(Quantity)


class Estimate(BaseModel):
    value: float
    lower: float | None = Field(description="Of a 95% interval. One question gives a mean none.")
    upper: float | None
    questions: int

    @property
    def clear(self) -> bool:
        """Whether a difference's interval leaves out 0."""
        return self.lower is not None and self.upper is not None and not self.lower <= 0 <= self.upper


class ModelScore(BaseModel):
    """The last four are means for one answer."""

    model: str
    answers: int
    cut_off: int
    failed: int
    unscored: int
    enough: bool = Field(description="Whether enough of its answers have a verdict for `passed` to stand for it.")
    passed: Estimate | None
    seconds: Estimate | None
    tokens: Estimate | None
    cost: Estimate | None


class Difference(BaseModel):
    """`model` less `against`, on the questions that both have."""

    model: str
    against: str
    passed: Estimate | None
    seconds: Estimate | None
    tokens: Estimate | None
    cost: Estimate | None


class Scores:
    def __init__(self, request: EvaluateRequest, cells: Iterable[Cell]) -> None:
        self._request = request
        self._cells: dict[str, list[Cell]] = {label: [] for label in request.labels}
        for cell in cells:
            self._cells[cell.model].append(cell)
        self._values = {key: self._by_question(*key) for key in product(self._cells, MEASURES)}

    @property
    def ranked(self) -> list[ModelScore]:
        scores = map(self.of, self._cells)
        return sorted(scores, key=lambda score: (not score.enough, -score.passed.value if score.passed else 1))

    def of(self, label: str) -> ModelScore:
        own, estimates = self._cells[label], {}
        for measure in MEASURES:
            values = list(self._values[label, measure].values())
            is_share = measure == "passed" and values
            ends = share_interval(fmean(values), len(values)) if is_share else mean_interval(values)
            estimates[measure] = _estimate(values, ends and (max(0, ends[0]), ends[1]))
        # An answer that lacks a verdict has an error, or a check that came to nothing.
        missing = sum(
            cell.passed is None
            and bool((cell.done and cell.grades) or (cell.error and self._request.checks_for(cell.row)))
            for cell in own
        )
        checked = sum(cell.passed is not None for cell in own)
        if checked < FEWEST_AFTER_STOP:
            unfinished = (cell for cell in own if cell.status in ("stopped", "lost"))
            missing += sum(bool(self._request.checks_for(cell.row)) for cell in unfinished)
        return ModelScore(
            model=label,
            answers=sum(cell.answered for cell in own),
            cut_off=sum(cell.answered and cell.finish_reason != "stop" for cell in own),
            failed=sum(cell.error is not None and not cell.answered for cell in own),
            unscored=sum(cell.done and cell.passed is None and bool(cell.grades) for cell in own),
            enough=missing <= MOST_MISSING * (missing + checked),
            **estimates,
        )

    def between(self, label: str, against: str) -> Difference:
        estimates = {}
        for measure in MEASURES:
            ours, theirs = self._values[label, measure], self._values[against, measure]
            pairs = [(value, theirs[question]) for question, value in ours.items() if question in theirs]
            gaps = [first - second for first, second in pairs]
            ends = paired_interval(pairs) if measure == "passed" and pairs else mean_interval(gaps)
            estimates[measure] = _estimate(gaps, ends)
        return Difference(model=label, against=against, **estimates)

    def _by_question(self, label: str, measure: Quantity) -> dict[int, float]:
        known = (cell for cell in self._cells[label] if cell.answered and getattr(cell, measure) is not None)
        repeats = grouped(known, lambda cell: self._request.questions[cell.row])
        return {question: fmean(getattr(cell, measure) for cell in own) for question, own in repeats.items()}


def _estimate(values: Sequence[float], ends: tuple[float, float] | None) -> Estimate | None:
    lower, upper = ends or (None, None)
    return Estimate(value=fmean(values), lower=lower, upper=upper, questions=len(values)) if values else None


class Forecast(BaseModel):
    """For the rows that were not tried. Loading the models, waiting in the queue and a judge's work are not in it."""

    rows: int
    seconds: tuple[float, float] = Field(description="A rough range.")
    cost: tuple[float, float] | None = Field(description="A 95% interval, over the models that have prices.")
    unpriced: list[str]


def forecast(request: EvaluateRequest, models: Mapping[str, Model], cells: Sequence[Cell]) -> Forecast | None:
    tried = {label: [cell for cell in cells if cell.model == label and cell.answered] for label in request.entrants}
    if not (rest := len(request.prompts) - len(request.rows)) or not tried or min(map(len, tried.values())) < 2:
        return None
    own, hosted = [0.0, 0.0], [0.0, 0.0]
    for label, each in tried.items():
        model = models[request.entrants[label].model]
        for end, seconds in enumerate(_seconds(each, rest, at_once(model))):
            if model.url:
                hosted[end] = max(hosted[end], seconds)
            else:
                own[end] += seconds

    priced = [label for label, each in tried.items() if all(cell.cost is not None for cell in each)]
    by_row = grouped((cell for label in priced for cell in tried[label]), lambda cell: cell.row)
    totals = [sum(cell.cost or 0 for cell in each) for each in by_row.values() if len(each) == len(priced)]
    ends = mean_interval(totals, overlap=1 / rest)  # A prediction interval, since the rows to come vary too.
    return Forecast(
        rows=rest,
        seconds=(max(own[0], hosted[0]), max(own[1], hosted[1])),
        cost=ends and (max(0, rest * ends[0]), rest * ends[1]),
        unpriced=[label for label in tried if label not in priced],
    )


def _seconds(cells: Sequence[Cell], rows: int, seats: int) -> tuple[float, float]:
    """A range. At best a full engine answers each row as fast as in the try; at worst its throughput is the same."""
    taken = [cell.seconds or 0 for cell in cells]
    low, high = mean_interval(taken) or (0, 0)
    slowest = max(taken) * rows / min(seats, len(cells))
    return max(low, min(taken)) * max(1, rows / seats), max(slowest, high * max(1, rows / seats))
