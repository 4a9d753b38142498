"""Each judge's report card, from its single verdicts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from steerboard.measures.intervals import Rate, mean_interval
from steerboard.votes.peer_review.reviews import Pairing, aligned, majority, pairing
from steerboard.votes.records import Vote

Lengths = Mapping[tuple[str, str], int]  # An answer's length, by question and model.


@dataclass
class Card:
    """One judge's rates. Ties are left out of `first`, `longer` and `agrees`."""

    unreadable: Rate
    flips: Rate  # Of the pairs that it saw in both orders: the winner changed with the order.
    first: Rate
    longer: Rate
    agrees: Rate
    self_gains: list[float]  # By question: the points that it gave itself, less those that the others gave it.

    @property
    def self_preference(self) -> str | None:
        if not (interval := mean_interval(self.self_gains)):
            return None
        return "{:+.0f} points ({:+.0f} to {:+.0f})".format(*(100 * x for x in (fmean(self.self_gains), *interval)))


def report_cards(votes: Sequence[Vote], people: Iterable[Vote], lengths: Lengths) -> dict[str, Card]:
    everyone, by_judge = _by_pairing(votes), defaultdict(list)
    truth = {key: majority([aligned(vote) for vote in own]) for key, own in _by_pairing(people).items()}
    for vote in votes:
        by_judge[vote.judge].append(vote)
    return {judge: _card(by_judge[judge], everyone, truth, lengths) for judge in sorted(by_judge)}


def _card(
    own: list[Vote], everyone: Mapping[Pairing, list[Vote]], truth: Mapping[Pairing, float], lengths: Lengths
) -> Card:
    decided, pairings = [vote for vote in own if vote.points in (0, 1)], _by_pairing(own)
    sizes = [[lengths.get((vote.question, name)) for name in (vote.first, vote.second)] for vote in decided]
    both_orders = [votes for votes in pairings.values() if len({vote.first for vote in votes}) == 2]
    return Card(
        unreadable=Rate.among(vote.points is None for vote in own),
        flips=Rate.among(map(_flipped, both_orders)),
        first=Rate.among(vote.points == 1 for vote in decided),
        longer=Rate.among(
            (a > b) == vote.points for vote, (a, b) in zip(decided, sizes, strict=True) if a and b and a != b
        ),
        agrees=Rate.among(
            aligned(vote) == truth[pairing(vote)] for vote in decided if truth.get(pairing(vote)) in (0, 1)
        ),
        self_gains=_self_gains(own[0].judge, pairings, everyone),
    )


def _flipped(votes: list[Vote]) -> bool:
    return {majority([aligned(vote) for vote in votes if vote.first == name]) for name in votes[0][2:4]} == {0, 1}


def _self_gains(judge: str, own: Mapping[Pairing, list[Vote]], everyone: Mapping[Pairing, list[Vote]]) -> list[float]:
    """By question, how much more the judge gave its own answer than judges with no answer in the pair did."""
    gains = defaultdict(list)
    for key, votes in own.items():
        if judge in key[2:] and (others := [vote for vote in everyone[key] if vote.judge not in key[2:]]):
            gain = fmean(map(aligned, votes)) - fmean(map(aligned, others))
            gains[key[0]].append(gain if judge == key[2] else -gain)
    return [fmean(each) for each in gains.values()]


def _by_pairing(votes: Iterable[Vote]) -> dict[Pairing, list[Vote]]:
    """The scored votes, grouped by pairing."""
    found = defaultdict(list)
    for vote in votes:
        if vote.points is not None:
            found[pairing(vote)].append(vote)
    return found
