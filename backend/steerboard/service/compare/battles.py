"""A run's votes: people's on an evaluation, the judges' in a peer review, or those that a leaderboard ranked."""

import io
from collections import Counter
from functools import lru_cache

import numpy as np
import pandas as pd

from steerboard.compare.ranking.counting import count, in_category
from steerboard.compare.review.findings import verdicts_in
from steerboard.compare.voting import WINNERS
from steerboard.errors import InputError, UnknownError
from steerboard.files.battles import UNSCORED, battles_of, column_of, points_of
from steerboard.files.columns import mapped
from steerboard.service.access import owners
from steerboard.service.compare.results import Evaluation, PeerReview, Ranking, cast_ballots
from steerboard.service.overview import Result
from steerboard.service.results import as_result
from steerboard.store import artifacts
from steerboard.store import runs as stored

FILE = "votes.parquet"
OUTCOMES = {"Won": 1, "Tied": 0.5, "Lost": 0}
WINNER_OF = {1: "model_a", 0: "model_b", 0.5: "tie", None: UNSCORED}


def battles_in(result: Result) -> pd.DataFrame:
    if isinstance(result, Ranking):
        return _stored(result.run)
    if isinstance(result, Evaluation):
        return _voted(result)
    if isinstance(result, PeerReview):
        return _judged(result)
    raise InputError("Only an evaluation, a peer review or a leaderboard has votes.")


def votes_now(result: Ranking) -> int | None:
    """How many votes its evaluation has now, if they are no longer those that it ranks."""
    try:
        if owners.readable(result.request.run).kind != "evaluate":
            return None
    except UnknownError:
        return None
    cast = cast_ballots(result.request.run)
    now = Counter[tuple[str, ...]]((each.voter, each.left, each.right, WINNERS[str(each.choice)]) for each in cast)
    then = _tally(_stored(result.run))
    if now != then and any(each.carried for each in cast):  # Only its answers tell which of those still count.
        now = _tally(battles_in(as_result(stored.load(result.request.run))))
    return None if now == then else now.total()


def _tally(battles: pd.DataFrame) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(column_of(battles, role) for role in ("judge", "model_a", "model_b", "winner")), strict=True))


def counted_in(result: Result) -> pd.DataFrame:
    """Without the judges' votes on their own answers, unless the run counts those."""
    if isinstance(result, Ranking):
        return behind(result, None, None, None, None)
    battles = battles_in(result)
    return battles if getattr(result.request, "self_review", True) else battles[column_of(battles, "self_vote") == ""]


def as_parquet(battles: pd.DataFrame) -> bytes:
    battles.to_parquet(content := io.BytesIO(), index=False, compression="zstd")
    return content.getvalue()


def behind(
    result: Ranking, model: str | None, against: str | None, outcome: str | None, category: str | None
) -> pd.DataFrame:
    """The votes behind a figure, or under the outcome "Left out" those that do not count."""
    counted = count(_stored(owners.readable(result.run).id), result.request)  # An open page may have lost its right.
    battles, kept = counted.battles, ~counted.counts if outcome == "Left out" else counted.counts.copy()
    for name in filter(None, (model, against)):
        kept &= np.asarray((battles["model_a"] == name) | (battles["model_b"] == name))
    if outcome in OUTCOMES:
        points = points_of(battles)
        kept &= np.where(battles["model_b"] == model, 1 - points, points) == OUTCOMES[outcome]
    return battles[kept & in_category(battles, category) if category else kept]


def meetings(result: Ranking, category: str | None) -> pd.DataFrame:
    """For each `model` and each that it met, `against`: its `points` in their `votes`."""
    battles = behind(result, None, None, None, category)
    rows = pd.DataFrame({"model": battles["model_a"], "against": battles["model_b"], "points": points_of(battles)})
    first = rows.groupby(["model", "against"], observed=True)["points"].agg(points="sum", votes="size").reset_index()
    first = first.astype({"model": object, "against": object})
    second = first.assign(model=first["against"], against=first["model"], points=first["votes"] - first["points"])
    return pd.concat([first, second]).groupby(["model", "against"], as_index=False).sum()


@lru_cache(4)
def _stored(run_id: str) -> pd.DataFrame:
    """They never change."""
    battles = pd.read_parquet(io.BytesIO(artifacts.read(run_id, FILE)), use_threads=False)
    return pd.DataFrame({role: mapped(battles[role], str) for role in battles})


def _voted(result: Evaluation) -> pd.DataFrame:
    cells, request, records = {(cell.row, cell.model): cell for cell in result.answers}, result.request, []
    for ballot in cast_ballots(result.run):
        row, first = request.prompts[ballot.row], request.prompts[request.questions[ballot.row]]
        record = {"model_a": ballot.left, "model_b": ballot.right, "winner": WINNERS[str(ballot.choice)]}
        record |= {"judge": ballot.voter, "question_id": first.id, "turn": "" if row is first else row.id}
        record |= {"category": row.category, "prompt": row.opening}
        sides = {"a": cells[ballot.row, ballot.left], "b": cells[ballot.row, ballot.right]}
        if ballot.carried and any(cell.answered and cell.origin == "asked" for cell in sides.values()):
            continue  # The model's revision had changed, so this is not the answer that was voted on.
        record |= {f"answer_{side}": row.exchange(cell) for side, cell in sides.items()}
        records.append(
            record
            | {f"{name}_{side}": getattr(cell, name) for name in ("seconds", "cost") for side, cell in sides.items()}
        )
    return battles_of(records)


def _judged(result: PeerReview) -> pd.DataFrame:
    records = []
    for review, vote, said in verdicts_in(result.request, result.reviews):
        entry = result.request.questions[review.question]
        record = {"model_a": vote.first, "model_b": vote.second, "winner": WINNER_OF[vote.points], "judge": vote.judge}
        record |= {"question_id": entry.id, "category": entry.category, "prompt": entry.prompt, "said": said}
        record |= {"answer_a": entry.answers[vote.first], "answer_b": entry.answers[vote.second]}
        records.append(record | {"self_vote": "yes" * result.request.is_own(review)})
    return battles_of(records)
