"""A peer review's charts."""

from collections.abc import Mapping, Sequence
from typing import Any

from steerboard.kinds.review.result import PeerReview
from steerboard.measures.figures import Figure, score_figure, titled_scores
from steerboard.measures.reporting import Measure, Score
from steerboard.votes.peer_review.outcome import AGREEMENT

REVIEWS_WON = Measure(
    "Weighted share of reviews won", "Bars are 95% intervals. Numbers before the names are ranks.", ".0%"
)
ACCURACY = Measure("Picks the better answer", "Bars are 95% intervals over the pairs. Chance is 50%.", ".0%")


def peer_ranking(rows: Sequence[Mapping[str, Any]]) -> Figure:
    scores = [
        Score(name=f"{row['Rank']}. {row['Model']}", value=row["Score"], interval=(row["95% from"], row["95% to"]))
        for row in rows
    ]
    return titled_scores(REVIEWS_WON, scores, "ranking", "PiCO's ranking")


def review_figures(result: PeerReview) -> list[Figure]:
    scores = result.outcome.scores
    if result.request.is_test:
        return [titled_scores(ACCURACY, scores, "accuracy", "How often each judge is right")] if scores else []
    found = [peer_ranking(result.tables["ranking"])] if "ranking" in result.tables else []
    return [*found, score_figure(AGREEMENT, {"": scores})] if scores else found
