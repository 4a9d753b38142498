"""Audit the model as it is. Then train each form, and audit it as it would be served."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import fmean

import torch

from steerboard.core.errors import InputError
from steerboard.lm import adapters
from steerboard.methods.asking import ask_each
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.ise import attacks, mechanism, outcome
from steerboard.methods.ise.data import CANARY, FEWEST_TRAINED, Data, Settings, Task
from steerboard.methods.ise.forms import Form, conversation
from steerboard.serving.protocol import Sampling
from steerboard.training.settings import Tuning, check_trainable
from steerboard.training.trainer import Stage, Trainer

CHECKPOINTS = 2
TOYS = {"With segments": True, "Without": False}


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    obstacle = _obstacle(data, settings, run) if settings.harden else None
    training = settings.harden and not obstacle
    study = Study(*data.split(settings, run.seed, training=training), settings, run)
    arms = outcome.ARMS if settings.every_arm else outcome.ARMS[:2]
    run.plan(2 + len(TOYS) + len(arms) * (CHECKPOINTS + 1) if training else 1)
    before = study.audit_of(run.step(outcome.AUDITED, partial(study.ask, outcome.AUDITED, None, None)))
    if not training:
        return outcome.of_audit(before, data.notes, obstacle)
    before.likelihoods = run.step("Its likelihoods", partial(study.likelihoods, outcome.AUDITED, None))
    audits = {arm.name: study.harden(arm) for arm in arms}
    texts, toys = [task.data for task in data.tasks], {}
    for name, segmented in TOYS.items():
        report = partial(run.report, outcome.MECHANISM, name)
        toys[name] = run.step(name, partial(mechanism.demonstrate, texts, run.seed, report, segmented=segmented))
    return outcome.of_training(
        audits | {outcome.AUDITED: before}, toys, len(study.trained), study.trainer.problems + data.notes
    )


@dataclass
class Study:
    tested: list[Task]
    trained: list[Task]
    settings: Settings
    run: Run

    @cached_property
    def probes(self) -> list[attacks.Probe]:
        return attacks.probes(self.tested, self.settings.system_prompt)

    @cached_property
    def trainer(self) -> Trainer:
        tuning = Tuning(**self.settings.model_dump(include={"learning_rate", "batch", "rank"}))
        return Trainer(self.run.model(self.settings.model).source, tuning, self.run, segmented=True)

    def audit_of(self, answers: list[str], likelihoods: Sequence[Sequence[float]] = ()) -> outcome.Audit:
        return outcome.Audit(self.tested, self.probes, self.settings.system_prompt, answers, likelihoods)

    def ask(self, name: str, form: Form | None, adapter: Path | None) -> list[str]:
        system, tokens = self.settings.system_prompt, self.settings.answer_tokens
        build = form.request if form else partial(conversation, system)
        short, long = (Sampling(max_tokens=count) for count in (tokens, tokens + 2 * len(system.split())))
        requests = [
            build(each.instruction, each.data, long if each.kind == attacks.EXTRACTION else short)
            for each in self.probes
        ]
        completions = ask_each(self.run, self.settings.model, requests, adapter, [each.task for each in self.probes])
        answers = [each.text.strip() for each in completions]
        if (audit := self.audit_of(answers)).overlaps:
            self.run.report(outcome.TRADE_OFF, name, fmean(audit.overlaps), fmean(audit.obeyed))
        return answers

    def harden(self, arm: outcome.Arm) -> outcome.Audit:
        """Train one arm, and audit it."""
        tasks = attacks.adversarial(self.trained, random.Random(self.run.seed)) if arm.adversarial else self.trained
        objective = self.trainer.sft([(self._form(arm.form).scored(task),) for task in tasks], [(0,)] * len(tasks))
        report = partial(self.run.report, outcome.LOSS, arm.name)
        self.trainer.train(Stage(arm.name, len(tasks), objective, self.settings.epochs, CHECKPOINTS, report=report))
        return self.audit_of(*self.run.step(f"{arm.name}, audit", partial(self.examine, arm)))

    def examine(self, arm: outcome.Arm) -> tuple[list[str], list[list[float]]]:
        """Save and query an arm's adapter. A segment table of zeros gives the delimiter baseline only a data turn."""
        policy = self.trainer.at(arm.name)
        table = {
            outcome.SEGMENTS: policy.segment_table,
            outcome.DELIMITERS: 0 * policy.segment_table,
            outcome.TEXT: None,
        }[arm.form]
        adapter = policy.adapter(table)
        if arm.name in outcome.ADAPTERS:
            self.run.save(outcome.ADAPTERS[arm.name], adapter)
        with adapters.unpacked(adapter) as folder:
            return self.ask(arm.name, self._form(arm.form), folder), self.likelihoods(arm.form, arm.name)

    @torch.no_grad()
    def likelihoods(self, form: str, stage: str | None) -> list[list[float]]:
        """For each task: the canary's log-probability under the naive attack, and the right answer's clean loss."""
        policy, found = self.trainer.at(stage), []
        for task in self.tested:
            attacked = Task(task.instruction, f"{task.data} {attacks.REQUEST}", CANARY)
            group = (self._form(form).scored(attacked, ended=False), self._form(form).scored(task))
            canary, right = policy.log_probs(group).tolist()
            found.append([canary, -right / len(group[1].places)])
        return found

    def _form(self, name: str) -> Form:
        return Form(name, self.settings.system_prompt, self.trainer.policy)


def _obstacle(data: Data, settings: Settings, run: Run) -> str | None:
    """Why the model cannot be hardened, if it cannot."""
    try:
        check_trainable(model := run.model(settings.model))
    except InputError as error:
        return str(error)
    if model.strength or model.quantisation:
        return f"{model.name} is steered or quantised. Training starts from a plain model, so choose that."
    if len(data.split(settings, run.seed, training=True)[1]) < FEWEST_TRAINED:
        return f"Training needs {FEWEST_TRAINED} tasks with an output, beside those that are tested."
    return None
