"""Evaluations and leaderboards as tables: to read, and to take away."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from steerboard.compare.evaluate.scores import MEASURES
from steerboard.compare.ranking.request import Board
from steerboard.service.compare.results import Evaluation, Ranking
from steerboard.service.compare.words import TITLES, money, stated


def answer_rows(result: Evaluation) -> Iterator[dict[str, Any]]:
    """In a layout that imports again."""
    for cell in result.answers:
        if not (cell.answered or cell.error):
            continue
        row = result.prompts[cell.row]
        whole = len(row.turns) > 1 or row.context or row.turns[0].lstrip().startswith("[")
        odd = len(row.expected) > 1 or any(each.lstrip().startswith("[") for each in row.expected)
        yield {
            "run": result.run,
            "question_id": row.id,
            "category": row.category,
            **{f"Var: {name}": value for name, value in row.variables.items() if name not in ("__prefix", "__suffix")},
            "prompt": row.turns[0],
            "turns": [*map(dict, row.context), *row.turns] if whole else None,
            "expected": json.dumps(row.expected, ensure_ascii=False) if odd else "".join(row.expected),
            "checks": [check.model_dump(exclude_defaults=True) for check in row.checks] or None,
            "model": cell.model,
            "answer": cell.text,
            **{
                name: None if value == [] else value
                for name, value in cell.model_dump(exclude={"row", "model", "text"}).items()
            },
        }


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
    return _filled(rows)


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
    return _filled(rows)


def category_table(result: Evaluation) -> pd.DataFrame:
    """Each model's passes."""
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


def standing_rows(result: Ranking) -> Iterator[dict[str, Any]]:
    for category, board in {"": result, **result.categories}.items():
        for each in board.models:
            yield {"run": result.run, "category": category, **dict(each)}


def standing_table(board: Board) -> pd.DataFrame:
    apart = any(each.group > 1 for each in board.models)
    return _filled(
        [
            {
                "Group": each.group if apart else None,
                "Rank": each.rank,
                "Model": each.model,
                "Rating": round(each.rating),
            }
            | {"95% interval": f"{each.lower:.0f} to {each.upper:.0f}", "Votes": each.votes}
            | {"Won": each.wins, "Tied": each.ties, "Lost": each.losses, "Win rate": f"{each.win_rate:.1%}"}
            for each in board.models
        ]
    )


def ratings_by_category(result: Ranking) -> pd.DataFrame:
    """The first column holds the models, and the others go as `result.categories`."""
    cells = [
        {
            each.model: f"#{each.rank} · {each.rating:.0f} ({each.lower:.0f} to {each.upper:.0f})"
            + f", group {each.group}" * (each.group > 1)
            for each in board.models
        }
        for board in result.categories.values()
    ]
    titles = [f"{name} ({board.votes:,} votes)" for name, board in result.categories.items()]
    return pd.DataFrame(
        [[each.model, *(own.get(each.model) for own in cells)] for each in result.models], columns=["Model", *titles]
    )


def _costs(result: Evaluation, model: str) -> list[float]:
    """None unless every answer has one."""
    costs = [cell.cost for cell in result.answers if cell.model == model and cell.answered]
    return [] if None in costs else [cost or 0 for cost in costs]


def _filled(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all").convert_dtypes()
