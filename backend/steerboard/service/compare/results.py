"""Compare's stored runs."""

from functools import cached_property
from itertools import combinations
from typing import Any

from pydantic import Field, computed_field, model_validator

from steerboard.compare.evaluate.forecast import Forecast, forecast
from steerboard.compare.evaluate.request import MOST_CONTESTANTS, Cell, EvaluateRequest, Row
from steerboard.compare.evaluate.scores import MEASURES, Difference, Score, Scores
from steerboard.compare.ranking.request import Leaderboard, RankRequest, Standings
from steerboard.compare.review.findings import findings
from steerboard.compare.review.request import Review, ReviewRequest
from steerboard.compare.voting import POINTS, Ballot
from steerboard.files.votes import Vote
from steerboard.methods.contract import Outcome
from steerboard.service.access import owners
from steerboard.service.overview import Metrics, Result
from steerboard.serving.models import Model
from steerboard.store import ballots
from steerboard.store import runs as stored


class Evaluation(Result):
    items_name = "answers"

    request: EvaluateRequest = Field(exclude=True)
    answers: list[Cell]

    @cached_property
    def tally(self) -> Scores:
        return Scores(self.request, self.answers)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def prompts(self) -> list[Row]:
        return self.request.prompts

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def scores(self) -> list[Score]:
        """The most passes first."""
        return self.tally.ranked

    @computed_field  # type: ignore[prop-decorator]
    @property
    def differences(self) -> list[Difference]:
        """Of every pair or, among many models, of the first with each other."""
        names = [score.model for score in self.scores]
        pairs = list(combinations(names, 2))
        return [
            self.tally.between(*pair) for pair in pairs[: None if len(names) <= MOST_CONTESTANTS else len(names) - 1]
        ]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def forecast(self) -> Forecast | None:
        return None if self.live else forecast(self.request, self.models, self.answers)

    def _metrics(self) -> Metrics:
        return {
            f"{each.model}/{name}": own.value
            for each in self.scores
            for name in MEASURES
            if (own := getattr(each, name)) and (each.enough or name != "passed")
        }


class PeerReview(Result):
    items_name = "reviews"

    request: ReviewRequest = Field(exclude=True)
    reviews: list[Review]

    @cached_property
    def people(self) -> list[Vote]:
        """The votes on its evaluation, as they stand now. Someone else's count only while it is shared."""
        origin = stored.header(self.request.evaluation)
        if not origin or (
            origin.visibility == "private" and origin.visitor != self.visitor and not owners.may_change(origin)
        ):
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


class Ranking(Standings, Result):  # Its `models` are those that it ranks.
    items_name = "boards"

    request: RankRequest = Field(exclude=True)
    boards: list[Leaderboard] = Field(exclude=True)

    @model_validator(mode="before")
    @classmethod
    def spread_out(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {name: value for name, value in fields["boards"][0].items() if name in Standings.model_fields}

    @property
    def served(self) -> dict[str, Model]:
        return {}

    def _metrics(self) -> Metrics:
        return {f"{each.model}/rating": each.rating for each in self.models}


def cast_ballots(evaluation: str) -> list[Ballot]:
    return [Ballot(**record) for record in ballots.of_run(evaluation) if record["choice"] in POINTS]
