"""The charts of evaluations, peer reviews and leaderboards."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from steerboard.compare.ranking.request import Board
from steerboard.measures import contests
from steerboard.measures.intervals import share_interval
from steerboard.methods import pico
from steerboard.methods.contract import Measure, Score
from steerboard.service.compare import battles
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking
from steerboard.service.compare.words import money
from steerboard.service.figures import Figure, score_figure
from steerboard.service.wording import count

IN_MATRIX = 12
COSTS = {
    "seconds": ("speed", "Seconds an answer", ",~g"),
    "cost": ("cost", "Cost of an answer", "$,~g"),
    "words": ("length", "Words in an answer", ",~g"),
}
PASSES = Measure("Prompts that pass every check", "Bars are 95% intervals.", ".0%")
REVIEWS_WON = Measure(
    "Weighted share of reviews won", "Bars are 95% intervals. Numbers before the names are ranks.", ".0%"
)
ACCURACY = Measure("Picks the better answer", "Bars are 95% intervals over the pairs. Chance is 50%.", ".0%")


class Point(NamedTuple):
    model: str
    x: float
    y: float
    low: float
    high: float


def every_chart(result: Evaluation | PeerReview | Ranking) -> list[Figure]:
    if isinstance(result, PeerReview):
        return review_figures(result)
    if isinstance(result, Evaluation):
        return [*filter(None, [passes(result)]), *passes_against_costs(result)]
    matrix = win_matrix(result, None, [each.model for each in result.models[:IN_MATRIX]])
    return [*ratings(result), *[matrix] * bool(len(matrix.rows)), *ratings_against_costs(result)]


def passes(result: Evaluation) -> Figure | None:
    scores = [
        Score(name=each.model, value=own.value, interval=(own.lower or 0, own.upper or 0))
        for each in result.scores
        if each.enough and (own := each.passed)
    ]
    return _titled(PASSES, scores, "passes", PASSES.title) if scores else None


def passes_against_costs(result: Evaluation) -> list[Figure]:
    points = {
        measure: [
            Point(each.model, spent.value, own.value, own.lower or 0, own.upper or 0)
            for each in result.scores
            if each.enough and (own := each.passed) and (spent := getattr(each, measure))
        ]
        for measure in ("seconds", "cost")
    }
    return [_trade_off(measure, own, "Passes", ".0%") for measure, own in points.items() if len(own) > 1]


def peer_ranking(rows: Sequence[Mapping[str, Any]]) -> Figure:
    scores = [
        Score(name=f"{row['Rank']}. {row['Model']}", value=row["Score"], interval=(row["95% from"], row["95% to"]))
        for row in rows
    ]
    return _titled(REVIEWS_WON, scores, "ranking", "PiCO's ranking")


def review_figures(result: PeerReview) -> list[Figure]:
    scores = result.outcome.scores
    if result.request.is_test:
        return [_titled(ACCURACY, scores, "accuracy", "How often each judge is right")] if scores else []
    found = [peer_ranking(result.tables["ranking"])] if "ranking" in result.tables else []
    return [*found, score_figure(pico.METHOD.measure, {"": scores})] if scores else found


def ratings(board: Board) -> list[Figure]:
    """A chart for each group, since they share no scale."""
    found, apart = [], board.models[-1].group
    for group in range(1, min(apart, 10) + 1):
        rows = pd.DataFrame(
            {"model": each.model, "name": f"{each.rank}. {each.model}", "order": order, "first": each.rank == 1}
            | {"value": each.rating, "low": each.lower, "high": each.upper, "short": f"{each.rating:.0f}"}
            | {"stated": f"{each.rating:.0f} ({each.lower:.0f} to {each.upper:.0f}), from {count(each.votes, 'vote')}"}
            for order, each in enumerate(board.models)
            if each.group == group
        )
        meaning = "Bars are 95% intervals. Numbers before the names are ranks, shared where it is too close to call."
        title = "Ratings" if apart == 1 else f"Ratings in group {group}"
        found.append(Figure(f"ratings-{group}", title, meaning, rows, contests.ratings(len(rows))))
    return found


def win_matrix(result: Ranking, category: str | None, models: Sequence[str]) -> Figure:
    met, places = battles.meetings(result, category), {name: place for place, name in enumerate(models)}
    met = met[met["model"].isin(places) & met["against"].isin(places)]
    share = met["points"] / met["votes"]
    rows = met.assign(
        order=met["model"].map(places),
        across=met["against"].map(places),
        share=share,
        short=[f"{each:.0%}" for each in share],
        stated=[_share_of(each, votes) for each, votes in zip(share, met["votes"], strict=True)],
    )
    meaning = (
        "How often the model of each row won, as voted, a tie being half. A blank pair never met. A square rests on "
        f"{rows['votes'].min():,} to {rows['votes'].max():,} votes, and on few it can be far off."
    )
    return Figure(
        "matrix",
        "Who beats whom",
        meaning if len(rows) else "These models never met.",
        rows,
        contests.win_matrix(len(models)),
    )


def ratings_against_costs(board: Board) -> list[Figure]:
    points = {
        measure: [
            Point(each.model, spent, each.rating, each.lower, each.upper)
            for each in board.models
            if each.group == 1 and (spent := getattr(each, measure)) is not None
        ]
        for measure in COSTS
    }
    return [_trade_off(measure, own, "Rating", ".0f") for measure, own in points.items() if len(own) > 1]


def _share_of(share: float, votes: int) -> str:
    low, high = share_interval(share, votes)
    return f"{share:.0%} of {count(votes, 'vote')} ({low:.0%} to {high:.0%}, if the votes are independent)"


def _trade_off(measure: str, points: Sequence[Point], quality: str, form: str) -> Figure:
    (noun, title, x_format), rows = COSTS[measure], list[dict[str, Any]]()
    for each in points:
        unbeaten = not any(other.x <= each.x and other.y >= each.y and other[1:3] != each[1:3] for other in points)
        rows.append(
            each._asdict()
            | {"unbeaten": unbeaten, "label": each.model * (unbeaten or len(points) <= contests.LABELLED_MODELS)}
            | {"x_stated": money(each.x) if measure == "cost" else f"{each.x:,.1f}"}
            | {"y_stated": f"{each.y:{form}} ({each.low:{form}} to {each.high:{form}})"}
        )
    gap, above = (max(each.high for each in points) - min(each.low for each in points)) / 20, math.inf
    for row in sorted((row for row in rows if row["label"]), key=lambda row: -row["y"]):  # Each label on its own line.
        row["label_y"] = above = min(row["y"], above - gap)
    meaning = "Up and to the left is better. No other estimate beats a diamond on both. Bars are 95% intervals."
    if measure == "words":
        meaning = "If ratings climb with length, try style control. Bars are 95% intervals."
        rows = [row | {"unbeaten": False} for row in rows]
    return Figure(
        measure,
        f"Quality against {noun}",
        meaning,
        pd.DataFrame(rows),
        contests.trade_off(title, x_format, quality, form),
    )


def _titled(measure: Measure, scores: Sequence[Score], key: str, title: str) -> Figure:
    return replace(score_figure(measure, {"": scores}), key=key, title=title)
