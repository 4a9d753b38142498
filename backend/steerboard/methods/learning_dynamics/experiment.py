"""Two pipelines on the same pairs, with the probes scored after every epoch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import fmean

from steerboard.methods.contract import Outcome, Run
from steerboard.methods.learning_dynamics import influence, outcome, squeezing
from steerboard.methods.learning_dynamics.data import ARGMAX, CHOSEN, FEWEST_PROMPTS, Data, Settings
from steerboard.methods.preferences import sample
from steerboard.training.policy import Policy
from steerboard.training.sequences import Group, Scored
from steerboard.training.trainer import Stage, Trainer

IMITATED = {outcome.USUAL: (0,), outcome.EXTEND: (0, 1)}  # The answers that SFT trains on.


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    run.plan(2 + len(IMITATED) * (settings.sft_epochs + settings.dpo_epochs + 1))
    trainer = Trainer(run.model(settings.model).source, settings, run)
    chat = trainer.policy.chat
    preferences = data.preferences.where(partial(chat.fits, most_tokens=settings.most_tokens))
    preferences.require(FEWEST_PROMPTS)
    pairs = sample(preferences.pairs, settings.pairs, run.seed)
    groups = [chat.pair(pair, settings.most_tokens) for pair in pairs]
    probes = [
        {name: chat.with_answer(group[0], text) for name, text in answers.items()}
        for group, answers in zip(groups, data.answers(pairs, settings.probes, run.seed), strict=False)
    ]

    start = run.step("Before training", lambda: snapshot(trainer.at(None), probes))
    study = Study(trainer, groups, probes, start, settings, run)
    arms = {name: study.train(name) for name in IMITATED}
    return outcome.summarise(preferences, pairs, arms, run.step("One step's influence", study.trace), trainer.problems)


def snapshot(policy: Policy, probes: Sequence[dict[str, Scored]]) -> outcome.Snapshot:
    """Each probe's log-probability, and Σₘ maxᵥ log pₘ(v) along the chosen answer."""
    seen = []
    for probe in probes:
        scores = {}
        for name, (log_probs, tokens) in zip(probe, policy.distributions(tuple(probe.values())), strict=True):
            scores[name] = float(log_probs.gather(1, tokens[:, None]).sum())
            if name == CHOSEN:
                scores[ARGMAX] = float(log_probs.amax(1).sum())
        seen.append(scores)
    return seen


@dataclass
class Study:
    trainer: Trainer
    groups: Sequence[Group]
    probes: Sequence[dict[str, Scored]]
    start: outcome.Snapshot
    settings: Settings
    run: Run

    def train(self, name: str) -> outcome.Arm:
        trainer, count, sft_name = self.trainer, len(self.groups), outcome.sft_of(name)
        sft_epochs, dpo_epochs = self.settings.sft_epochs, self.settings.dpo_epochs
        updates_per_epoch = math.ceil(count / self.settings.batch)

        def evaluate(first_epoch: int, updates: int) -> outcome.Snapshot:
            return self._report(name, first_epoch + updates // updates_per_epoch, snapshot(trainer.policy, self.probes))

        def finish() -> list[list[list[float]]]:
            self.run.save(outcome.ADAPTERS[name], trainer.at(name).adapter())
            return squeezing.shares(trainer, self.groups[: len(self.probes)], sft_name, name)

        self._report(name, -sft_epochs, self.start)
        imitate, prefer = trainer.sft(self.groups, [IMITATED[name]] * count), trainer.dpo(self.groups, sft_name)
        report = partial(self.run.report, outcome.LOSS, name)
        sft = Stage(sft_name, count, imitate, sft_epochs, sft_epochs, evaluate=partial(evaluate, -sft_epochs))
        dpo = Stage(name, count, prefer, dpo_epochs, dpo_epochs, sft_name, report, partial(evaluate, 0))
        *_, after_sft = self.start, *trainer.train(sft)
        return outcome.Arm(self.start, [after_sft, *trainer.train(dpo)], self.run.step(f"{name}, squeezing", finish))

    def trace(self) -> dict[str, tuple[influence.Matrix, influence.Matrix]]:
        """Predict and measure one step's influence, from the weights at which DPO begins."""
        policy, groups = self.trainer.at(outcome.sft_of(outcome.USUAL)), self.groups[: self.settings.traced]
        traced = influence.trace(policy, groups, self.settings.beta, self.settings.probe_rate, self.run.advance)
        for name, matrices in traced.items():
            for predicted, measured in zip(*map(chain.from_iterable, matrices), strict=True):
                self.run.report(outcome.PREDICTED, f"A step of {name}", 1_000 * predicted, 1_000 * measured)
        return traced

    def _report(self, arm: str, epoch: int, seen: outcome.Snapshot) -> outcome.Snapshot:
        for name, values in outcome.changes(self.start, seen).items():
            self.run.report(outcome.PROBES[arm], name, epoch, fmean(values))
        return seen
