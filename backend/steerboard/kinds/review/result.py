"""A stored peer review."""

from functools import cached_property
from typing import Any

import pandas as pd
from pydantic import Field, computed_field

from steerboard.access import owners
from steerboard.kinds.evaluate.pairing import POINTS
from steerboard.kinds.evaluate.result import cast_ballots
from steerboard.kinds.result import Metrics
from steerboard.kinds.review.findings import findings, verdicts_in
from steerboard.kinds.review.request import Review, ReviewRequest
from steerboard.kinds.voted import VotedResult
from steerboard.measures.reporting import Outcome
from steerboard.store import runs as stored
from steerboard.votes.battles import UNSCORED, battles_of, column_of
from steerboard.votes.records import Vote

WINNER_OF = {1: "model_a", 0: "model_b", 0.5: "tie", None: UNSCORED}


class PeerReview(VotedResult):
    items_name = "reviews"

    request: ReviewRequest = Field(exclude=True)
    reviews: list[Review]

    @cached_property
    def people(self) -> list[Vote]:
        """People's votes on its evaluation, as they stand now. Another visitor's evaluation must still be shared."""
        origin = stored.header(self.request.evaluation)
        shared = origin and (origin.visibility != "private" or origin.visitor == self.visitor)
        if not (origin and (shared or owners.may_change(origin))):
            return []
        cast = cast_ballots(self.request.evaluation)
        return [Vote(each.question, "", each.left, each.right, each.voter, POINTS[str(each.choice)]) for each in cast]

    @cached_property
    def outcome(self) -> Outcome:
        return findings(self.request, self.reviews, self.people, live=self.live)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> str:
        return self.outcome.verdict

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return self.outcome.warnings

    @computed_field  # type: ignore[prop-decorator]
    @property
    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """The report cards under `judges`, and any `ranking` and `agreement`."""
        return {
            name: [dict(zip(sheet.columns, row, strict=True)) for row in zip(*sheet.columns.values(), strict=True)]
            for name, sheet in self.outcome.sheets.items()
        }

    def _metrics(self) -> Metrics:
        return {name: float(value) for name, value in self.outcome.metrics.items()}

    def battles(self) -> pd.DataFrame:
        records = []
        for review, vote, said in verdicts_in(self.request, self.reviews):
            entry = self.request.questions[review.question]
            record = {"model_a": vote.first, "model_b": vote.second, "winner": WINNER_OF[vote.points]}
            record |= {"judge": vote.judge, "question_id": entry.id}
            record |= {"category": entry.category, "prompt": entry.prompt, "said": said}
            record |= {"answer_a": entry.answers[vote.first], "answer_b": entry.answers[vote.second]}
            records.append(record | {"self_vote": "yes" if self.request.is_own(review) else ""})
        return battles_of(records)

    def counted_battles(self) -> pd.DataFrame:
        battles = self.battles()
        return battles if self.request.self_review else battles[column_of(battles, "self_vote") == ""]
