"""A stored leaderboard."""

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pandas as pd
from pydantic import Field, model_validator

from steerboard.files.columns import mapped
from steerboard.kinds.rank.counting import count
from steerboard.kinds.rank.request import Leaderboard, RankRequest, Standings
from steerboard.kinds.result import Metrics
from steerboard.kinds.voted import VotedResult
from steerboard.serving.models import Model
from steerboard.store import artifacts

VOTES_FILE = "votes.parquet"


class Ranking(Standings, VotedResult):  # Its `models` are those that it ranks.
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

    def battles(self) -> pd.DataFrame:
        return _stored_votes(self.run)

    def counted_battles(self) -> pd.DataFrame:
        counted = count(self.battles(), self.request)
        return counted.battles[counted.counts]

    def data_fingerprint(self) -> str:
        return self.boards[0].data_fingerprint

    def replay_fields(self, *, portable: bool = False) -> dict[str, Any]:
        votes = {"name": VOTES_FILE, "content": artifacts.read(self.run, VOTES_FILE)}
        return super().replay_fields() | {"files": [votes]}

    def records(self) -> Iterator[dict[str, Any]]:
        for category, board in {"": self, **self.categories}.items():
            for each in board.models:
                yield {"run": self.run, "category": category, **dict(each)}


@lru_cache(4)
def _stored_votes(run_id: str) -> pd.DataFrame:
    """A leaderboard's votes never change, so they can be cached."""
    battles = pd.read_parquet(io.BytesIO(artifacts.read(run_id, VOTES_FILE)), use_threads=False)
    return pd.DataFrame({role: mapped(battles[role], str) for role in battles})
