"""The votes behind a leaderboard's figures."""

from collections import Counter

import numpy as np
import pandas as pd

from steerboard.access import owners
from steerboard.core.errors import NotFoundError
from steerboard.kinds.evaluate.pairing import WINNERS
from steerboard.kinds.evaluate.result import as_evaluation, cast_ballots
from steerboard.kinds.loading import as_result
from steerboard.kinds.rank.counting import count, in_category
from steerboard.kinds.rank.result import Ranking
from steerboard.store import runs as stored
from steerboard.votes.battles import column_of, points_of

OUTCOMES = {"Won": 1, "Tied": 0.5, "Lost": 0}


def votes_now(result: Ranking) -> int | None:
    """How many votes its evaluation has now, if they are no longer those that it ranks."""
    try:
        if owners.readable(result.request.run).kind != "evaluate":
            return None
    except NotFoundError:
        return None
    cast = cast_ballots(result.request.run)
    now = Counter[tuple[str, ...]]((each.voter, each.left, each.right, WINNERS[str(each.choice)]) for each in cast)
    then = _tally(result.battles())
    if now != then and any(each.carried for each in cast):  # A carried vote lapses if its answer changed.
        now = _tally(as_evaluation(as_result(stored.load(result.request.run))).battles())
    return None if now == then else now.total()


def _tally(battles: pd.DataFrame) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(column_of(battles, role) for role in ("judge", "model_a", "model_b", "winner")), strict=True))


def behind(
    result: Ranking, model: str | None, against: str | None, outcome: str | None, category: str | None
) -> pd.DataFrame:
    """The votes behind a figure, or under the outcome "Left out" those that do not count."""
    owners.readable(result.run)  # A page may still be open after its run has become private.
    counted = count(result.battles(), result.request)
    battles, kept = counted.battles, ~counted.counts if outcome == "Left out" else counted.counts.copy()
    for name in filter(None, (model, against)):
        kept &= np.asarray((battles["model_a"] == name) | (battles["model_b"] == name))
    if outcome in OUTCOMES:
        points = points_of(battles)
        kept &= np.where(battles["model_b"] == model, 1 - points, points) == OUTCOMES[outcome]
    return battles[kept & in_category(battles, category) if category else kept]


def meetings(result: Ranking, category: str | None) -> pd.DataFrame:
    """A row for each `model` and opponent (`against`), with their `votes` and the model's `points`."""
    battles = behind(result, None, None, None, category)
    rows = pd.DataFrame({"model": battles["model_a"], "against": battles["model_b"], "points": points_of(battles)})
    first = rows.groupby(["model", "against"], observed=True)["points"].agg(points="sum", votes="size").reset_index()
    first = first.astype({"model": object, "against": object})
    second = first.assign(model=first["against"], against=first["model"], points=first["votes"] - first["points"])
    return pd.concat([first, second]).groupby(["model", "against"], as_index=False).sum()
