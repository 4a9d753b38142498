"""The method's settings and data: reviews, and optionally people's votes and the answers. Also the example."""

from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table
from steerboard.methods import contract
from steerboard.methods.contract import EXAMPLE, RARE, Inputs, rows_by_role, table_of
from steerboard.votes.peer_review.baselines import ELIMINATED, PENALTY, RESAMPLES, STARTS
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
REVIEWERS = 5  # The example's reviewers for each pair, as in the paper.
SELF_LIKING, LENGTH_LIKING, UNREADABLE = 0.8, 1.2, 0.04


class Settings(contract.Settings):
    eliminated: float = Field(
        ELIMINATED,
        ge=0,
        le=0.9,
        description="The share of reviewers that is dropped, the weakest first. Four always stay.",
    )
    self_review: bool = Field(False, title="Count self-reviews", description="Where a judge wrote one of the answers.")
    orders: Literal["combined", "apart"] = Field(
        "combined",
        description="Whether a judge's verdicts in the two orders make one review, as in the paper, or two, as in PRD.",
        **RARE,
    )
    starts: int = Field(STARTS, ge=1, le=20, description="Random starting weights, whose scores are averaged.", **RARE)
    resamples: int = Field(RESAMPLES, ge=40, le=1_000, description="Of whole questions, for the intervals.", **RARE)
    models: int = Field(8, ge=4, le=20, title="Simulated models", description="Each answers and judges.", **EXAMPLE)
    questions: int = Field(40, ge=2, le=100, title="Simulated questions", **EXAMPLE)
    position_bias: float = Field(
        1.0, ge=0, le=100, description="How strongly weak judges favour the first answer. At 100, all do.", **EXAMPLE
    )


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
    for upload in inputs.tables.get("votes", []):
        people = _votes(upload)
        voted = _reviews(upload, people.votes, settings.model_copy(update={"orders": "apart"}))
        if lacking := sorted(set(reviews.models) - set(voted.models)):
            raise InputError(
                f"{upload.title} has no vote on {', '.join(lacking)[:200]}, so it cannot be the reference."
            )
        [ratings] = bradley_terry(voted.wins(np.ones((1, voted.questions))), PENALTY)
        reference = ratings[[voted.models.index(name) for name in reviews.models]]

    lengths = {
        (tidy_id(row["question_id"]), tidy(row["model"])): len(row["answer"].split())
        for upload in inputs.tables.get("answers", [])
        for row in rows_by_role(upload)
    }
    simulated = all(name.startswith("Simulated ") for name in reviews.models)
    return Panel(given.votes, reviews, people.votes, reference, lengths, warnings + people.warnings("votes"), simulated)


def _check_limit(table: Table, count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"{table.title} has {count:,} {things}, and the limit is {most:,}.")


def _votes(table: Table) -> Votes:
    _check_limit(table, len(table.rows), MOST_ROWS, "rows")
    return read_votes(table)


def _reviews(table: Table, votes: list[Vote], settings: Settings) -> Reviews:
    if all(vote.points is None for vote in votes):
        raise InputError(
            f"{table.title} holds no verdict that counts: each is unscored, a self-battle or a self-review."
        )
    reviews = Reviews.of(votes, settings.orders)
    _check_limit(table, len(reviews.models), MOST_MODELS, "models")
    _check_limit(table, reviews.questions, MOST_QUESTIONS, "questions")
    [wins] = reviews.wins(np.ones((1, reviews.questions)))
    if len(apart := groups(wins + wins.T)) > 1:
        named = "; ".join(", ".join(reviews.models[index] for index in group) for group in apart)
        raise InputError(f"In {table.title}, these groups never met, so run each by itself: {named[:300]}.")
    return reviews


def example(settings: Settings, seed: int) -> Inputs:
    """Simulated models that answer and judge. The better a model answers, the better it judges."""
    rng, count = np.random.default_rng(seed), settings.models
    names = [f"Simulated {chr(ord('A') + n)}" for n in range(count)]
    skill = rng.permutation(np.linspace(0, 1, count))
    weakness, wordiness = 1 - skill, rng.normal(0, 0.5, count)
    reviews, votes, answers = [], [], []
    for question in map(str, range(1, settings.questions + 1)):
        quality, length = 2 * skill + rng.normal(0, 0.6, count), wordiness + rng.normal(0, 0.3, count)
        for name, log_length in zip(names, length, strict=True):
            answers.append([question, name, "word " * round(12 * np.exp(log_length) + 1)])
        for a, b in combinations(range(count), 2):
            lead = quality[a] - quality[b] + rng.normal(0, 0.4)
            votes.append([question, names[a], names[b], _winner(lead)])
            for judge in rng.choice(count, min(REVIEWERS, count), replace=False):
                seen = skill[judge] * quality + LENGTH_LIKING * weakness[judge] * length
                seen[judge] += SELF_LIKING
                for first, second in ((a, b), (b, a)):
                    bias = settings.position_bias * (weakness[judge] + 0.1)
                    lead = seen[first] - seen[second] + bias + rng.normal(0, 0.5)
                    verdict = "error" if rng.random() < UNREADABLE * weakness[judge] else _winner(lead)
                    reviews.append([question, names[first], names[second], verdict, names[judge]])

    columns = ["question_id", "model_a", "model_b", "winner"]
    tables = {
        "reviews": [table_of("simulated-reviews.csv", [*columns, "judge"], reviews, ROLES)],
        "votes": [table_of("simulated-votes.csv", columns, votes, ROLES)],
        "answers": [table_of("simulated-answers.csv", ["question_id", "model", "answer"], answers, ANSWER_ROLES)],
    }
    return Inputs(tables)


def _winner(lead: float) -> str:
    return "tie" if abs(lead) < 0.15 else "model_a" if lead > 0 else "model_b"
