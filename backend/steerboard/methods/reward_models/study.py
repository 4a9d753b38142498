"""The simulated what-ifs: a model writes answers, and an annotator labels them by a gold scorer, with errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from math import comb
from typing import Any, NamedTuple

import numpy as np

from steerboard.measures.reporting import stated
from steerboard.methods.asking import ask_all
from steerboard.methods.contract import Outcome, Run, Score, Sheet, report_estimate, tracked
from steerboard.methods.estimates import against, brief, difference, mean
from steerboard.methods.preferences import LENGTH, embedded, shuffled
from steerboard.methods.reward_models.accuracy import folds
from steerboard.methods.reward_models.data import HEADS, Settings
from steerboard.methods.reward_models.outcome import BEST_OF, BUDGET, NOISE, PAIRING
from steerboard.serving.protocol import Sampling
from steerboard.training.heads import Array, HeadName
from steerboard.votes.preferences import Pair, turns_in

BETAS, BUDGETS, PICKS = (10, 3, 1, 0.5), (1 / 8, 1 / 4, 1 / 2, 1), (1, 2, 3, 5, 10, 30, 50, 100, 300, 500)
FEWEST_PROMPTS, LONGEST_PROMPT, PROMPTS_A_STEP = 12, 1_000, 24
ORACLE, RANDOM = "Gold scorer (the ceiling)", "A random pick"
SAME, CROSS = "Same prompt", "Different prompts"


class Condition(NamedTuple):
    head: HeadName
    pairing: str
    beta: float
    labels: int


def prompts_among(pairs: Sequence[Pair], settings: Settings, seed: int) -> list[str]:
    """A sample of the users' first turns, which is empty if they are too few."""
    openings = {pair.opening: next(text for role, text in turns_in(pair.prompt) if role == "user") for pair in pairs}
    prompts = shuffled([text for text in openings.values() if len(text) <= LONGEST_PROMPT], seed)
    return prompts[: settings.study_prompts] if min(len(prompts), settings.study_prompts) >= FEWEST_PROMPTS else []


def steps(prompts: Sequence[str]) -> int:
    return len(range(0, len(prompts), PROMPTS_A_STEP)) + 6


def simulate(prompts: Sequence[str], settings: Settings, run: Run, outcome: Outcome) -> None:
    def write(first: int) -> list[str]:
        repeated = [prompt for prompt in prompts[first : first + PROMPTS_A_STEP] for _ in range(settings.candidates)]
        seeds = np.random.default_rng([run.seed, first]).integers(2**31, size=len(repeated)).tolist()
        samplings = [Sampling(max_tokens=settings.answer_tokens, temperature=1, top_p=0.95, seed=n) for n in seeds]
        return [answer.text for answer in ask_all(run, settings.model, list(zip(repeated, samplings, strict=True)))]

    def judge() -> list[float]:
        from steerboard.training.embeddings import cross_scores

        return cross_scores(settings.gold, [(prompt, each) for prompt, *rest in groups for each in rest], run.advance)

    texts, count = [], settings.candidates
    for first in range(0, len(prompts), PROMPTS_A_STEP):
        texts += run.step(f"Writing answers from {first}", partial(write, first))
    groups = [[prompt, *texts[n * count : (n + 1) * count]] for n, prompt in enumerate(prompts)]
    gold = np.reshape(run.step("The gold scorer", judge), (len(prompts), -1))
    embeddings = embedded(run, "Reading those answers", settings.encoder, groups)
    study = Study(embeddings, gold / (gold.std() or 1), settings, run)

    lengths = np.array([list(map(len, answers)) for _, *answers in groups])
    rows = run.step("Best of N", partial(study.best_of_n, lengths))
    rows += run.step("Label noise", study.noise)
    crossed, note = run.step("Pairing", study.pairing)
    rows += crossed + run.step("Label budget", study.budget)
    outcome.sheets["what_ifs"] = Sheet.of("Simulated what-ifs", list({str(row): row for row in rows}.values()))
    outcome.notes += [
        f"The charts marked as simulated do not use your votes. {settings.model} wrote {count} answers to "
        f"each of {len(prompts)} prompts, and {settings.gold} stands for the truth, which is not what people prefer.",
        note,
    ]


@dataclass
class Study:
    embeddings: Array  # The axes are prompt, answer and coordinate.
    gold: Array  # By prompt and answer, in standard deviations.
    settings: Settings
    run: Run
    _cache: dict[Condition, tuple[Array, float]] = field(default_factory=dict)

    @property
    def usual(self) -> Condition:
        """The condition that the settings describe. Each what-if varies a part of it."""
        return Condition(self.settings.head, SAME, self.settings.annotator, self.settings.study_pairs)

    def best_of_n(self, lengths: Array) -> list[dict[str, Any]]:
        conditions, most = [self.usual._replace(head=head) for head in HEADS], self.settings.candidates
        pickers = {HEADS[each.head]: self.learn(each)[0] for each in conditions}
        for name, rewards in (pickers | {LENGTH: lengths, ORACLE: self.gold}).items():
            for n in (*(n for n in PICKS if n < most), most):
                report_estimate(self.run, BEST_OF, name, n, mean(name, self.gains(rewards, n)))
        for n in (1, most):
            self.run.report(BEST_OF, RANDOM, n, 0)
        return list(map(self._row, conditions))

    def noise(self) -> list[dict[str, Any]]:
        conditions = [self.usual._replace(head=head, beta=beta) for head in HEADS for beta in BETAS]
        for each in tracked(self.run, conditions):
            wrong = round(100 * self.learn(each)[1], 1)
            report_estimate(self.run, NOISE, HEADS[each.head], wrong, self.gain(each))
        return list(map(self._row, conditions))

    def pairing(self) -> tuple[list[dict[str, Any]], str]:
        conditions = [self.usual._replace(pairing=pairing, beta=beta) for pairing in (SAME, CROSS) for beta in BETAS]
        for each in conditions:
            report_estimate(self.run, PAIRING, each.pairing, each.beta, self.gain(each))
        same, cross = (self.usual._replace(pairing=pairing) for pairing in (SAME, CROSS))
        lead = difference(self.gains(self.learn(cross)[0]), self.gains(self.learn(same)[0]))
        note = (
            f"In the simulation, labels on different prompts gained {stated(self.gain(cross), '.2f')}: {against(lead)} "
            f"labels on the same prompt, at {self.gain(same).value:.2f}."
        )
        return list(map(self._row, conditions)), note

    def budget(self) -> list[dict[str, Any]]:
        labels = [round(share * self.usual.labels) for share in BUDGETS]
        conditions = [self.usual._replace(pairing=pairing, labels=n) for pairing in (SAME, CROSS) for n in labels]
        for each in conditions:
            report_estimate(self.run, BUDGET, each.pairing, each.labels, self.gain(each))
        return list(map(self._row, conditions))

    def learn(self, condition: Condition) -> tuple[Array, float]:
        """Every answer's reward from a head that never saw its prompt, and the share of labels that were wrong."""
        if condition not in self._cache:
            rewards, wrong = np.zeros(self.gold.shape), []
            for fold, (train, held) in enumerate(folds(range(len(self.gold)), self.settings.folds, self.run.seed)):
                rng = np.random.default_rng([self.run.seed, fold])  # So all heads get the same pairs.
                owners, answers = draw_pairs(train, self.gold.shape[1], condition.labels, condition.pairing, rng)
                gaps = self.gold[owners, answers] @ [1, -1]
                wins, pairs = first_wins(gaps, condition.beta, rng), self.embeddings[owners, answers]
                ordered = np.where(wins[:, None, None], pairs, pairs[:, ::-1])
                head = self.settings.fit(condition.head, ordered, owners[:, 0].tolist(), self.run.seed)
                rewards[held] = head.rewards(self.embeddings[held])
                wrong.append(np.mean(np.where(wins, gaps < 0, gaps > 0)))
            self._cache[condition] = rewards, float(np.mean(wrong))
        return self._cache[condition]

    def gains(self, rewards: Array, n: int | None = None) -> Array:
        picks = [best_of(row, gold, n or len(gold)) for row, gold in zip(rewards, self.gold, strict=True)]
        return (picks - self.gold.mean(1)).round(12)

    def gain(self, condition: Condition) -> Score:
        return mean("", self.gains(self.learn(condition)[0]))

    def _row(self, condition: Condition) -> dict[str, Any]:
        rewards, wrong = self.learn(condition)
        return {
            "Head": HEADS[condition.head],
            "Pairs from": condition.pairing,
            "Annotator's β": float(condition.beta),
            "Labels": condition.labels,
            "Wrong labels": f"{wrong:.0%}",
            f"Gain at best of {self.settings.candidates}": brief(self.gain(condition), ".2f"),
            "Spearman within a prompt": brief(mean("", map(spearman, rewards, self.gold)), ".2f"),
        }


def draw_pairs(
    prompts: Array, candidates: int, count: int, pairing: str, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw pairs at random. Return the index of the prompt, and that of the answer, on each side of each."""

    def two(among: int, *, distinct: bool) -> Array:
        first = rng.integers(among, size=count)
        return np.c_[first, (first + rng.integers(1, among, size=count) * distinct) % among]

    owners = prompts[two(len(prompts), distinct=pairing == CROSS)]
    return owners, two(candidates, distinct=True)


def first_wins(gaps: Array, beta: float, rng: np.random.Generator) -> Array:
    """Whether the first answer wins, with probability σ(β·(g₁ − g₂)/s). `gaps` are already divided by s."""
    return rng.logistic(size=len(gaps)) < beta * gaps


def best_of(rewards: Array, gold: Array, n: int) -> float:
    """The expected gold reward of the top-ranked among n of one prompt's K answers: Σᵢ g₍ᵢ₎·C(i−1, n−1)/C(K, n)."""
    _, tie, sizes = np.unique(rewards, return_inverse=True, return_counts=True)
    ranked = np.repeat(np.bincount(tie, gold) / sizes, sizes)
    return float(ranked @ [comb(below, n - 1) / comb(len(gold), n) for below in range(len(gold))])


def spearman(rewards: Array, gold: Array) -> float:
    """Spearman's rank correlation, or 0 if either side is constant."""
    from scipy.stats import spearmanr

    return float(spearmanr(rewards, gold).statistic) if np.ptp(rewards) and np.ptp(gold) else 0
