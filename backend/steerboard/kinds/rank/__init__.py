"""Leaderboard: models ranked by pairwise votes. It takes seconds and no model, so it is finished once planned."""

from collections.abc import Iterator, Sequence

import pandas as pd

from steerboard.access import limits
from steerboard.access.limits import Usage
from steerboard.core import hosting
from steerboard.core.errors import InputError
from steerboard.core.formatting import quoted_list
from steerboard.files.writing import csv_of_records
from steerboard.kinds.contract import Export, Kind, Setup
from steerboard.kinds.loading import load_result
from steerboard.kinds.rank import example, summary
from steerboard.kinds.rank.board import USUAL_RESAMPLES, leaderboard
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import MOST_FILES, Leaderboard, RankRequest
from steerboard.kinds.rank.result import VOTES_FILE, Ranking
from steerboard.kinds.review.result import PeerReview
from steerboard.kinds.view import View, ViewTable
from steerboard.kinds.voted import VOTE_EXPORTS, VOTES_AS_RECORDS, VotedResult
from steerboard.store import artifacts
from steerboard.store.runs import Run

MOST_DEMO_MODELS = 50


def _leaderboard_file(results: Sequence[Ranking]) -> bytes:
    return csv_of_records([row for result in results for row in result.records()])


class RankKind(Kind[RankRequest, Leaderboard, Ranking]):
    name, title, icon, noun = "rank", "Leaderboard", "leaderboard", "leaderboard"
    request, item, result = RankRequest, Leaderboard, Ranking
    exports = {
        "csv": VOTES_AS_RECORDS,
        "leaderboard": Export("The leaderboard (CSV)", "-leaderboard.csv", _leaderboard_file),
        **VOTE_EXPORTS,
    }

    def plan(self, request: RankRequest, setup: Setup) -> list[Leaderboard]:
        limits.check_files([file.content or b"" for file in request.files])
        limits.check(request.resamples or 0, USUAL_RESAMPLES, "resamples")
        votes, source, notes = _votes(request)
        limits.check(len(votes), hosting.limits().run_votes, "votes in a leaderboard")
        models = {*votes["model_a"].unique(), *votes["model_b"].unique()}
        limits.check(len(models), MOST_DEMO_MODELS, "models in a leaderboard")
        request.source = request.source or source[:500]
        request.notes = list(dict.fromkeys([*request.notes, *notes]))[:MOST_FILES]
        board = leaderboard(votes, request)
        setup.files[VOTES_FILE] = votes.to_parquet(index=False, compression="zstd")
        return [board]

    def cost(self, request: RankRequest) -> list[Usage]:
        return []  # It asks no model. `plan` holds it to the demo's limit on votes.

    def disclosure(self, result: Ranking) -> Iterator[str]:
        yield f"Every vote from {quoted_list([result.request.source])}, with any voters' names, prompts and answers"

    def view(self, result: Ranking, *, full: bool) -> View:
        notes = list(filter(None, [summary.style_effects(result), summary.basis(result, result)]))
        view = View(summary.verdict(result), result.warnings, notes)
        view.tables = [ViewTable.of_frame("Leaderboard", summary.standing_table(result))]
        if result.categories:
            view.tables.append(ViewTable.of_frame("By category", summary.ratings_by_category(result)))
        if full:
            from steerboard.kinds.rank import figures  # It loads the chart library.

            matrix = figures.win_matrix(result, None, [each.model for each in result.models[: figures.IN_MATRIX]])
            view.figures = [*figures.ratings(result), *([matrix] if len(matrix.rows) else [])]
            view.figures += figures.ratings_against_costs(result)
        return view

    def record(self, run: Run) -> dict[str, bytes]:
        return {VOTES_FILE: artifacts.read(run.id, VOTES_FILE)}


def _votes(request: RankRequest) -> tuple[pd.DataFrame, str, list[str]]:
    """The votes to rank, what to call them, and notes on what was left out in reading them."""
    if request.files:
        votes, notes = read_files(request.files)
        return votes, ", ".join(file.name for file in request.files), notes
    if not request.run:
        return example.example(request.seed), example.SOURCE, [example.NOTE]
    if not isinstance(origin := load_result(request.run), VotedResult):
        raise InputError("Only an evaluation, a peer review or a leaderboard has votes.")
    if (votes := origin.battles()).empty:
        raise InputError("That run has no votes yet.")
    if isinstance(origin, Ranking):
        request.run = origin.request.run
        return votes, origin.request.source, origin.request.notes
    return votes, f"{'Judges’ verdicts in' if isinstance(origin, PeerReview) else 'Votes on'} {origin.label}", []


KIND = RankKind()
