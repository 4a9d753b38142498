"""What a run reads: the reviews, and optionally people's votes and the answers."""

from dataclasses import replace

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table
from steerboard.methods.contract import Inputs
from steerboard.methods.pico.settings import Settings
from steerboard.votes.peer_review.baselines import PENALTY
from steerboard.votes.peer_review.outcome import Panel
from steerboard.votes.peer_review.reviews import Reviews
from steerboard.votes.ratings import bradley_terry, groups
from steerboard.votes.records import Vote, Votes, read_votes
from steerboard.votes.roles import ROLES, tidy, tidy_id

REVIEW_ROLES = tuple(replace(role, required=True) if role.name == "judge" else role for role in ROLES)
ANSWER_ROLES = (
    Role("question_id", "Question", required=True),
    Role("model", "Model", required=True),
    Role("answer", "Answer", required=True),
)
MOST_MODELS, MOST_ROWS, MOST_QUESTIONS = 50, 200_000, 30_000


def read(inputs: Inputs, settings: Settings) -> Panel:
    [table] = inputs.tables["reviews"]
    if (blank := next((row for row, name in enumerate(table.column("judge")) if not name.strip()), None)) is not None:
        raise table.fault(blank, table.roles["judge"], "it is blank. Every review needs its judge.")
    given = _votes(table)
    counted = [vote for vote in given.votes if settings.self_review or vote.judge not in (vote.first, vote.second)]
    reviews = _reviews(table, counted, settings)
    if len(reviews.judges) > MOST_MODELS:
        raise InputError(f"{table.title} names {len(reviews.judges):,} judges, and the limit is {MOST_MODELS}.")
    warnings = given.warnings("verdicts")
    if lacking := sorted(set(given.models) - set(reviews.models)):
        warnings.append(f"Not ranked, since all their reviews are self-reviews: {', '.join(lacking)}.")

    people, reference = Votes(), None
    for own in inputs.tables.get("votes", []):
        people = _votes(own)
        voted = _reviews(own, people.votes, settings.model_copy(update={"orders": "apart"}))
        if lacking := sorted(set(reviews.models) - set(voted.models)):
            raise InputError(f"{own.title} has no vote on {', '.join(lacking)[:200]}, so it cannot be the reference.")
        [ratings] = bradley_terry(voted.wins(np.ones((1, voted.questions))), PENALTY)
        reference = ratings[[voted.models.index(name) for name in reviews.models]]

    lengths = {
        (tidy_id(question), tidy(model)): len(answer.split())
        for own in inputs.tables.get("answers", [])
        for question, model, answer in zip(*(own.column(role.name) for role in ANSWER_ROLES), strict=True)
    }
    simulated = all(name.startswith("Simulated ") for name in reviews.models)
    return Panel(given.votes, reviews, people.votes, reference, lengths, warnings + people.warnings("votes"), simulated)


def _votes(table: Table) -> Votes:
    if len(table.rows) > MOST_ROWS:
        raise InputError(f"{table.title} has {len(table.rows):,} rows, and the limit is {MOST_ROWS:,}.")
    return read_votes(table)


def _reviews(table: Table, votes: list[Vote], settings: Settings) -> Reviews:
    if all(vote.points is None for vote in votes):
        raise InputError(
            f"{table.title} holds no verdict that counts: each is unscored, a self-battle or a self-review."
        )
    reviews = Reviews.of(votes, settings.orders)
    for count, most, things in (
        (len(reviews.models), MOST_MODELS, "models"),
        (reviews.questions, MOST_QUESTIONS, "questions"),
    ):
        if count > most:
            raise InputError(f"{table.title} has {count:,} {things}, and the limit is {most:,}.")
    [wins] = reviews.wins(np.ones((1, reviews.questions)))
    if len(apart := groups(wins + wins.T)) > 1:
        named = "; ".join(", ".join(reviews.models[place] for place in group) for group in apart)
        raise InputError(f"In {table.title}, these groups never met, so run each by itself: {named[:300]}.")
    return reviews
