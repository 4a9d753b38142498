"""Runs AEA and its baselines. Every arm starts from the same classifier, and sees the same batches in order."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.methods import classifying
from steerboard.methods.aea import outcome
from steerboard.methods.aea.adapter import Adapter, energy
from steerboard.methods.aea.corruptions import corrupted
from steerboard.methods.aea.data import Data, Settings
from steerboard.methods.aea.outcome import ADAPTED, SAMPLES, SOURCE, Answers, Control, Findings, commonest, summarise
from steerboard.methods.contract import Outcome, Run
from steerboard.training.classifiers.networks import Classifier

# The settings that each arm overrides. None means no adaptation at all.
CHANGES: dict[str, dict[str, float] | None] = {
    outcome.OWN: {},
    outcome.UNADAPTED: None,
    outcome.STATISTICS: {"rate": 0},
    outcome.TENT: {"alignment": 0, "cosine": 0},
    outcome.NO_ALIGNMENT: {"alignment": 0},
    outcome.NO_COSINE: {"cosine": 0},
}
SHOWN = 6


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    study = Study(data, settings, run)
    run.plan(2 + len(CHANGES))
    run.step("Preparing the classifier", study.prepare)
    clean = run.step("A clean stream, as a control", study.control)
    control = Control(*clean) if clean else None
    arms = {arm: Answers(**run.step(arm, partial(study.follow, arm, control))) for arm in CHANGES}
    found = Findings(study.rows, study.labels, arms, control, trained_here=not study.given)
    return summarise(data, settings, study.start.blueprint, found)


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.data, self.settings, self.run = data, settings, run
        known = data.clean or data.stream
        self.start, self.given = data.origin.open(known, known.training, run.seed)
        if not (self.given or data.clean):
            raise InputError("The model lacks the stream's classes. Give clean images too, to train it on.")
        self.start.blueprint.check(data.stream)
        self.rows = data.streamed(settings, run.seed, trained_here=not self.given)
        knows = self.start.blueprint.knows(data.stream)
        self.labels: list[int] = self.start.blueprint.targets(data.stream)[self.rows].tolist() if knows else []

    def prepare(self) -> None:
        if not self.given and (clean := self.data.clean):
            rows, epochs = self.start.rows(clean, clean.training), self.settings.training_epochs
            self.run.save(SOURCE, classifying.train(self.start, "The classifier", rows, epochs, self.run).dump())
        self.run.save(SAMPLES, npz_of(images=self.batches[0][:SHOWN].numpy()))

    def control(self) -> Control | None:
        """Measure the unadapted classifier's energy on clean images, and what adapting to those costs in accuracy."""
        if not ((clean := self.data.clean) and (rows := self.data.held_out(trained_here=not self.given))):
            return None
        order = np.random.default_rng(self.run.seed).permutation(rows)[: self.settings.streamed]
        inputs, labels = self.source.rows(clean, order.tolist())
        before, adapter = self.source.logits(inputs), Adapter(self.source, self.settings)
        if not self.source.blueprint.knows(clean):
            return Control(energy(before).mean().item(), [], [])
        after = torch.cat([adapter.answer(batch) for batch in self._split(inputs)])
        return Control(energy(before).mean().item(), *((each.argmax(1) == labels).tolist() for each in (before, after)))

    def follow(self, arm: str, control: Control | None) -> dict[str, Any]:
        if (changes := CHANGES[arm]) is None:
            return self._answers(arm, self.source.logits, control)._asdict()
        adapter = Adapter(self.source, self.settings.model_copy(update=changes))
        answers = self._answers(arm, adapter.answer, control)
        if arm == outcome.OWN:
            self.run.save(ADAPTED, (settled := adapter.settled(self.batches)).dump())
            answers = answers._replace(exported=torch.cat([*map(settled.logits, self.batches)]).argmax(1).tolist())
        return answers._asdict()

    def _answers(self, arm: str, answer: Callable[[Tensor], Tensor], control: Control | None) -> Answers:
        found = Answers([], [], [])
        for batch in self.batches:
            if not (logits := answer(batch)).isfinite().all():
                raise InputError(f"{arm} diverged after {len(found.classes):,} images. Try a lower learning rate.")
            confidence, classes = logits.softmax(1).max(1)
            found.classes.extend(classes.tolist())
            found.confidences.extend(confidence.tolist())
            found.energies.extend(energy(logits).tolist())
            seen, level = len(found.classes), energy(logits).mean().item() - (control.energy if control else 0)
            self.run.report(outcome.GAP if control else outcome.ENERGY, arm, seen, level)
            self.run.report(outcome.COMMONEST, arm, seen, commonest(found.classes))
            if self.labels:
                self.run.report(outcome.ERROR, arm, seen, np.not_equal(found.classes, self.labels[:seen]).mean())
            self.run.advance(seen / len(self.rows))
        return found

    @cached_property
    def source(self) -> Classifier:
        return (self.start if self.given else Classifier.load(self.run.load(SOURCE))).placed(self.run.gpus)

    @cached_property
    def batches(self) -> Sequence[Tensor]:
        images = self.start.blueprint.inputs(self.data.stream.table.part(self.rows))
        if self.data.is_corrupted:
            rng = np.random.default_rng(self.run.seed)
            for image in images:
                image[:] = corrupted(image, self.settings.corruption, self.settings.severity, rng)
        return self._split(torch.from_numpy(images))

    def _split(self, inputs: Tensor) -> Sequence[Tensor]:
        """Split into batches of nearly equal size, since a last batch of one or two images has useless statistics."""
        return inputs.tensor_split(math.ceil(len(inputs) / self.settings.batch))
