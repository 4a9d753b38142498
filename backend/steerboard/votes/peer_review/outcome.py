"""A peer review's outcome: the ranking or the reason for none, and the judges' report cards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steerboard.measures.intervals import Rate
from steerboard.measures.reporting import Measure, Outcome, Score, Sheet
from steerboard.votes.peer_review import agreement
from steerboard.votes.peer_review.baselines import EQUAL, OWN
from steerboard.votes.peer_review.consistency import FEWEST_PEERS
from steerboard.votes.peer_review.judges import Card, Lengths
from steerboard.votes.peer_review.reviews import Reviews
from steerboard.votes.ratings import Array, shared_ranks
from steerboard.votes.records import Vote

AGREEMENT = Measure(
    "Agreement with the votes",
    "Kendall's τ between each ranking and that from the votes: 1 is the same order, and 0 is chance. The 95% "
    "intervals resample the reviews' questions, and take the votes' order as given.",
    ".2f",
)
FEWEST_QUESTIONS, FEW_QUESTIONS = 6, 20  # With five, even a clean sweep has a chance of 1 in 16.


@dataclass
class Panel:
    verdicts: list[Vote]  # Every verdict, for the report cards.
    reviews: Reviews  # The verdicts that count towards the ranking.
    people: list[Vote]
    reference: Array | None  # Each model's rating by people's votes.
    lengths: Lengths
    warnings: list[str]
    simulated: bool


def declined(panel: Panel, cards: Mapping[str, Card], p: float) -> Outcome:
    flips = _flips(cards)
    why = "Either the models are alike, or the judges cannot tell."
    if panel.reviews.questions < FEWEST_QUESTIONS:
        why = f"It takes at least {FEWEST_QUESTIONS} questions, and there are {panel.reviews.questions}."
    elif 2 * flips.count > flips.total:
        why = f"The judges go by position: swapping the answers changed the winner in {flips.of('pairs')}."
    verdict = f"No ranking: these reviews tell the models apart no better than chance (p = {p:.2f}). {why}"
    sheets = {"judges": card_sheet(cards, {})}
    return Outcome(verdict, [], {"ranked": 0, "signal_p": p}, [], _warnings(panel, cards, ranking=False), sheets)


def ranked(
    panel: Panel, cards: Mapping[str, Card], p: float, scores: Mapping[str, Array], weights: Mapping[str, float]
) -> Outcome:
    """In `scores`, the first row is from the data as it stands, and the others from resamples."""
    names, own = panel.reviews.models, scores[OWN]
    order, (lower, upper) = np.argsort(-own[0], kind="stable"), _interval(own)
    ranks, columns = shared_ranks(lower, upper), dict(list(scores.items())[1:])
    table = [
        {"Model": names[n], "Rank": int(ranks[n]), "Score": own[0, n], "95% from": lower[n], "95% to": upper[n]}
        | {name: rows[0, n] for name, rows in columns.items()}
        | ({} if panel.reference is None else {"Bradley-Terry on the votes": panel.reference[n]})
        for n in order
    ]
    best = order[0]
    verdict = (
        f"{names[best]} scores highest: it wins {own[0, best]:.0%} of its weighted reviews (95% interval "
        f"{lower[best]:.0%} to {upper[best]:.0%})."
    )
    if close := [names[n] for n in order[1:] if upper[n] >= lower[best]]:
        verdict += f" Against {', '.join(close[:3])}{' and others' if len(close) > 3 else ''}, it is too close to call."
    found = Outcome(
        verdict,
        [],
        {"ranked": 1, "signal_p": p} | {f"score/{name}": score for name, score in zip(names, own[0], strict=True)},
        [
            f"From {len(panel.reviews.points):,} reviews of {panel.reviews.questions:,} questions. A tie is half a "
            "win. Models share a rank unless their intervals part.",
            "A judge's weight says how well it scored, and not how accurate it is. A bias that the best judges share "
            "is amplified.",
        ],
        _warnings(panel, cards),
        {"ranking": Sheet.of("Ranking", table), "judges": card_sheet(cards, weights)},
    )
    if (peers := (panel.reviews.seats >= 0).sum()) < FEWEST_PEERS:
        found.warnings.append(
            f"PiCO needs {FEWEST_PEERS} judges that are also ranked, and there are {peers}. All got equal weights."
        )
    if panel.reference is None:
        found.notes.append("Add people's votes to see which approach agrees with them best.")
    else:
        _add_agreement(found, scores, panel.reference)
    return found


def _add_agreement(found: Outcome, scores: Mapping[str, Array], reference: Array) -> None:
    taus, rows = {name: agreement.kendall(own, reference) for name, own in scores.items()}, []
    for name, tau in taus.items():
        found.scores.append(Score(name=name, value=tau[0], interval=tuple(_interval(tau))))
        found.metrics[f"kendall/{name}"] = tau[0]
        x = agreement.permutation(scores[name][0], reference)
        rows.append(
            {"Approach": name, "Kendall": tau[0], "Spearman": agreement.spearman(x), "CIN": agreement.inversions(x)}
            | {"LIS": agreement.longest_increasing(x), "PEN": agreement.permutation_entropy(x)}
        )
    found.sheets["agreement"] = Sheet.of("Agreement with the votes", rows)
    low, high = _interval(taus[OWN] - taus[EQUAL])
    against = "clearly more than" if low > 0 else "clearly less than" if high < 0 else "no clear difference from"
    found.verdict += (
        f" The ranking's agreement with the votes is {taus[OWN][0]:.2f}: {against} equal weights' {taus[EQUAL][0]:.2f}."
    )


def _warnings(panel: Panel, cards: Mapping[str, Card], *, ranking: bool = True) -> list[str]:
    lines = (["These judges and votes are simulated."] if panel.simulated else []) + panel.warnings
    if 2 * (flips := _flips(cards)).count > flips.total and ranking:
        lines.append(f"Swapping the answers changed the winner in {flips.of('pairs')}, so few reviews carry weight.")
    if not flips.total:
        lines.append("No judge saw a pair in both orders, so a liking for the first answer can pass for quality.")
    if panel.reviews.questions < FEW_QUESTIONS and ranking:
        lines.append(f"With fewer than {FEW_QUESTIONS} questions, the intervals are too narrow.")
    if panel.lengths and not any(card.longer.total for card in cards.values()):
        lines.append("No reviewed pair has two answers of different lengths. Check the questions' and models' names.")
    return lines


def card_sheet(cards: Mapping[str, Card], weights: Mapping[str, float]) -> Sheet:
    rows = []
    for judge, card in cards.items():
        rates = {
            "Order flips": card.flips,
            "Prefers the first": card.first,
            "Prefers the longer": card.longer,
            "Agrees with the votes": card.agrees,
            "Unreadable": card.unreadable,
        }
        rows.append(
            {"Judge": judge, "Weight": round(weights[judge], 2) if judge in weights else None}
            | {"Self-preference": card.self_preference}
            | {name: rate.brief if rate.total else None for name, rate in rates.items()}
        )
    return Sheet.of("Judges' report cards", rows).without_blanks()


def _flips(cards: Mapping[str, Card]) -> Rate:
    rates = [card.flips for card in cards.values()]
    return Rate(count=sum(rate.count for rate in rates), total=sum(rate.total for rate in rates))


def _interval(rows: Array) -> Array:
    return np.percentile(rows[1:], [2.5, 97.5], axis=0)
