"""A leaderboard's charts."""

from collections.abc import Sequence

import pandas as pd

from steerboard.core.formatting import count
from steerboard.kinds.rank import drilldown
from steerboard.kinds.rank.request import Board
from steerboard.kinds.rank.result import Ranking
from steerboard.measures import plots
from steerboard.measures.figures import COSTS, Estimate, Figure, trade_off_figure
from steerboard.measures.intervals import share_interval

IN_MATRIX = 12


def ratings(board: Board) -> list[Figure]:
    """A chart for each group of models that have met, since different groups share no scale."""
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
        found.append(Figure(f"ratings-{group}", title, meaning, rows, plots.ratings(len(rows))))
    return found


def win_matrix(result: Ranking, category: str | None, models: Sequence[str]) -> Figure:
    met, places = drilldown.meetings(result, category), {name: place for place, name in enumerate(models)}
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
    meaning = meaning if len(rows) else "These models never met."
    return Figure("matrix", "Who beats whom", meaning, rows, plots.win_matrix(len(models)))


def ratings_against_costs(board: Board) -> list[Figure]:
    points = {
        measure: [
            Estimate(each.model, spent, each.rating, each.lower, each.upper)
            for each in board.models
            if each.group == 1 and (spent := getattr(each, measure)) is not None
        ]
        for measure in COSTS
    }
    return [trade_off_figure(measure, own, "Rating", ".0f") for measure, own in points.items() if len(own) > 1]


def _share_of(share: float, votes: int) -> str:
    low, high = share_interval(share, votes)
    return f"{share:.0%} of {count(votes, 'vote')} ({low:.0%} to {high:.0%}, if the votes are independent)"
