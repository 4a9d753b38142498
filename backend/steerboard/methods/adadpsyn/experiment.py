"""Charge the ledger, write each set, and test it. A step's value can be exported, so none holds a private row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from steerboard.lm.model import private_copy
from steerboard.methods.adadpsyn import outcome
from steerboard.methods.adadpsyn.accountant import Array
from steerboard.methods.adadpsyn.budget import Budget, Release
from steerboard.methods.adadpsyn.data import Records, Settings
from steerboard.methods.adadpsyn.synthesis import SECRET, Example, Writer, few_shot, secret_noise
from steerboard.methods.contract import Outcome, Run, report_estimate
from steerboard.methods.estimates import share
from steerboard.methods.preferences import shuffled
from steerboard.training.likelihoods import Likelihoods

REPLAYS = 40


def experiment(records: Records, settings: Settings, run: Run) -> Outcome:
    budget, study = Budget(records, settings), Study(records, settings, run)
    run.plan(1 + len(budget.releases) * (len(study.labels) + 1) + (4 if settings.comparison else 2))
    writer = study.writer  # A model that cannot load must cost no budget.
    spent = run.step("Charging the ledger", partial(budget.charge, run.key))
    sets, hits, agreement = {}, {}, dict[str, Any]()
    for release in budget.releases:
        sets[release.name] = examples = [
            (run.step(f"{release.name}, example {number}", partial(study.release, release, label)), label)
            for number, label in enumerate(study.labels, start=1)
        ]
        hits[release.name] = run.step(f"{release.name}, test", partial(study.test, examples, release))
    hits[outcome.ZERO_SHOT] = run.step(outcome.ZERO_SHOT, partial(study.test, []))
    hits[outcome.NO_RECORDS] = run.step(outcome.NO_RECORDS, study.without_records)
    if settings.comparison:
        hits[outcome.NO_NOISE], agreement = run.step(outcome.NO_NOISE, partial(study.without_noise, budget.releases))
        hits[outcome.REAL] = run.step(outcome.REAL, study.with_real_rows)
    prompt = few_shot(writer.settings.description, list(records.pools), sets[budget.releases[0].name])
    run.save(outcome.PROMPT_FILE, (prompt + " {{text}}\nLabel:").encode())
    return outcome.summarise(records, settings, budget, spent, sets, hits, agreement)


@dataclass
class Study:
    records: Records
    settings: Settings
    run: Run

    @cached_property
    def writer(self) -> Writer:
        source = self.run.model(self.settings.model).source
        return Writer(Likelihoods(private_copy(source, gpu=self.run.gpus > 0, float32=True), source), self.settings)

    @cached_property
    def labels(self) -> list[str]:
        """The label of each example to write, chosen without looking at the rows."""
        return shuffled(list(self.records.pools) * self.settings.shots, self.run.seed)

    def release(self, release: Release, label: str) -> str:
        return self.writer.write(label, self.records.pools[label], partial(release.aggregator, noise=secret_noise))

    def test(self, examples: Sequence[Example], release: Release | None = None) -> list[bool]:
        hits = self.writer.hits(examples, self.records.test, list(self.records.pools)) if self.records.test else []
        if release and hits:
            report_estimate(self.run, outcome.ACCURACY, release.method, release.epsilon, share("", hits))
        return hits

    def without_records(self) -> list[bool]:
        return self.test(self._written(lambda label: [], _plain_choice)) if self.records.test else []

    def without_noise(self, releases: Sequence[Release]) -> tuple[list[bool], dict[str, Any]]:
        """Return the noiseless set's hits, and for each release and token, how often a noisy replay agrees."""
        seen, rng = list[Array](), np.random.default_rng(self.run.seed)

        def choose(votes: Array) -> int:
            seen.append(votes)
            return _plain_choice(votes)

        def noise(deviation: float, count: int) -> Array:
            return rng.normal(0, deviation, count)

        def agreement(release: Release, votes: Array) -> float:
            picks = [release.aggregator(votes, noise) for _ in range(REPLAYS)]
            return picks.count(_plain_choice(votes)) / REPLAYS

        hits = self.test(self._written(self.records.pools.__getitem__, choose))
        shares = {release.name: [agreement(release, votes) for votes in seen] for release in releases}
        for release in sorted(releases, key=lambda each: each.epsilon):
            score = share("", shares[release.name])
            report_estimate(self.run, outcome.AGREEMENT, release.method, release.epsilon, score)
        return hits, shares

    def with_real_rows(self) -> list[bool]:
        return self.test([(self.writer.cut(SECRET.choice(self.records.pools[label])), label) for label in self.labels])

    def _written(self, pool_of: Callable[[str], Sequence[str]], choose: Callable[[Array], int]) -> list[Example]:
        return [(self.writer.write(label, pool_of(label), choose), label) for label in self.labels]


def _plain_choice(votes: Array) -> int:
    return int(votes.mean(0).argmax())
