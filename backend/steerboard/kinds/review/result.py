"""A stored peer review, and its findings: each judge's report card, and PiCO's ranking or why there is none."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, computed_field

from steerboard.access import owners
from steerboard.kinds.evaluate.pairing import POINTS
from steerboard.kinds.evaluate.result import cast_ballots
from steerboard.kinds.result import Metrics
from steerboard.kinds.review.request import Review, ReviewRequest
from steerboard.kinds.voted import VotedResult
from steerboard.measures.intervals import share_interval
from steerboard.measures.reporting import Outcome, Score, Sheet
from steerboard.store import runs as stored
from steerboard.votes.battles import UNSCORED, battles_of, column_of
from steerboard.votes.peer_review import outcome
from steerboard.votes.peer_review.baselines import PENALTY, every_ranking
from steerboard.votes.peer_review.judges import Card, report_cards
from steerboard.votes.peer_review.outcome import Panel
from steerboard.votes.peer_review.reviews import SIGNIFICANT, Reviews, no_signal_p_value
from steerboard.votes.ratings import Array, bradley_terry, groups
from steerboard.votes.records import Vote, left_out
from steerboard.votes.styles import word_count

WINNER_OF = {1: "model_a", 0: "model_b", 0.5: "tie", None: UNSCORED}
VERDICT_POINTS = {"first": 1.0, "second": 0.0, "tie": 0.5, None: None}
FEWEST_VOTES = 5  # People's votes that each model needs before their order is used as the reference.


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


def verdicts_in(request: ReviewRequest, reviews: Iterable[Review]) -> Iterator[tuple[Review, Vote, str]]:
    """Each finished verdict: its review, the verdict as a vote, and what the judge said."""
    for each in reviews:
        orders = (each.model_a, each.model_b), (each.model_b, each.model_a)
        for verdict, (first, second) in zip(each.verdicts if each.done else [], orders, strict=False):
            question, judge = request.questions[each.question].id, request.label_of(each.judge)
            yield each, Vote(question, "", first, second, judge, VERDICT_POINTS[verdict.choice]), verdict.said


def findings(request: ReviewRequest, reviews: Iterable[Review], people: Sequence[Vote], *, live: bool) -> Outcome:
    """The outcome so far. There is no ranking while reviews still arrive, since the judges take turns."""
    given = list(verdicts_in(request, reviews))
    if not (verdicts := [vote for _, vote, _ in given]):
        return Outcome("The first verdicts are on their way." if live else "No pair was reviewed.", [], {})
    lengths = {(each.id, label): word_count(text) for each in request.questions for label, text in each.answers.items()}
    warnings = left_out(sum(vote.points is None for vote in verdicts), 0, "verdicts")
    if request.scorers and (people or request.is_test):
        warnings.append(
            "A scorer agrees too well with the votes or labels that it was trained on. Check it on new ones."
        )
    if request.is_test:
        truth = [
            Vote(each.id, "", a, b, "", float(each.better == a))
            for each in request.questions
            for a, b in [list(each.answers)]
        ]
        return _tested(request, verdicts, report_cards(verdicts, truth, lengths), warnings)

    cards = report_cards(verdicts, people, lengths)
    counted = [vote for review, vote, _ in given if request.self_review or not request.is_own(review)]

    def unranked(verdict: str) -> Outcome:
        return Outcome(verdict, [], {"ranked": 0}, [], warnings, {"judges": outcome.card_sheet(cards, {})})

    if live:
        return unranked("Verdicts are arriving. The ranking comes when every judge has had its turn.")
    if not counted:
        return unranked(
            "No ranking: each verdict is a judge's on its own answer. Add a judge that is not in the pair, or count "
            "those verdicts."
        )
    if all(vote.points is None for vote in counted):
        return unranked("No ranking: no verdict that counts could be read.")
    scored = Reviews.of(counted, "combined")
    if not _connected(scored):
        return unranked("No ranking: the verdicts that count leave groups of models that never met.")
    if lacking := sorted({name for vote in verdicts for name in vote[2:4]} - set(scored.models)):
        warnings.append(f"Not ranked, for want of a verdict that counts: {', '.join(lacking)}.")
    panel = Panel(verdicts, scored, list(people), _reference(people, scored.models), {}, warnings, simulated=False)
    if (p := no_signal_p_value(scored, request.seed)) > SIGNIFICANT:
        return outcome.declined(panel, cards, p)
    scores, rounds = every_ranking(scored, request.seed)
    weights = dict(zip(scored.judges, rounds[-1].weights[0].tolist(), strict=True))
    return outcome.ranked(panel, cards, p, scores, weights)


def _tested(request: ReviewRequest, verdicts: list[Vote], cards: Mapping[str, Card], warnings: list[str]) -> Outcome:
    better = {each.id: each.better for each in request.questions}
    right: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for vote in verdicts:
        if vote.points is not None:
            better_first = vote.first == better[vote.question]
            right[vote.judge][vote.question].append(vote.points if better_first else 1 - vote.points)
    means = {judge: (fmean(map(fmean, pairs.values())), len(pairs)) for judge, pairs in right.items()}
    order = sorted(means, key=lambda judge: -means[judge][0])
    scores = [Score(name=judge, value=means[judge][0], interval=share_interval(*means[judge])) for judge in order]
    columns = outcome.card_sheet(cards, {}).columns
    columns = {name.replace("the votes", "the labels"): cells for name, cells in columns.items()}
    verdict = "No verdict could be read."
    if order:
        (share, pairs), (low, high) = means[order[0]], share_interval(*means[order[0]])
        against = "better than" if low > 0.5 else "worse than" if high < 0.5 else "no clear difference from"
        verdict = (
            f"{order[0]} picks the better answer {share:.0%} of the time in {pairs:,} pairs (95% interval "
            f"{low:.0%} to {high:.0%}): {against} chance."
        )
        verdict += " No other judge scores higher." if len(order) > 1 else ""
    warnings = warnings + [
        f"{judge} goes by position: swapping the answers changed its winner in {card.flips.of('pairs')}."
        for judge, card in cards.items()
        if 2 * card.flips.count > card.flips.total
    ]
    metrics = {f"accuracy/{judge}": means[judge][0] for judge in order}
    notes = ["Each pair is judged in both orders, and a tie earns half. So a judge that goes by position scores 50%."]
    return Outcome(verdict, scores, metrics, notes, warnings, {"judges": Sheet("Judges' report cards", columns)})


def _connected(reviews: Reviews) -> bool:
    [wins] = reviews.wins(np.ones((1, reviews.questions)))
    return len(groups(wins + wins.T)) == 1


def _reference(people: Sequence[Vote], models: list[str]) -> Array | None:
    votes = Counter(name for vote in people for name in (vote.first, vote.second))
    if min(votes[name] for name in models) < FEWEST_VOTES or not _connected(voted := Reviews.of(people, "apart")):
        return None
    [ratings] = bradley_terry(voted.wins(np.ones((1, voted.questions))), PENALTY)
    return ratings[[voted.models.index(name) for name in models]]
