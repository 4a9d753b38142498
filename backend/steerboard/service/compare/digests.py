"""A whole run for a reader who cannot click: in the terminal, or in the offline report."""

from dataclasses import dataclass

import pandas as pd

from steerboard.compare.evaluate.request import Cell
from steerboard.service import wording
from steerboard.service.compare import rows, words
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking

Contest = Evaluation | PeerReview | Ranking


@dataclass
class Digest:
    warnings: list[str]
    notes: list[str]
    tables: dict[str, pd.DataFrame]


def verdict(result: Contest) -> str:
    if isinstance(result, Evaluation):
        return words.evaluation_verdict(result)
    return result.verdict if isinstance(result, PeerReview) else words.ranking_verdict(result)


def digest(result: Contest) -> Digest:
    if isinstance(result, PeerReview):
        tables = {sheet.title: pd.DataFrame(sheet.columns).round(3) for sheet in result.outcome.sheets.values()}
        return Digest(result.warnings, result.outcome.notes, tables)
    if isinstance(result, Ranking):
        notes = [words.style_effects(result), words.ranking_basis(result, result)]
        tables = {"Leaderboard": rows.standing_table(result)}
        tables |= {"By category": rows.ratings_by_category(result)} if result.categories else {}
        return Digest(result.warnings, list(filter(None, notes)), tables)
    best = result.scores[0].model
    tables = {
        "Each model": rows.score_table(result),
        f"Differences from {best}": rows.difference_table(result, best),
        "Passes by category": rows.category_table(result),
    }
    notes = [words.forecast_of(result), words.evaluation_basis(result)]
    return Digest(
        words.evaluation_warnings(result),
        list(filter(None, notes)),
        {title: own for title, own in tables.items() if len(own)},
    )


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
    return " ".join(filter(None, [cell.error or wording.ending(cell), *unmet])) or None
