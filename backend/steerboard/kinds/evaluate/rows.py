"""An evaluation as tables, for the page, the terminal and the report."""

import pandas as pd

from steerboard.core.formatting import money
from steerboard.kinds.answers import ending
from steerboard.kinds.evaluate.request import Cell
from steerboard.kinds.evaluate.result import Evaluation
from steerboard.kinds.evaluate.scores import MEASURES
from steerboard.kinds.evaluate.summary import TITLES, stated
from steerboard.kinds.voted import filled_table


def score_table(result: Evaluation) -> pd.DataFrame:
    rows = [
        {"Model": score.model}
        | {TITLES[measure]: stated(getattr(score, measure), measure) for measure in MEASURES}
        | ({} if score.enough else {TITLES["passed"]: "Too few checked"})
        | {"Cost in all": money(sum(costs)) if (costs := _costs(result, score.model)) else None}
        | {"Answers": score.answers}
        | {
            title: count or None
            for title, count in {"Cut off": score.cut_off, "Failed": score.failed, "Unscored": score.unscored}.items()
        }
        for score in result.scores
    ]
    return filled_table(rows)


def difference_table(result: Evaluation, against: str) -> pd.DataFrame:
    rows = []
    for score in (score for score in result.scores if score.model != against):
        found = result.tally.between(score.model, against)
        call = found.passed and (
            "Too close to call" if not found.passed.clear else "Better" if found.passed.value > 0 else "Worse"
        )
        call = call if score.enough and result.tally.of(against).enough else "Too few checked"
        gaps = {TITLES[measure]: stated(getattr(found, measure), measure, difference=True) for measure in MEASURES}
        rows.append({"Model": score.model, "On the checks": call} | gaps)
    return filled_table(rows)


def category_table(result: Evaluation) -> pd.DataFrame:
    """Each model's pass rate in each category."""
    names = sorted({result.prompts[cell.row].category for cell in result.answers if cell.passed is not None} - {""})
    rows, ranked = [], {score.model for score in result.scores if score.enough}
    for name in names[:100]:
        own = result.tally.among(cell for cell in result.answers if result.prompts[cell.row].category == name)
        passes = {score.model: own.of(score.model).passed for score in result.scores}
        prompts = max(each.questions for each in passes.values() if each)
        rows.append(
            {"Category": f"{name} ({prompts:,})"}
            | {
                model: stated(each, "passed") if model in ranked else "Too few checked"
                for model, each in passes.items()
            }
        )
    return pd.DataFrame(rows)


def _costs(result: Evaluation, model: str) -> list[float]:
    """The cost of each of a model's answers. It is empty unless every answer has one."""
    costs = [cell.cost for cell in result.answers if cell.model == model and cell.answered]
    return [] if None in costs else [cost or 0 for cost in costs]


def answer_table(result: Evaluation) -> pd.DataFrame:
    marks = {True: "Passed", False: "Failed", None: None}
    return pd.DataFrame(
        [
            {"Prompt": (row := result.prompts[cell.row]).opening, "Model": cell.model, "Answer": row.exchange(cell)}
            | {"Checks": marks[cell.passed], "Note": _note(cell)}
            for cell in result.answers
            if cell.answered or cell.error
        ],
        dtype=object,
    )


def _note(cell: Cell) -> str | None:
    unmet = [f"{grade.check}: {grade.evidence}" for grade in cell.grades if not grade.passed]
    return " ".join(filter(None, [cell.error or ending(cell.finish_reason), *unmet])) or None
