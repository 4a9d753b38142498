"""Intervals and suggested pairs, in simulation: `python -m benchmarks.ranking_simulation [coverage] [pairs]`.

Each world draws its models from the Arena's 129, with their real ratings. A vote is a tie when the voter sees a small
difference, which is so for about a quarter of them.
"""

import sys
from functools import cache

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from steerboard.core import settings
from steerboard.kinds.rank.board import leaderboard
from steerboard.kinds.rank.counting import read_files
from steerboard.kinds.rank.request import RankRequest, VoteFile
from steerboard.votes.ratings import CENTRE, SCALE, Array, bradley_terry
from steerboard.votes.resampling import Games, rate
from steerboard.votes.suggestion import worth

SEED, TIE = 2026, 0.55
# Models, questions, votes on each, and how much a model's strength varies from one question to the next.
DESIGNS = [(2, 50, 1, 0.7), (4, 20, 6, 0.7), (4, 100, 1, 0.7), (5, 80, 20, 1), (8, 200, 4, 0.7), (20, 2_000, 1, 0.7)]
INTERVALS = 4_000  # For each design.
SESSIONS = [(3, 100, 1_500), (4, 150, 1_000), (8, 400, 250), (20, 1_000, 60)]  # Models, votes and worlds.
RANDOM_REPEATS = 8


@cache
def arena() -> Array:
    file = settings.data_folder() / "votes/arena_counts_20240814.json.gz"
    battles, _ = read_files([VoteFile(name=file.name, content=file.read_bytes())])
    return np.array([(each.rating - CENTRE) / SCALE for each in leaderboard(battles, RankRequest()).models])


def voted(lead: Array, random: np.random.Generator) -> Array:
    seen = lead + random.logistic(size=np.shape(lead))
    return np.where(abs(seen) < TIE, 0.5, seen > 0)


def true_ratings(strengths: Array, variation: float) -> Array:
    """What endless votes on endless questions would give."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    lead = strengths[:, None, None] - strengths[None, :, None] + 2**0.5 * variation * nodes
    return bradley_terry((expit(lead - TIE) + expit(lead + TIE)) @ weights / weights.sum() / 2)


def coverage(random: np.random.Generator) -> None:
    for models, questions, each, variation in DESIGNS:
        covered = []
        for world in range(INTERVALS // models * (2 if models == 2 else 1)):
            strengths, question = random.choice(arena(), models, replace=False), np.repeat(np.arange(questions), each)
            own = strengths + random.normal(0, variation, (questions, models))
            a = random.integers(models, size=len(question))
            b = (a + random.integers(1, models, len(question))) % models
            points, truth = voted(own[question, a] - own[question, b], random), true_ratings(strengths, variation)
            shared = [question, np.full(len(question), -1)] if each > 1 else [np.full(len(question), -1)]
            found = [rate(Games(a, b, points, ids), 1_000, world) for ids in shared]
            covered.append([np.mean((one.lower <= truth) & (truth <= one.upper)) for one in found])
        mean, margin = np.mean(covered, 0), 1.96 * np.std(covered, 0)[0] / len(covered) ** 0.5
        single = f"; resampling single votes, {mean[1]:.1%}" if each > 1 else ""
        print(f"{models} models, {questions} questions of {each}: {mean[0]:.1%} ± {margin:.1%}{single}", flush=True)


def misplaced(wins: Array, strengths: Array) -> Array:
    """The share of pairs in the wrong order. A pair rated level counts half."""
    ratings, (a, b) = bradley_terry(wins, 0.05), np.triu_indices(len(strengths), 1)
    agreement = np.sign((ratings[..., a] - ratings[..., b]).round(6)) * np.sign(strengths[a] - strengths[b])
    return (1 - agreement).mean(-1) / 2


def session(strengths: Array, stops: Array, random: np.random.Generator, *, suggested: bool) -> Array:
    """The error after each of those counts of votes."""
    models, (a, b) = len(strengths), np.triu_indices(len(strengths), 1)
    wins, kept = np.zeros((models, models)), []
    for count in np.diff(stops, prepend=0):
        for _ in range(count if suggested else 1):
            if suggested:
                pairs = (worth(wins)[a, b] * (1 + 1e-9 * random.random(len(a)))).argmax(0, keepdims=True)
            else:
                pairs = random.integers(len(a), size=count)
            points = voted(strengths[a[pairs]] - strengths[b[pairs]], random)
            np.add.at(wins, (np.r_[a[pairs], b[pairs]], np.r_[b[pairs], a[pairs]]), np.r_[points, 1 - points])
        kept.append(wins.copy())
    return misplaced(np.array(kept), strengths)


def pairs(random: np.random.Generator) -> None:
    for models, votes, count in SESSIONS:
        stops, longer = np.array([votes // 4, votes // 2, votes]), (votes * np.geomspace(0.1, 3, 10)).astype(int)
        worlds = [random.choice(arena(), models, replace=False) for _ in range(count)]
        ours = np.array([session(each, stops, random, suggested=True) for each in worlds])
        plain = np.array(
            [[session(each, longer, random, suggested=False) for _ in range(RANDOM_REPEATS)] for each in worlds]
        ).mean(1)
        savings = []
        for chosen in [np.arange(count), *random.integers(count, size=(400, count))]:
            needed = np.polyfit(np.log(plain[chosen].mean(0)), np.log(longer), 2)
            savings.append(1 - stops / np.exp(np.polyval(needed, np.log(ours[chosen].mean(0)))))
        low, high = np.percentile(savings[1:], [2.5, 97.5], axis=0)
        each = zip(stops, savings[0], low, high, strict=True)
        print(
            f"{models} models: "
            + "; ".join("at {} votes, {:.0%} fewer ({:.0%} to {:.0%})".format(*one) for one in each),
            flush=True,
        )


def main() -> None:
    with threadpool_limits(1):
        for part in (coverage, pairs):
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(np.random.default_rng(SEED))


if __name__ == "__main__":
    main()
