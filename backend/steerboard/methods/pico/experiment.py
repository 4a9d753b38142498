"""The run and its charts: test for signal, rank beside the baselines, and try the what-if of noisy judges."""

from dataclasses import replace
from functools import partial

import numpy as np

from steerboard.methods.contract import Chart, Outcome, Run, tracked
from steerboard.methods.pico.data import Settings
from steerboard.votes.peer_review import consistency, outcome
from steerboard.votes.peer_review.agreement import kendall
from steerboard.votes.peer_review.baselines import EQUAL, OWN, UNELIMINATED, every_ranking, win_rates
from steerboard.votes.peer_review.judges import report_cards
from steerboard.votes.peer_review.outcome import Panel
from steerboard.votes.peer_review.reviews import SIGNIFICANT, Reviews, no_signal_p_value
from steerboard.votes.ratings import Array

NOISE = Chart(
    "noise",
    "If the weakest judges voted at random",
    "Judges replaced by noise",
    "Agreement (Kendall's τ)",
    "A simulated what-if, with one draw of the noise. Agreement is with the votes, or without them with the ranking "
    "from the real reviews.",
    y_format=".2f",
)
ELIMINATION = Chart(
    "elimination",
    "Dropping the weakest reviewers",
    "Reviewers dropped",
    "Agreement (Kendall's τ)",
    "With the votes, or without them with the final ranking. A dropped reviewer is still ranked.",
    y_format=".2f",
)
LOSS = Chart(
    "loss",
    "Making weights and scores agree",
    "Step",
    "1 − correlation",
    "It starts again after each reviewer is dropped. Many sets of weights reach 0, so a low value is no proof of a "
    "good ranking.",
    y_format=".2f",
)
MOST_NOISY = 12


def experiment(panel: Panel, settings: Settings, run: Run) -> Outcome:
    reviews, cards = panel.reviews, report_cards(panel.verdicts, panel.people, panel.lengths)
    run.plan(3)
    p = run.step("Look for a signal", partial(no_signal_p_value, reviews, run.seed))
    if p > SIGNIFICANT:
        run.plan(1)
        return outcome.declined(panel, cards, p)
    pico = partial(consistency.pico, eliminated=settings.eliminated, starts=settings.starts, seed=run.seed)

    def reference(ranking: Array) -> Array:
        return ranking if panel.reference is None else panel.reference

    def rank() -> tuple[dict[str, list[list[float]]], list[float]]:
        def report(dropped: int, step: int, loss: float) -> None:
            run.report(LOSS, OWN, done := dropped * consistency.STEPS + step, loss)
            run.advance(done / total)

        total = (consistency.eliminations((reviews.seats >= 0).sum(), settings.eliminated) + 1) * consistency.STEPS
        scores, rounds = every_ranking(
            reviews, run.seed, settings.eliminated, settings.starts, settings.resamples, report
        )
        truth = reference(rounds[-1].scores[0])
        for dropped, each in enumerate(rounds):
            run.report(ELIMINATION, OWN, dropped, float(kendall(each.scores[0], truth)))
        return {name: rows.tolist() for name, rows in scores.items()}, rounds[-1].weights[0].tolist()

    def add_noise(truth: Array) -> None:
        weakest = sorted(np.flatnonzero(reviews.seats >= 0), key=lambda judge: truth[reviews.seats[judge]])
        for count in tracked(run, range(min(len(weakest), MOST_NOISY))):
            points, counts = _noisy(reviews, weakest[:count], run.seed).by_judge(np.ones((1, reviews.questions)))
            rounds = pico(points, counts, reviews.seats)
            rankings = {OWN: rounds[-1].scores, UNELIMINATED: rounds[0].scores, EQUAL: win_rates(points, counts)}
            for name, [ranking] in rankings.items():
                run.report(NOISE, name, count, float(kendall(ranking, truth)))

    ranked, weights = run.step("Rank", rank)
    scores = {name: np.array(rows) for name, rows in ranked.items()}
    run.step("Replace judges by noise", partial(add_noise, reference(scores[OWN][0])))
    return outcome.ranked(panel, cards, p, scores, dict(zip(reviews.judges, weights, strict=True)))


def _noisy(reviews: Reviews, judges: list[np.intp], seed: int) -> Reviews:
    coins = np.random.default_rng(seed).integers(2, size=len(reviews.points))
    return replace(reviews, points=np.where(np.isin(reviews.judge, judges), coins, reviews.points))
