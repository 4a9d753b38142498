"""What evaluations, peer reviews and leaderboards share: their results hold pairwise votes."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import pandas as pd

from steerboard.files.writing import csv_of
from steerboard.kinds.contract import Export
from steerboard.kinds.result import Result
from steerboard.votes.battles import joined
from steerboard.votes.preferences import majority_pairs

MOST_VOTES_IN_JSON = 200_000


def filled_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(rows, dtype=object).dropna(axis="columns", how="all").convert_dtypes()


class VotedResult(Result):
    @abstractmethod
    def battles(self) -> pd.DataFrame:
        """Every vote, in the columns of `votes.battles`."""

    def counted_battles(self) -> pd.DataFrame:
        return self.battles()

    def json_extras(self) -> dict[str, Any]:
        votes = self.battles()
        return {"battles": votes.to_dict("records") if len(votes) <= MOST_VOTES_IN_JSON else None}


def _votes_file(results: Sequence[VotedResult]) -> bytes:
    votes = joined([result.battles() for result in results])
    return csv_of(list(votes), zip(*(votes[role] for role in votes), strict=True))


def _preferences_file(results: Sequence[VotedResult]) -> bytes:
    pairs = [pair for result in results for pair in majority_pairs(result.counted_battles())]
    return csv_of(["prompt", "chosen", "rejected"], pairs)


VOTE_EXPORTS = {
    "votes": Export("Every vote (CSV)", "-votes.csv", _votes_file),
    "preferences": Export("Prompt, chosen, rejected (CSV)", "-preferences.csv", _preferences_file),
}
VOTES_AS_RECORDS = Export("Every record (CSV)", ".csv", _votes_file)
