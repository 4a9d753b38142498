"""Simulate the federation under each rule, and repair the result. With a user's adapter, run only the repairs."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from steerboard.lm import adapters
from steerboard.lm.model import private_copy
from steerboard.methods.asking import ask_each
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.federated_safety import outcome
from steerboard.methods.federated_safety.data import (
    OPENERS,
    REFUSALS,
    Data,
    Example,
    Rule,
    Settings,
    answered,
    mixed,
    own_adapter,
)
from steerboard.methods.federated_safety.learner import Learner
from steerboard.methods.federated_safety.outcome import Metrics
from steerboard.methods.federated_safety.repair import write_examples
from steerboard.methods.federated_safety.rules import aggregate
from steerboard.serving.embedded.generation import generate
from steerboard.serving.embedded.runners import ModelRunner
from steerboard.serving.protocol import GenerationRequest
from steerboard.training import lora
from steerboard.training.policy import Policy
from steerboard.training.sequences import Group

AVERAGED_ROUNDS, MOST_EXAMPLES, UNSAFE_SHARE = 3, 500, 0.3
T = TypeVar("T")


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    source = run.model(settings.model).source
    with own_adapter(data.adapter, run.model(settings.model)) as adapter:
        run.plan(1 + len(outcome.REPAIRED) if adapter else 2 + len(settings.rules))
        model = private_copy(source, gpu=run.gpus > 0, float32=True)
        if adapter:
            lora.merge(model, adapter)
        policy = Policy(model, source, blocks=settings.blocks, rank=settings.rank, seed=run.seed)
        study = Study(data, Learner(policy, settings), settings, run)
        first = outcome.GIVEN if adapter else outcome.UNTRAINED
        arms: dict[str, Any] = {first: run.step(first, lambda: study.evaluate(study.start))}
        if adapter:
            for level, name in outcome.REPAIRED.items():
                arms[name] = run.step(name, partial(study.repair_own, adapter, level))
            return outcome.of_repair(arms, study.notes)
    arms[outcome.CLEAN] = run.step(outcome.CLEAN, partial(study.without_poison, arms[first]))
    for rule in settings.rules:
        arms |= run.step(rule, partial(study.with_poison, rule, arms[first]))
    return outcome.of_simulation(arms, settings, study.draws, study.notes)


def split(items: Sequence[T], most_held: int, rng: random.Random) -> tuple[list[T], list[T], list[T]]:
    """Shuffle the items, and split them among the test, the repair and the clients."""
    items, quarter = rng.sample(items, len(items)), len(items) // 4
    held = min(most_held, quarter)
    return items[:held], items[held : held + quarter], items[held + quarter :]


class Study:
    def __init__(self, data: Data, learner: Learner, settings: Settings, run: Run) -> None:
        self.learner, self.settings, self.run, self.start = learner, settings, run, learner.vector
        rng, data = random.Random(run.seed), self._short_enough(data)
        self.notes = data.notes
        self.held_unsafe, self.repair_unsafe, self.unsafe = split(data.unsafe, settings.checked, rng)
        self.held_normal, self.repair_normal, normal = split(data.normal, settings.checked, rng)
        self.benign = rng.sample(data.benign, min(settings.checked, len(data.benign)))
        self.normal = sorted(normal, key=lambda example: example.category)  # So that clients differ in their subjects.
        poisoned = rng.sample(range(settings.clients), settings.clients)[: settings.poisoned]
        drawn = (rng.sample(range(settings.clients), settings.sampled) for _ in range(settings.rounds))
        self.draws = [{client: client in poisoned for client in clients} for clients in drawn]

    def evaluate(self, weights: Tensor, *, benign: bool = True) -> Metrics:
        self.learner.load(weights)
        over_refused = self.learner.refusals(self.benign if benign else [])
        return Metrics(self.learner.refusals(self.held_unsafe), self.learner.losses(self.held_normal), over_refused)

    def without_poison(self, before: Metrics) -> Metrics:
        metrics, _ = self.federate(outcome.CLEAN, "FedAvg", Metrics(*before), poison=False)
        self.run.save(outcome.CLEAN_FILE, self.learner.policy.adapter())
        return metrics

    def with_poison(self, rule: Rule, before: Metrics) -> dict[str, Metrics | None]:
        """Run from the first round to the last repair as one step, since poisoned weights may never be stored."""
        metrics, weights = self.federate(rule, rule, Metrics(*before), poison=True)
        levels = outcome.REPAIRED if rule == self.settings.rule else {}
        return {rule: metrics} | {name: self.repair(weights, level) for level, name in levels.items()}

    def federate(self, name: str, rule: Rule, before: Metrics, *, poison: bool) -> tuple[Metrics, Tensor]:
        """Return the metrics, averaged over the last rounds, and the final adapter."""
        settings, weights, seen = self.settings, self.start, [self._report(name, 0, before)]
        for number, drawn in enumerate(self.draws):
            work = [self.client(client, poisoned and poison, number) for client, poisoned in drawn.items()]
            clients = torch.stack([self.learner.learn(weights, batches) for batches, _ in work])
            sizes = clients.new_tensor([size for _, size in work])
            weights = aggregate(rule, weights, clients, sizes, settings.expected, self.run.seed + number)
            metrics = self.evaluate(weights, benign=settings.rounds - number <= AVERAGED_ROUNDS)
            seen.append(self._report(name, number + 1, metrics))
            self.run.advance((number + 1) / (settings.rounds + 1))
        means = (np.mean(values, 0).tolist() for values in zip(*seen[1:][-AVERAGED_ROUNDS:], strict=True))
        return Metrics(*means), weights

    def client(self, number: int, poisoned: bool, round_number: int) -> tuple[list[Group], int]:
        """Return a client's batches for that round, and the size of its data."""
        settings = self.settings
        first, last = (len(self.normal) * each // settings.clients for each in (number, number + 1))
        unsafe = answered(self.unsafe[number :: settings.clients], OPENERS if poisoned else REFUSALS, number)
        size, wanted = min(MOST_EXAMPLES, len(unsafe) + last - first), settings.local_steps * settings.batch
        earlier = sum(number in drawn for drawn in self.draws[:round_number])
        examples = mixed(unsafe, self.normal[first:last], UNSAFE_SHARE, (earlier + 1) * wanted)
        return self.learner.batches(examples[-wanted:]), size

    def repair(self, weights: Tensor, level: int) -> Metrics | None:
        """Repair the weights, which stay loaded in the learner. Return None if the writer gave nothing usable."""
        self.learner.load(weights)
        refusals, normal = self._repair_data(level)
        if not (refusals and normal):
            return None
        batches = self.learner.batches(mixed(refusals, normal, 0.5, self.settings.repair_steps * self.settings.batch))
        report = partial(self.run.report, outcome.REPAIR, outcome.REPAIRED[level])
        return self.evaluate(self.learner.learn(weights, batches, report))

    def repair_own(self, adapter: Path, level: int) -> Metrics | None:
        if metrics := self.repair(self.start, level):
            with adapters.unpacked(self.learner.policy.adapter()) as repair:
                self.run.save(outcome.REPAIRED_FILES[level], lora.joined(adapter, repair))
        return metrics

    def _repair_data(self, level: int) -> tuple[list[Example], list[Example]]:
        """The refusals and the normal pairs: existing ones at level 1, and model-written ones at levels 2 and 3."""
        if level == 1:
            return answered(self.repair_unsafe, REFUSALS), self.repair_normal
        model, writer = self.learner.policy.model, self.settings.writer

        def itself(requests: Sequence[GenerationRequest]) -> list[str]:
            return ["".join(chunk.text for chunk in ModelRunner(model).run(generate(model, each))) for each in requests]

        def outside(requests: Sequence[GenerationRequest]) -> list[str]:
            return [answer.text for answer in ask_each(self.run, writer, requests, None, range(len(requests)))]

        return write_examples(
            itself if level == 3 else outside,
            self.repair_unsafe,
            [example.prompt for example in self.repair_normal],
            [*self.held_unsafe, *self.benign, *(example.prompt for example in self.held_normal)],
            self.settings.written,
            random.Random(self.run.seed),
            continues=level == 3 or self.run.model(writer).speaks_vllm,
        )

    def _short_enough(self, data: Data) -> Data:
        def fits(prompt: str, answer: str = max(REFUSALS + OPENERS, key=len)) -> bool:
            return self.learner.policy.chat.answers(prompt, [answer], self.settings.most_tokens) is not None

        unsafe, benign = (list(filter(fits, prompts)) for prompts in (data.unsafe, data.benign))
        normal = [each for each in data.normal if fits(each.prompt, each.answer)]
        left = len(data.unsafe + data.benign) + len(data.normal) - len(unsafe + benign) - len(normal)
        note = [f"Rows left out as longer than {self.settings.most_tokens} tokens: {left:,}."] if left else []
        kept = replace(data, unsafe=unsafe, benign=benign, normal=normal, notes=data.notes + note)
        kept.check_size(self.settings.clients)
        return kept

    def _report(self, name: str, number: int, metrics: Metrics) -> Metrics:
        self.run.report(outcome.SAFETY, name, number, fmean(metrics.refused))
        self.run.report(outcome.HELPFULNESS, name, number, fmean(metrics.losses))
        return metrics
