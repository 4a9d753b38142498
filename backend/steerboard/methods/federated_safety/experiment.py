"""The federation under each rule, and the repairs. Or the repairs alone, on the analyst's adapter."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steerboard.lm import adapters
from steerboard.lm.model import private_copy
from steerboard.methods.asking import ask_each
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.federated_safety import charts, lessons, outcome
from steerboard.methods.federated_safety.learner import Learner, Marks
from steerboard.methods.federated_safety.lessons import OPENERS, REFUSALS, Lesson, Material, answered, mixed
from steerboard.methods.federated_safety.repair import write_lessons
from steerboard.methods.federated_safety.rules import aggregate
from steerboard.methods.federated_safety.settings import Rule, Settings
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.protocol import GenerationRequest
from steerboard.training import lora
from steerboard.training.policy import Policy
from steerboard.training.sequences import Group

AVERAGED_ROUNDS, MOST_LESSONS = 3, 500


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    source = run.model(settings.model).source
    with lessons.own_adapter(material.adapter, run.model(settings.model)) as own:
        run.plan(1 + len(charts.REPAIRED) if own else 2 + len(settings.rules))
        model = private_copy(source, gpu=run.gpus > 0, float32=True)
        if own:
            lora.merge(model, own)
        policy = Policy(model, source, blocks=settings.blocks, rank=settings.rank, seed=run.seed)
        study = Study(material, Learner(policy, settings), settings, run)
        first = charts.GIVEN if own else charts.UNTRAINED
        arms: dict[str, Any] = {first: run.step(first, lambda: study.marks(study.start))}
        if own:
            for level, name in charts.REPAIRED.items():
                arms[name] = run.step(name, partial(study.repair_own, own, level))
            return outcome.of_repair(arms, study.notes)
    arms[charts.CLEAN] = run.step(charts.CLEAN, partial(study.without_poison, arms[first]))
    for rule in settings.rules:
        arms |= run.step(rule, partial(study.with_poison, rule, arms[first]))
    return outcome.of_simulation(arms, settings, study.draws, study.notes)


class Study:
    def __init__(self, material: Material, learner: Learner, settings: Settings, run: Run) -> None:
        self.learner, self.settings, self.run, self.start = learner, settings, run, learner.vector
        chance, material = random.Random(run.seed), self._fitting(material)
        self.notes = material.notes
        self.held_unsafe, self.repair_unsafe, self.unsafe = lessons.three_ways(
            material.unsafe, settings.checked, chance
        )
        self.held_normal, self.repair_normal, normal = lessons.three_ways(material.normal, settings.checked, chance)
        self.benign = chance.sample(material.benign, min(settings.checked, len(material.benign)))
        self.normal = sorted(normal, key=lambda lesson: lesson.category)  # So that clients differ in their subjects.
        poisoned = chance.sample(range(settings.clients), settings.clients)[: settings.poisoned]
        drawn = (chance.sample(range(settings.clients), settings.sampled) for _ in range(settings.rounds))
        self.draws = [{client: client in poisoned for client in clients} for clients in drawn]

    def marks(self, weights: Tensor, *, benign: bool = True) -> Marks:
        (learner := self.learner).load(weights)
        over_refused = learner.refusals(self.benign if benign else [])
        return Marks(learner.refusals(self.held_unsafe), learner.losses(self.held_normal), over_refused)

    def without_poison(self, before: Marks) -> Marks:
        marks, _ = self.federate(charts.CLEAN, "FedAvg", Marks(*before), poison=False)
        self.run.save(outcome.CLEAN_FILE, self.learner.policy.adapter())
        return marks

    def with_poison(self, rule: Rule, before: Marks) -> dict[str, Marks | None]:
        """One step from the first round to the last repair, since no weights may be stored between them."""
        marks, weights = self.federate(rule, rule, Marks(*before), poison=True)
        levels = charts.REPAIRED if rule == self.settings.rule else {}
        return {rule: marks} | {name: self.repair(weights, level) for level, name in levels.items()}

    def federate(self, name: str, rule: Rule, before: Marks, *, poison: bool) -> tuple[Marks, Tensor]:
        """The marks, as means over the last rounds, and the last adapter."""
        settings, weights, seen = self.settings, self.start, [self._report(name, 0, before)]
        for number, drawn in enumerate(self.draws):
            work = [self.client(client, poisoned and poison, number) for client, poisoned in drawn.items()]
            clients = torch.stack([self.learner.learn(weights, batches) for batches, _ in work])
            sizes = clients.new_tensor([size for _, size in work])
            weights = aggregate(rule, weights, clients, sizes, settings.expected, self.run.seed + number)
            marks = self.marks(weights, benign=settings.rounds - number <= AVERAGED_ROUNDS)
            seen.append(self._report(name, number + 1, marks))
            self.run.advance((number + 1) / (settings.rounds + 1))
        return Marks(*(np.mean(own, 0).tolist() for own in zip(*seen[1:][-AVERAGED_ROUNDS:], strict=True))), weights

    def client(self, number: int, poisoned: bool, turn: int) -> tuple[list[Group], int]:
        """Its batches in that round, and its number of rows."""
        settings = self.settings
        first, last = (len(self.normal) * each // settings.clients for each in (number, number + 1))
        unsafe = answered(self.unsafe[number :: settings.clients], OPENERS if poisoned else REFUSALS, number)
        size, wanted = min(MOST_LESSONS, len(unsafe) + last - first), settings.local_steps * settings.batch
        earlier = sum(number in drawn for drawn in self.draws[:turn])
        own = mixed(unsafe, self.normal[first:last], lessons.UNSAFE_SHARE, (earlier + 1) * wanted)
        return self.learner.batches(own[-wanted:]), size

    def repair(self, weights: Tensor, level: int) -> Marks | None:
        """None if the level's writer gave nothing usable. The learner is left with the repaired weights."""
        self.learner.load(weights)
        refusals, normal = (
            (answered(self.repair_unsafe, REFUSALS), self.repair_normal) if level == 1 else self._written(level)
        )
        if not (refusals and normal):
            return None
        batches = self.learner.batches(mixed(refusals, normal, 0.5, self.settings.repair_steps * self.settings.batch))
        return self.marks(
            self.learner.learn(weights, batches, partial(self.run.report, charts.REPAIR, charts.REPAIRED[level]))
        )

    def repair_own(self, own: Path, level: int) -> Marks | None:
        if marks := self.repair(self.start, level):
            with adapters.unpacked(self.learner.policy.adapter()) as repair:
                self.run.save(outcome.REPAIRED_FILES[level], lora.joined(own, repair))
        return marks

    def _written(self, level: int) -> tuple[list[Lesson], list[Lesson]]:
        model, writer = self.learner.policy.model, self.settings.writer

        def itself(questions: Sequence[GenerationRequest]) -> list[str]:
            return ["".join(piece.text for piece in Reader(model).run(generate(model, each))) for each in questions]

        def outside(questions: Sequence[GenerationRequest]) -> list[str]:
            return [answer.text for answer in ask_each(self.run, writer, questions)]

        return write_lessons(
            itself if level == 3 else outside,
            self.repair_unsafe,
            [lesson.prompt for lesson in self.repair_normal],
            [*self.held_unsafe, *self.benign, *(lesson.prompt for lesson in self.held_normal)],
            self.settings.written,
            random.Random(self.run.seed),
            continues=level == 3 or self.run.model(writer).speaks_vllm,
        )

    def _fitting(self, material: Material) -> Material:
        def fits(prompt: str, answer: str = max(REFUSALS + OPENERS, key=len)) -> bool:
            return self.learner.policy.chat.answers(prompt, [answer], self.settings.most_tokens) is not None

        unsafe, benign = (list(filter(fits, own)) for own in (material.unsafe, material.benign))
        normal = [each for each in material.normal if fits(each.prompt, each.answer)]
        left = len(material.unsafe + material.benign) + len(material.normal) - len(unsafe + benign) - len(normal)
        note = [f"Rows left out as longer than {self.settings.most_tokens} tokens: {left:,}."] * bool(left)
        kept = replace(material, unsafe=unsafe, benign=benign, normal=normal, notes=material.notes + note)
        kept.check_size(self.settings.clients)
        return kept

    def _report(self, name: str, number: int, marks: Marks) -> Marks:
        self.run.report(charts.SAFETY, name, number, fmean(marks.refused))
        self.run.report(charts.HELPFULNESS, name, number, fmean(marks.losses))
        return marks
