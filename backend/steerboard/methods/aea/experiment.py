"""Every way meets the same batches in the same order, and starts from the same classifier."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.lm import hardware
from steerboard.methods import classifying
from steerboard.methods.aea import charts
from steerboard.methods.aea.adapter import Adapter
from steerboard.methods.aea.corruptions import corrupted
from steerboard.methods.aea.losses import energy
from steerboard.methods.aea.material import Material
from steerboard.methods.aea.outcome import ADAPTED, SAMPLES, SOURCE, Answers, Control, Findings, commonest, outcome
from steerboard.methods.aea.settings import Settings
from steerboard.methods.contract import Outcome, Run
from steerboard.training.classifiers.networks import Classifier

CHANGES: dict[str, dict[str, float] | None] = {
    charts.OWN: {},
    charts.UNADAPTED: None,
    charts.STATISTICS: {"rate": 0},
    charts.TENT: {"alignment": 0, "cosine": 0},
    charts.NO_ALIGNMENT: {"alignment": 0},
    charts.NO_COSINE: {"cosine": 0},
}
SHOWN = 6


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    hardware.use_threads(environment.threads())
    study = Study(material, settings, run)
    run.plan(2 + len(CHANGES))
    run.step("Preparing the classifier", study.prepare)
    clean = run.step("A clean stream, as a control", study.control)
    control = Control(*clean) if clean else None
    ways = {way: Answers(**run.step(way, partial(study.follow, way, control))) for way in CHANGES}
    found = Findings(study.rows, study.labels, ways, control, trained_here=not study.given)
    return outcome(material, settings, study.start.blueprint, found)


class Study:
    def __init__(self, material: Material, settings: Settings, run: Run) -> None:
        self.material, self.settings, self.run = material, settings, run
        known = material.clean or material.stream
        self.start, self.given = material.origin.open(known, known.training, run.seed)
        if not (self.given or material.clean):
            raise InputError("The model lacks the stream's classes. Give clean images too, to train it on.")
        self.start.blueprint.check(material.stream)
        self.rows = material.streamed(settings, run.seed, trained_here=not self.given)
        knows = self.start.blueprint.knows(material.stream)
        self.labels: list[int] = self.start.blueprint.targets(material.stream)[self.rows].tolist() if knows else []

    def prepare(self) -> None:
        if not self.given and (clean := self.material.clean):
            rows, network = self.start.rows(clean, clean.training), self.start.placed(self.run.gpus)
            trained = classifying.train(network, "The classifier", rows, self.settings.training_epochs, self.run)
            self.run.save(SOURCE, trained.dump())
        self.run.save(SAMPLES, npz_of(images=self.batches[0][:SHOWN].numpy()))

    def control(self) -> Control | None:
        """The source's energy, and what adapting costs where nothing has shifted."""
        if not ((clean := self.material.clean) and (rows := self.material.held_out(trained_here=not self.given))):
            return None
        order = np.random.default_rng(self.run.seed).permutation(rows)[: self.settings.streamed]
        inputs, labels = self.source.rows(clean, order.tolist())
        before, adapter = self.source.logits(inputs), Adapter(self.source, self.settings)
        if not self.source.blueprint.knows(clean):
            return Control(energy(before).mean().item(), [], [])
        after = torch.cat([adapter.answer(batch) for batch in self._split(inputs)])
        return Control(energy(before).mean().item(), *((own.argmax(1) == labels).tolist() for own in (before, after)))

    def follow(self, way: str, control: Control | None) -> dict[str, Any]:
        if (changes := CHANGES[way]) is None:
            return self._answers(way, self.source.logits, control)._asdict()
        adapter = Adapter(self.source, self.settings.model_copy(update=changes))
        answers = self._answers(way, adapter.answer, control)
        if way == charts.OWN:
            self.run.save(ADAPTED, (settled := adapter.settled(self.batches)).dump())
            answers = answers._replace(exported=torch.cat([*map(settled.logits, self.batches)]).argmax(1).tolist())
        return answers._asdict()

    def _answers(self, way: str, answer: Callable[[Tensor], Tensor], control: Control | None) -> Answers:
        found = Answers([], [], [])
        for batch in self.batches:
            if not (logits := answer(batch)).isfinite().all():
                raise InputError(f"{way} diverged after {len(found.classes):,} images. Try a lower learning rate.")
            confidence, classes = logits.softmax(1).max(1)
            found.classes.extend(classes.tolist())
            found.confidences.extend(confidence.tolist())
            found.energies.extend(energy(logits).tolist())
            seen, level = len(found.classes), energy(logits).mean().item() - (control.energy if control else 0)
            self.run.report(charts.GAP if control else charts.ENERGY, way, seen, level)
            self.run.report(charts.COMMONEST, way, seen, commonest(found.classes))
            if self.labels:
                self.run.report(charts.ERROR, way, seen, np.not_equal(found.classes, self.labels[:seen]).mean())
            self.run.advance(seen / len(self.rows))
        return found

    @cached_property
    def source(self) -> Classifier:
        return (self.start if self.given else Classifier.load(self.run.load(SOURCE))).placed(self.run.gpus)

    @cached_property
    def batches(self) -> Sequence[Tensor]:
        images = self.start.blueprint.inputs(self.material.stream.table.part(self.rows))
        if self.material.is_corrupted:
            chance = np.random.default_rng(self.run.seed)
            for image in images:
                image[:] = corrupted(image, self.settings.corruption, self.settings.severity, chance)
        return self._split(torch.from_numpy(images))

    def _split(self, inputs: Tensor) -> Sequence[Tensor]:
        """Evenly, since a last batch of one or two would have useless statistics."""
        return inputs.tensor_split(math.ceil(len(inputs) / self.settings.batch))
