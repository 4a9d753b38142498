"""An evaluation's scores. Intervals count distinct questions, and differences are paired by question."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Literal, get_args

from pydantic import BaseModel, Field

from steerboard.kinds.evaluate.request import Cell, EvaluateRequest
from steerboard.measures.intervals import (
    FEWEST_AFTER_STOP,
    MOST_MISSING,
    mean_interval,
    paired_interval,
    share_interval,
)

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
        self._values = {
            (label, measure): self._by_question(label, measure) for label in self._cells for measure in MEASURES
        }

    @property
    def ranked(self) -> list[ModelScore]:
        scores = map(self.of, self._cells)
        return sorted(scores, key=lambda score: (not score.enough, -score.passed.value if score.passed else 1))

    def among(self, cells: Iterable[Cell]) -> "Scores":
        return Scores(self._request, cells)

    def of(self, label: str) -> ModelScore:
        own, estimates = self._cells[label], {}
        for measure in MEASURES:
            values = list(self._values[label, measure].values())
            ends = (
                share_interval(fmean(values), len(values)) if measure == "passed" and values else mean_interval(values)
            )
            estimates[measure] = _estimate(values, ends and (max(0, ends[0]), ends[1]))
        # An answer that lacks a verdict has an error, or a check that came to nothing.
        missing = sum(
            cell.passed is None
            and bool((cell.done and cell.grades) or (cell.error and self._request.checks_for(cell.row)))
            for cell in own
        )
        checked = sum(cell.passed is not None for cell in own)
        if checked < FEWEST_AFTER_STOP:
            missing += sum(
                cell.status in ("stopped", "lost") and bool(self._request.checks_for(cell.row)) for cell in own
            )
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
            estimates[measure] = _estimate(
                gaps, paired_interval(pairs) if measure == "passed" and pairs else mean_interval(gaps)
            )
        return Difference(model=label, against=against, **estimates)

    def _by_question(self, label: str, measure: Quantity) -> dict[int, float]:
        found = defaultdict(list)
        for cell in self._cells[label]:
            if cell.answered and (value := getattr(cell, measure)) is not None:
                found[self._request.questions[cell.row]].append(value)
        return {question: fmean(values) for question, values in found.items()}


def _estimate(values: Sequence[float], ends: tuple[float, float] | None) -> Estimate | None:
    lower, upper = ends or (None, None)
    return Estimate(value=fmean(values), lower=lower, upper=upper, questions=len(values)) if values else None
