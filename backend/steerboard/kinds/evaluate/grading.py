"""Checking an evaluation's answers. A cell is finished when its last check is."""

from functools import partial

from steerboard.checks.contract import UNSETTLED, Check, Grade, ModelChecker, Submitted, all_checkers, check_text
from steerboard.kinds.contract import Job
from steerboard.kinds.evaluate.request import Cell, EvaluateRequest
from steerboard.serving.protocol import FILTERED


def due(request: EvaluateRequest, cell: Cell) -> list[Check]:
    done = {grade.check for grade in cell.grades}
    return [check for check in request.checks_for(cell.row) if check.name not in done and cell.finish_reason != "error"]


def check_at_once(request: EvaluateRequest, cell: Cell) -> None:
    """Do the checks that need no model. An empty answer fails every check, unless it was cut off."""
    checks = due(request, cell)
    if not cell.text.strip():
        why = "It ended while still reasoning." if cell.reasoning else "It gave no answer."
        why = "The provider's filter blocked it." if cell.finish_reason == FILTERED else why
        grades = [Grade(check=check.name, passed=None if cell.cut_off else False, evidence=why) for check in checks]
    else:
        by_model = [check for check in checks if isinstance(check.checker, ModelChecker)]
        grades = [check_text(check, cell.text, cut_off=cell.cut_off) for check in checks if check not in by_model]
        grades += [check.graded(None, UNSETTLED) for check in by_model if cell.cut_off]
    _add(request, cell, grades)


async def check_with_models(job: Job[EvaluateRequest, Cell]) -> None:
    """Do the checks that need a model, one kind at a time, so that each model is loaded once."""
    request = job.request

    def submitted(position: int, checks: list[Check]) -> Submitted:
        row = request.prompts[(cell := job.items[position]).row]

        def record(grade: Grade) -> None:
            _add(request, cell, [grade])
            job.changed(position)

        return Submitted(row.opening, row.exchange(cell), cell.text, checks, record, partial(job.fail, position))

    for checker in sorted(all_checkers(), key=lambda each: each.needs_judge):
        if isinstance(checker, ModelChecker):
            answers = [
                submitted(position, checks)
                for position, cell in job.items.items()
                if cell.pending and (checks := [each for each in due(request, cell) if each.kind == checker.name])
            ]
            if answers:
                await checker.grade(answers, job.models.get(request.judge), job.connect, batch=request.queues)


def _add(request: EvaluateRequest, cell: Cell, grades: list[Grade]) -> None:
    cell.grades = [*cell.grades, *grades]
    if not due(request, cell):
        results = {grade.passed for grade in cell.grades}
        cell.passed = False if False in results else True if results == {True} else None
        cell.status = "finished"
