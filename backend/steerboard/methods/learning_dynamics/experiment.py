"""Two pipelines on the same pairs, with the probes scored after every epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from statistics import fmean

from steerboard.methods.contract import Outcome, Run
from steerboard.methods.learning_dynamics import charts, influence, squeezing
from steerboard.methods.learning_dynamics.outcome import ADAPTERS, Arm, Look, changes, outcome
from steerboard.methods.learning_dynamics.probes import ARGMAX, CHOSEN, FEWEST_PROMPTS, Material
from steerboard.methods.learning_dynamics.settings import Settings
from steerboard.methods.preferences import sample
from steerboard.training.policy import Policy
from steerboard.training.sequences import Group, Scored
from steerboard.training.trainer import Course, Trainer

IMITATED = {charts.USUAL: (0,), charts.EXTEND: (0, 1)}  # The answers that SFT trains on.


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    run.plan(2 + len(IMITATED) * (settings.sft_epochs + settings.dpo_epochs + 1))
    trainer = Trainer(run.model(settings.model).source, settings, run)
    chat = trainer.policy.chat
    found = material.found.where(partial(chat.fits, most_tokens=settings.most_tokens))
    found.require(FEWEST_PROMPTS)
    pairs = sample(found.pairs, settings.pairs, run.seed)
    groups = [chat.answers(pair.prompt, pair[1:3], settings.most_tokens) or () for pair in pairs]
    probes = [
        {name: chat.instead(group[0], text) for name, text in answers.items()}
        for group, answers in zip(groups, material.answers(pairs, settings.probes, run.seed), strict=False)
    ]

    start = run.step("Before training", lambda: look(trainer.at(None), probes))
    study = Study(trainer, groups, probes, start, settings, run)
    arms = {name: study.train(name) for name in IMITATED}
    return outcome(found, pairs, arms, run.step("One step's influence", study.trace))


def look(policy: Policy, probes: Sequence[dict[str, Scored]]) -> Look:
    """Each probe's log-probability, and Σₘ maxᵥ log pₘ(v) along the chosen answer."""
    seen = []
    for probe in probes:
        own = {}
        for name, (log_probs, tokens) in zip(probe, policy.distributions(tuple(probe.values())), strict=True):
            own[name] = float(log_probs.gather(1, tokens[:, None]).sum())
            if name == CHOSEN:
                own[ARGMAX] = float(log_probs.amax(1).sum())
        seen.append(own)
    return seen


@dataclass
class Study:
    trainer: Trainer
    groups: Sequence[Group]
    probes: Sequence[dict[str, Scored]]
    start: Look
    settings: Settings
    run: Run

    def train(self, name: str) -> Arm:
        trainer, count, first = self.trainer, len(self.groups), _sft_of(name)
        sft_epochs, dpo_epochs = self.settings.sft_epochs, self.settings.dpo_epochs
        updates = len(range(0, count, self.settings.batch))

        def watch(begun: int, done: int) -> Look:
            return self._report(name, begun + done // updates, look(trainer.policy, self.probes))

        def finish() -> list[list[list[float]]]:
            self.run.save(ADAPTERS[name], trainer.at(name).adapter())
            return squeezing.shares(trainer, self.groups[: len(self.probes)], first, name)

        self._report(name, -sft_epochs, self.start)
        imitate = Course(first, count, trainer.sft(self.groups, [IMITATED[name]] * count), sft_epochs, sft_epochs)
        sft = trainer.train(imitate, lambda update, loss: None, partial(watch, -sft_epochs))
        prefer = Course(name, count, trainer.dpo(self.groups, first), dpo_epochs, dpo_epochs, after=first)
        dpo = trainer.train(prefer, partial(self.run.report, charts.LOSS, name), partial(watch, 0))
        after_sft = sft.seen[-1][1] if sft.seen else self.start
        looks = [after_sft, *(seen for _, seen in dpo.seen)]
        problems = list(filter(None, (sft.problem, dpo.problem)))
        return Arm(self.start, looks, self.run.step(f"{name}, squeezing", finish), problems)

    def trace(self) -> dict[str, tuple[influence.Matrix, influence.Matrix]]:
        """From where DPO begins."""
        policy, groups = self.trainer.at(_sft_of(charts.USUAL)), self.groups[: self.settings.traced]
        traced = influence.trace(policy, groups, self.settings.beta, self.settings.probe_rate, self.run.advance)
        for name, matrices in traced.items():
            for predicted, measured in zip(*map(chain.from_iterable, matrices), strict=True):
                self.run.report(charts.PREDICTED, f"A step of {name}", 1_000 * predicted, 1_000 * measured)
        return traced

    def _report(self, arm: str, epoch: int, seen: Look) -> Look:
        for name, values in changes(self.start, seen).items():
            self.run.report(charts.PROBES[arm], name, epoch, fmean(values))
        return seen


def _sft_of(arm: str) -> str:
    return arm.partition(",")[0]
