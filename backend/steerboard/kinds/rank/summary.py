"""A leaderboard in sentences and tables."""

import pandas as pd

from steerboard.core.formatting import count, name_list
from steerboard.kinds.rank.request import Board
from steerboard.kinds.rank.result import Ranking
from steerboard.kinds.voted import filled_table


def verdict(board: Board) -> str:
    best, *others = (each for each in board.models if each.group == 1)
    if not any(each.wins for each in board.models):
        return "Too close to call: every vote is a tie."
    where = "In the largest group, " if len(others) + 1 < len(board.models) else ""
    interval = f"95% interval {best.lower:.0f} to {best.upper:.0f}"
    line = f"{where}{best.model} rates highest, at {best.rating:.0f} ({interval})."
    if close := [each.model for each in others if each.upper >= best.lower]:
        return f"{line} Against {name_list(close)}, it is too close to call."
    return f"{line} It is clearly ahead of {others[0].model}{' and the rest' if len(others) > 1 else ''}."


def style_effects(board: Board) -> str | None:
    found = ", ".join(
        f"{each.style.lower()} {each.value:+.0f} ({each.lower:+.0f} to {each.upper:+.0f})" for each in board.effects
    )
    return f"Rating points that a typical lead in style wins, and that are taken off: {found}." if found else None


def basis(result: Ranking, board: Board) -> str:
    questions = f"the {count(board.questions, 'question')}"
    resampled = questions if board.questions < board.votes else "single votes, since none shares its question"
    return (
        f"Bradley-Terry ratings from {count(board.votes, 'vote')}. They average 1000, and a lead of 400 is odds of "
        f"10 to 1. A tie or “both bad” is half a win. The 95% intervals resample {resampled}, "
        f"{result.resamples:,} times. A model's rank is one more than the number whose intervals lie "
        "wholly above its own."
    )


def standing_table(board: Board) -> pd.DataFrame:
    apart = any(each.group > 1 for each in board.models)
    rows = [
        {"Group": each.group if apart else None, "Rank": each.rank, "Model": each.model, "Rating": round(each.rating)}
        | {"95% interval": f"{each.lower:.0f} to {each.upper:.0f}", "Votes": each.votes}
        | {"Won": each.wins, "Tied": each.ties, "Lost": each.losses, "Win rate": f"{each.win_rate:.1%}"}
        for each in board.models
    ]
    return filled_table(rows)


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
    rows = [[each.model, *(own.get(each.model) for own in cells)] for each in result.models]
    return pd.DataFrame(rows, columns=["Model", *titles])
