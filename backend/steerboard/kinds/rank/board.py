"""From the votes that count to a leaderboard, overall and by category."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from steerboard.core.formatting import name_list
from steerboard.files.columns import values
from steerboard.kinds.rank.counting import categories, count, in_category
from steerboard.kinds.rank.request import Board, Effect, Leaderboard, RankRequest, Standing
from steerboard.votes import styles
from steerboard.votes.battles import amount, column_of, models_in, places, points_of
from steerboard.votes.ratings import Array, groups, shared_ranks
from steerboard.votes.resampling import Games, rate

USUAL_RESAMPLES, FEWER_RESAMPLES = 1_000, 200
MANY_MODELS, MANY_VOTES = 64, 30_000
MOST_CATEGORIES, MOST_WARNINGS = 20, 4
FEW_QUESTIONS = 20


def leaderboard(battles: pd.DataFrame, request: RankRequest) -> Leaderboard:
    counted = count(battles, request)
    own = counted.battles if counted.counts.all() else counted.battles[counted.counts]
    large = len(models_in(own)) > MANY_MODELS or len(own) > MANY_VOTES // (10 if request.style_control else 1)
    resamples = request.resamples or (FEWER_RESAMPLES if large else USUAL_RESAMPLES)
    with threadpool_limits(1):  # The matrices are small, and an engine may be using the cores.
        overall, names = board(own, request, resamples), categories(own)
        parts = {name: board(own[in_category(own, name)], request, resamples) for name in names[:MOST_CATEGORIES]}
    warnings = [*request.notes, *counted.warnings, *overall.warnings]
    if len(names) > MOST_CATEGORIES:
        warnings.append(f"Of the {len(names):,} categories, the {MOST_CATEGORIES} largest have a leaderboard.")
    tallies = ("unscored", "self_battles", "self_votes", "has_self_votes", "namesakes")
    return Leaderboard(
        **dict(overall) | {"warnings": warnings} | {name: getattr(counted, name) for name in tallies},
        status="finished",
        categories=parts,
        has_styles=bool(styles.with_answers(own).any()),
        rows=len(battles),
        resamples=resamples,
        data_fingerprint=hashlib.sha256(pd.util.hash_pandas_object(battles, False).to_numpy().sum()).hexdigest()[:16],
    )


def board(battles: pd.DataFrame, request: RankRequest, resamples: int) -> Board:
    names = models_in(battles)
    question, questions = _questions(battles)
    games = Games(places(battles, "model_a", names), places(battles, "model_b", names), points_of(battles), question)
    won, tied = (tally(games, len(names), points) for points in (1, 0.5))
    won, tied = won + tally(games, len(names), 0).T, tied + tied.T
    found, apart = Board(votes=len(battles), questions=questions), groups(won + tied)
    means = {measure: _means(battles, games, len(names), measure) for measure in ("seconds", "cost", "words")}

    for number, members in enumerate(sorted(apart, key=lambda own: (-len(own), -(won + tied)[own].sum())), start=1):
        inside = np.isin(games.a, members) if len(apart) > 1 else slice(None)
        place = np.zeros(len(names), int)
        place[members] = range(len(members))
        own = Games(place[games.a[inside]], place[games.b[inside]], games.points[inside], question[inside])
        varying: list[str] = []
        if request.style_control:
            varying, own.styles = styles.differences(battles[inside])
        if own.question.min() == own.question.max() >= 0:
            own = replace(own, question=np.full_like(own.question, -1))
            found.warnings.append(
                f"The votes on {name_list([names[n] for n in members])} are all on one question, so their "
                f"intervals hold for that question only."
            )
        estimates, size = rate(own, resamples, request.seed), len(members)
        value, lower, upper = (each.round(6).tolist() for each in (estimates.value, estimates.lower, estimates.upper))
        ranks = shared_ranks(estimates.lower[:size], estimates.upper[:size])
        for n in sorted(range(size), key=lambda n: -value[n]):
            wins, ties, losses = (int(each[members[n]].sum()) for each in (won, tied, won.T))
            record = {"votes": wins + ties + losses, "wins": wins, "ties": ties, "losses": losses}
            figures = {"rating": value[n], "lower": lower[n], "upper": upper[n], "rank": ranks[n], "group": number}
            costs = {measure: each[members[n]] for measure, each in means.items()}
            win_rate = (wins + ties / 2) / record["votes"]
            found.models.append(Standing(model=names[members[n]], win_rate=win_rate, **record | figures | costs))
        if number == 1:
            effects = zip(varying, value[size:], lower[size:], upper[size:], strict=True)
            found.effects = [Effect(style=name, value=x, lower=low, upper=high) for name, x, low, high in effects]
        if not estimates.bounded:
            found.warnings.append(_unbounded(found.models[-size:]))
    if len(found.warnings) > MOST_WARNINGS:
        found.warnings[MOST_WARNINGS:] = ["The like holds for other groups."]
    found.warnings = [*_cautions(found, len(apart)), *found.warnings]
    return found


def tally(games: Games, models: int, points: float) -> Array:
    """How often the model of each row, shown first, got these points against that of each column."""
    return np.bincount((games.a * models + games.b)[games.points == points], minlength=models**2).reshape(models, -1)


def _questions(battles: pd.DataFrame) -> tuple[Array, int]:
    """Each vote's question as a number, and how many there are. Ids are sorted, so row order changes nothing."""
    column = column_of(battles, "question_id")
    sizes = np.bincount(column.codes, minlength=len(column.categories))
    shared = np.flatnonzero((sizes > 1) & (column.categories != ""))
    numbers = np.full(len(sizes), -1)
    numbers[shared] = column.categories[shared].argsort().argsort()
    return numbers[column.codes], len(shared) + len(battles) - int(sizes[shared].sum())


def _means(battles: pd.DataFrame, games: Games, models: int, measure: str) -> list[float | None]:
    """Each model's mean seconds, cost or words. An answer counts once, however many votes it was in."""
    role, read = ("answer", styles.word_count) if measure == "words" else (measure, amount)
    if f"{role}_a" not in battles and f"{role}_b" not in battles:
        return [None] * models
    sides = [values(column_of(battles, f"{role}_{side}"), lambda cell: read(cell) if cell else np.nan) for side in "ab"]
    question = np.where(games.question < 0, -1 - np.arange(len(battles)), games.question)
    rows = pd.DataFrame({"model": np.r_[games.a, games.b], "question": np.tile(question, 2), "value": np.r_[*sides]})
    means = rows.drop_duplicates().groupby("model")["value"].mean()
    return [None if np.isnan(mean) else float(f"{mean:.9g}") for mean in means]


def _unbounded(models: list[Standing]) -> str:
    records = {
        "never lost": [each.model for each in models if not each.ties + each.losses],
        "never won": [each.model for each in models if not each.ties + each.wins],
    }
    facts = [f"{name_list(names)} {record}" for record, names in records.items() if names]
    return (
        f"{', and '.join(facts) or 'Some models never lost to the others'}, so the votes set no limit on the gap. "
        "To keep the ratings finite, each model got about half a win and half a loss more. Go by the intervals."
    )


def _cautions(found: Board, apart: int) -> list[str]:
    few = 1 < found.questions < FEW_QUESTIONS
    lines = {
        f"These models form {apart} groups that never met. Each is ranked by itself, and ratings from different groups "
        "cannot be compared.": apart > 1,
        "Every vote is a tie, so the ratings are equal.": not any(each.wins for each in found.models),
        f"With only {found.questions} questions, other questions may well give another order.": few,
    }
    return [line for line, holds in lines.items() if holds]
