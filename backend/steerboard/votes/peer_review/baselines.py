"""Other ways from the same reviews to a ranking. Each gives scores as [resamples, models]."""

from collections.abc import Callable

import numpy as np

from steerboard.votes.peer_review import consistency
from steerboard.votes.peer_review.reviews import Reviews, resampled
from steerboard.votes.ratings import Array, bradley_terry

OWN, UNELIMINATED, EQUAL = "PiCO", "PiCO without elimination", "Equal weights"
ELIMINATED, STARTS, RESAMPLES = 0.6, 4, 200
PRD_ROUNDS = 5
PENALTY = 0.01  # Keeps an unbeaten model's rating finite.
TINY = 1e-9


def baselines(reviews: Reviews, draws: Array) -> dict[str, Array]:
    points, counts = reviews.by_judge(draws)
    return {
        EQUAL: win_rates(points, counts),
        "Majority vote": win_rates(*reviews.by_majority().by_judge(draws)),
        "PRD": prd(points, counts, reviews.seats),
        "Best single judge": best_judge(points, counts, reviews.seats),
        "Bradley-Terry": bradley_terry(reviews.wins(draws), PENALTY),
    }


def win_rates(points: Array, counts: Array, weights: Array | None = None) -> Array:
    weights = np.ones((1, counts.shape[-1])) if weights is None else weights + TINY
    return ((points * weights[:, None]).sum(-1) + TINY**2 / 2) / ((counts * weights[:, None]).sum(-1) + TINY**2)


def prd(points: Array, counts: Array, seats: Array) -> Array:
    """Peer rank (Li, Patel and Du, 2023): each round's scores, scaled from 0 to 1, are the next round's weights."""
    scores, peers = win_rates(points, counts), seats >= 0
    for _ in range(PRD_ROUNDS - 1 if peers.sum() > 1 else 0):
        own = scores[:, seats[peers]]
        scaled = (own - own.min(1, keepdims=True)) / (np.ptp(own, axis=1, keepdims=True) + TINY)
        weights = np.repeat(scaled.mean(1, keepdims=True), len(seats), 1)
        weights[:, peers] = scaled
        scores = win_rates(points, counts, weights)
    return scores


def best_judge(points: Array, counts: Array, seats: Array) -> Array:
    """Scores from the judge that ranks best under equal weights. Others count only for a model that it skipped."""
    merit = np.where(seats >= 0, win_rates(points, counts)[:, seats], -1)
    return win_rates(points, counts, np.eye(len(seats))[merit.argmax(1)])


def every_ranking(
    reviews: Reviews,
    seed: int,
    eliminated: float = ELIMINATED,
    starts: int = STARTS,
    resamples: int = RESAMPLES,
    report: Callable[[int, int, float], None] = lambda *_: None,
) -> tuple[dict[str, Array], list[consistency.Round]]:
    """PiCO's scores and the baselines', on the same resamples, and PiCO's rounds of elimination."""
    draws = resampled(reviews.questions, resamples, seed)
    rounds = consistency.pico(
        *reviews.by_judge(draws), reviews.seats, eliminated=eliminated, starts=starts, seed=seed, report=report
    )
    return {OWN: rounds[-1].scores, UNELIMINATED: rounds[0].scores} | baselines(reviews, draws), rounds
