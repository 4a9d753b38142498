"""A leaderboard in sentences."""

from steerboard.core.formatting import count, name_list
from steerboard.kinds.rank.request import Board
from steerboard.kinds.rank.result import Ranking


def verdict(board: Board) -> str:
    best, *others = (each for each in board.models if each.group == 1)
    if not any(each.wins for each in board.models):
        return "Too close to call: every vote is a tie."
    where = "In the largest group, " if len(others) + 1 < len(board.models) else ""
    line = (
        f"{where}{best.model} rates highest, at {best.rating:.0f} (95% interval {best.lower:.0f} to {best.upper:.0f})."
    )
    if close := [each.model for each in others if each.upper >= best.lower]:
        return f"{line} Against {name_list(close)}, it is too close to call."
    return f"{line} It is clearly ahead of {others[0].model}{' and the rest' if len(others) > 1 else ''}."


def style_effects(board: Board) -> str | None:
    found = [
        f"{each.style.lower()} {each.value:+.0f} ({each.lower:+.0f} to {each.upper:+.0f})" for each in board.effects
    ]
    return (
        f"Rating points that a typical lead in style wins, and that are taken off: {', '.join(found)}."
        if found
        else None
    )


def basis(result: Ranking, board: Board) -> str:
    resampled = (
        f"the {count(board.questions, 'question')}"
        if board.questions < board.votes
        else "single votes, since none shares its question"
    )
    return (
        f"Bradley-Terry ratings from {count(board.votes, 'vote')}. They average 1000, and a lead of 400 is odds of "
        f"10 to 1. A tie or “both bad” is half a win. The 95% intervals resample {resampled}, "
        f"{result.resamples:,} times. A model's rank is one more than the number whose intervals lie "
        "wholly above its own."
    )
