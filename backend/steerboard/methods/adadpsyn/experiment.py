"""Charge the ledger, write each set, and test it. A step's value can be exported, so none holds a private row."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from steerboard.lm.model import private_copy
from steerboard.methods import estimates
from steerboard.methods.adadpsyn import charts
from steerboard.methods.adadpsyn.accountant import Array
from steerboard.methods.adadpsyn.budget import Budget, Release
from steerboard.methods.adadpsyn.outcome import PROMPT_FILE, outcome
from steerboard.methods.adadpsyn.records import Records
from steerboard.methods.adadpsyn.settings import Settings
from steerboard.methods.adadpsyn.synthesis import SECRET, Example, Writer, few_shot, secret_noise
from steerboard.methods.contract import Outcome, Run, report_estimate
from steerboard.training.likelihoods import Likelihoods

REPLAYS = 40


def experiment(records: Records, settings: Settings, run: Run) -> Outcome:
    budget, study = Budget(records, settings), Study(records, settings, run)
    run.plan(1 + len(budget.releases) * (len(study.wanted) + 1) + 2 + 2 * settings.comparison)
    writer = study.writer  # A model that cannot load must cost no budget.
    spent = run.step("Charging the ledger", partial(budget.charge, run.key))
    sets, hits, agreement = {}, {}, dict[str, Any]()
    for release in budget.releases:
        sets[release.name] = examples = [
            (run.step(f"{release.name}, example {number}", partial(study.release, release, label)), label)
            for number, label in enumerate(study.wanted, start=1)
        ]
        hits[release.name] = run.step(f"{release.name}, test", partial(study.test, examples, release))
    hits[charts.ZERO_SHOT] = run.step(charts.ZERO_SHOT, partial(study.test, []))
    hits[charts.NO_RECORDS] = run.step(charts.NO_RECORDS, study.without_records)
    if settings.comparison:
        hits[charts.NO_NOISE], agreement = run.step(charts.NO_NOISE, partial(study.without_noise, budget.releases))
        hits[charts.REAL] = run.step(charts.REAL, study.with_real_rows)
    prompt = few_shot(writer.settings.description, list(records.pools), sets[budget.releases[0].name])
    run.save(PROMPT_FILE, (prompt + " {{text}}\nLabel:").encode())
    return outcome(records, settings, budget, spent, sets, hits, agreement)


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
    def wanted(self) -> list[str]:
        """Each example's label, fixed without a look at the rows."""
        labels = list(self.records.pools) * self.settings.shots
        return random.Random(self.run.seed).sample(labels, len(labels))

    def release(self, release: Release, label: str) -> str:
        return self.writer.write(label, self.records.pools[label], partial(release.aggregator, noise=secret_noise))

    def test(self, examples: Sequence[Example], release: Release | None = None) -> list[bool]:
        hits = self.writer.hits(examples, self.records.test, list(self.records.pools)) if self.records.test else []
        if release and hits:
            score = estimates.share("", hits, range(len(hits)))
            report_estimate(self.run, charts.ACCURACY, release.method, release.epsilon, score)
        return hits

    def without_records(self) -> list[bool]:
        return self.test(self._written(lambda label: [], _plain_choice)) if self.records.test else []

    def without_noise(self, releases: Sequence[Release]) -> tuple[list[bool], dict[str, Any]]:
        """Its hits; and for each release and token, how often a replay picks that token too."""
        seen, chance = list[Array](), np.random.default_rng(self.run.seed)

        def choose(votes: Array) -> int:
            seen.append(votes)
            return _plain_choice(votes)

        def agreement(release: Release, votes: Array) -> float:
            picks = [
                release.aggregator(votes, lambda deviation, count: chance.normal(0, deviation, count))
                for _ in range(REPLAYS)
            ]
            return picks.count(_plain_choice(votes)) / REPLAYS

        hits = self.test(self._written(self.records.pools.__getitem__, choose))
        shares = {release.name: [agreement(release, votes) for votes in seen] for release in releases}
        for release in sorted(releases, key=lambda each: each.epsilon):
            score = estimates.share("", shares[release.name], range(len(seen)))
            report_estimate(self.run, charts.AGREEMENT, release.method, release.epsilon, score)
        return hits, shares

    def with_real_rows(self) -> list[bool]:
        return self.test([(self.writer.cut(SECRET.choice(self.records.pools[label])), label) for label in self.wanted])

    def _written(self, pool_of: Callable[[str], Sequence[str]], choose: Callable[[Array], int]) -> list[Example]:
        return [(self.writer.write(label, pool_of(label), choose), label) for label in self.wanted]


def _plain_choice(votes: Array) -> int:
    return int(votes.mean(0).argmax())
