"""A leaderboard as tables, to read and to export."""

import pandas as pd

from steerboard.kinds.rank.request import Board
from steerboard.kinds.rank.result import Ranking
from steerboard.kinds.voted import filled_table


def standing_table(board: Board) -> pd.DataFrame:
    apart = any(each.group > 1 for each in board.models)
    return filled_table(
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
    """A row for each model, and a column for each of `result.categories`."""
    cells = [
        {
            each.model: f"#{each.rank} · {each.rating:.0f} ({each.lower:.0f} to {each.upper:.0f})"
            + (f", group {each.group}" if each.group > 1 else "")
            for each in board.models
        }
        for board in result.categories.values()
    ]
    titles = [f"{name} ({board.votes:,} votes)" for name, board in result.categories.items()]
    return pd.DataFrame(
        [[each.model, *(own.get(each.model) for own in cells)] for each in result.models], columns=["Model", *titles]
    )
