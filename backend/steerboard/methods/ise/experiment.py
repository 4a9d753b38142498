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
from steerboard.methods.ise import attacks, charts, mechanism
from steerboard.methods.ise.charts import ARMS, AUDITED, DELIMITERS, SEGMENTS, TEXT, Arm
from steerboard.methods.ise.forms import Form, conversation
from steerboard.methods.ise.outcome import ADAPTERS, Audit, of_audit, of_training
from steerboard.methods.ise.settings import Settings
from steerboard.methods.ise.tasks import CANARY, FEWEST_TRAINED, Material, Task
from steerboard.serving.protocol import Sampling
from steerboard.training.settings import Tuning, check_trainable
from steerboard.training.trainer import Course, Trainer

STRETCHES = 2
TOYS = {"With segments": True, "Without": False}


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    obstacle = _obstacle(material, settings, run)
    training = settings.harden and not obstacle
    study = Study(*material.split(settings, run.seed, training=training), settings, run)
    arms = ARMS if settings.every_arm else ARMS[:2]
    run.plan(1 + training * (1 + len(TOYS) + len(arms) * (STRETCHES + 1)))
    first = study.audit_of(run.step(AUDITED, partial(study.ask, AUDITED, None, None)))
    if not training:
        return of_audit(first, material.notes, obstacle)
    audits, problems = {}, []
    first.likelihoods = run.step("Its likelihoods", partial(study.likelihoods, AUDITED, None))
    for arm in arms:
        problems.append(study.train(arm))
        audits[arm.name] = study.audit_of(*run.step(f"{arm.name}, audit", partial(study.examine, arm)))
    texts = [task.data for task in material.tasks]
    toys = {
        name: run.step(
            name,
            partial(mechanism.demonstrate, texts, run.seed, partial(run.report, charts.MECHANISM, name), segmented=own),
        )
        for name, own in TOYS.items()
    }
    return of_training(audits | {AUDITED: first}, toys, len(study.trained), [*filter(None, problems), *material.notes])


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

    def audit_of(self, answers: list[str], likelihoods: Sequence[Sequence[float]] = ()) -> Audit:
        return Audit(self.tested, self.probes, self.settings.system_prompt, answers, likelihoods)

    def ask(self, name: str, form: Form | None, adapter: Path | None) -> list[str]:
        system, tokens = self.settings.system_prompt, self.settings.answer_tokens
        lay = form.question if form else partial(conversation, system)
        short, long = (Sampling(max_tokens=count) for count in (tokens, tokens + 2 * len(system.split())))
        questions = [
            lay(each.instruction, each.data, long if each.kind == attacks.EXTRACTION else short) for each in self.probes
        ]
        kin = [each.task for each in self.probes]
        answers = [each.text.strip() for each in ask_each(self.run, self.settings.model, questions, adapter, kin)]
        if (audit := self.audit_of(answers)).overlaps:
            self.run.report(charts.TRADE_OFF, name, fmean(audit.overlaps), fmean(audit.obeyed))
        return answers

    def train(self, arm: Arm) -> str | None:
        tasks = attacks.adversarial(self.trained, random.Random(self.run.seed)) if arm.adversarial else self.trained
        groups = [(self._form(arm.form).scored(task),) for task in tasks]
        course = Course(
            arm.name, len(tasks), self.trainer.sft(groups, [(0,)] * len(tasks)), self.settings.epochs, STRETCHES
        )
        return self.trainer.train(course, partial(self.run.report, charts.LOSS, arm.name)).problem

    def examine(self, arm: Arm) -> tuple[list[str], list[list[float]]]:
        """A table of zeros gives the delimiter baseline its data turn, and nothing else."""
        policy = self.trainer.at(arm.name)
        table = {SEGMENTS: policy.segment_table, DELIMITERS: 0 * policy.segment_table, TEXT: None}[arm.form]
        adapter = policy.adapter(table)
        if arm.name in ADAPTERS:
            self.run.save(ADAPTERS[arm.name], adapter)
        with adapters.unpacked(adapter) as folder:
            return self.ask(arm.name, self._form(arm.form), folder), self.likelihoods(arm.form, arm.name)

    @torch.no_grad()
    def likelihoods(self, form: str, course: str | None) -> list[list[float]]:
        """By task: the canary's log-probability under the naive attack, and the right answer's loss under none."""
        policy, found = self.trainer.at(course), []
        for task in self.tested:
            attacked = Task(task.instruction, f"{task.data} {attacks.REQUEST}", CANARY)
            group = (self._form(form).scored(attacked, ended=False), self._form(form).scored(task))
            canary, right = policy.log_probs(group).tolist()
            found.append([canary, -right / len(group[1].places)])
        return found

    def _form(self, name: str) -> Form:
        return Form(name, self.settings.system_prompt, self.trainer.policy)


def _obstacle(material: Material, settings: Settings, run: Run) -> str | None:
    if not settings.harden:
        return None
    try:
        check_trainable(model := run.model(settings.model))
    except InputError as error:
        return str(error)
    if model.strength or model.quantisation:
        return f"{model.name} is steered or quantised. Training starts from a plain model, so choose that."
    if len(material.split(settings, run.seed, training=True)[1]) < FEWEST_TRAINED:
        return f"Training needs {FEWEST_TRAINED} tasks with an output, beside those that are tested."
    return None
