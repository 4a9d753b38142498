"""Aligns the encoder beside a frozen one, then probes and draws its patches. Nothing trains on test images."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import Tensor

from steerboard.core.errors import InputError
from steerboard.files.writing import npz_of
from steerboard.lm import hardware
from steerboard.methods.contract import Outcome, Run, tracked
from steerboard.methods.maskembed import outcome, probe
from steerboard.methods.maskembed.alignment import Student, Teacher, calibration
from steerboard.methods.maskembed.backbone import Backbone
from steerboard.methods.maskembed.data import FEWEST_TESTED, Data, Settings
from steerboard.methods.maskembed.outcome import ENCODER, MAPS, Probed, summarise

FEATURES, CALIBRATED_ON, MOST_PROBED, MOST_CLASSES, SHOWN = "features.safetensors", 128, 1_000, 10, 4
PROBE_MAPS = {outcome.OWN: "probe_after", outcome.ORIGINAL: "probe_before"}


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    study = Study(data, settings, run)
    run.plan(4)
    baseline = run.step("Asking the teacher", study.ask_teacher)
    losses = {arm: run.step(arm, partial(study.align, arm)) for arm in (outcome.OWN, outcome.FROZEN)}
    probed = run.step("Probing and drawing the patches", study.inspect)
    sizes = len(study.training), study.backbone.grid, study.backbone.side
    return summarise(data, losses | {outcome.MEAN: baseline}, Probed(**probed) if probed else None, *sizes)


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.data, self.settings, self.run = data, settings, run
        self.training, self.test = data.parts(settings, run.seed)
        self.backbone = Backbone(settings.network, settings.side).to(hardware.pick_device() if run.gpus else "cpu")
        self.teacher = Teacher(self.backbone, self._image, settings.blocks, run.seed)
        parts = self.training, self.test
        self.masked = [[row for row in rows if row in data.masks][:MOST_PROBED] for rows in parts]
        self.classes = self._classes()
        self.inspected = [*self.test, *self.masked[0]] if self.classes else self.test

    def ask_teacher(self) -> list[float]:
        """Return the baseline's loss on each test image. It always predicts each position's mean target."""
        means, scale = self._calibration
        targets = (self.teacher.targets(row, 0) for row in tracked(self.run, self.test))
        losses = [(scale * (each - means)).square().mean().item() for each in targets]
        for epoch in (1, self.settings.epochs):
            self.run.report(outcome.LOSS, outcome.MEAN, epoch, float(np.mean(losses)))
        return losses

    def align(self, arm: str) -> list[float]:
        torch.manual_seed(self.run.seed)
        student, epochs = Student(self.teacher, *self._calibration, frozen=arm == outcome.FROZEN), self.settings.epochs
        trainable = [each for each in student.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(trainable, self.settings.rate, (0.9, 0.95), weight_decay=0.01, fused=True)
        steps = epochs * math.ceil(len(self.training) / self.settings.batch)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps, self.settings.rate / 10)
        for epoch in range(epochs):
            order = np.random.default_rng([self.run.seed, epoch]).permutation(self.training).tolist()
            for rows in self._batches(order):
                optimiser.zero_grad()
                student(*self.teacher.batch(rows, epoch % self.settings.mask_pairs)).mean().backward()
                if not torch.nn.utils.clip_grad_norm_(trainable, 1).isfinite():
                    raise InputError(f"Training diverged in epoch {epoch + 1}. Try a lower learning rate.")
                optimiser.step()
                schedule.step()
                self.run.advance(schedule.last_epoch / steps)
            with torch.no_grad():
                losses = torch.cat([student(*self.teacher.batch(rows, 0)) for rows in self._batches(self.test)])
            self.run.report(outcome.LOSS, arm, epoch + 1, losses.mean().item())
        if arm == outcome.OWN:
            self.run.save(FEATURES, safetensors.torch.save({arm: self._patches(student.features).half()}))
            self.run.save(ENCODER, self.backbone.dump(student.blocks, student.norm))
        return losses.tolist()

    def inspect(self) -> dict[str, Any] | None:
        finish = partial(self.backbone.finish, first=self.teacher.depth)
        features = {
            outcome.OWN: safetensors.torch.load(self.run.load(FEATURES))[outcome.OWN].float(),
            outcome.ORIGINAL: self._patches(finish),
            outcome.EARLIER: self._patches(partial(finish, last=-1)),
            outcome.POSITION: torch.zeros(len(self.inspected), self.backbone.grid**2, 1),
        }
        before, after = colours(*(features[arm][: len(self.test)] for arm in (outcome.ORIGINAL, outcome.OWN)))
        maps = {"before": before, "after": after}
        found = self._probe(features, maps) if self.classes else None
        maps = {name: values[:SHOWN].reshape(SHOWN, self.backbone.grid, -1, 3) for name, values in maps.items()}
        images = np.stack([self._image(row).permute(1, 2, 0) for row in self.test[:SHOWN]])
        self.run.save(MAPS, npz_of(images=images, **maps))
        return found and found._asdict()

    def _probe(self, features: dict[str, Tensor], maps: dict[str, NDArray[Any]]) -> Probed:
        taught, truth = (
            np.stack([probe.patch_labels(self._mask(row), self.classes, self.backbone.grid) for row in rows])
            for rows in self.masked
        )
        weights, found = probe.image_weights(len(truth)), Probed(self.classes, len(truth), {}, {})
        for arm, values in tracked(self.run, features.items()):
            parts = values[len(self.test) :], torch.from_numpy(taught), values[: len(truth)]
            seeds = range(first := self.run.seed * 100, first + self.settings.probe_seeds)
            for linear in (False,) if arm == outcome.POSITION else (False, True):
                probabilities = [probe.probed(*parts, seed, linear=linear) for seed in seeds]
                measured = np.mean([probe.precision_and_recall(each, truth, weights) for each in probabilities], 0)
                scores = found.linear if linear else found.transformer
                scores[arm] = measured[:, np.isfinite(measured).all(0)].tolist()
                if not linear and arm in PROBE_MAPS:
                    maps[PROBE_MAPS[arm]] = np.mean(probabilities, 0).max(2, keepdims=True).repeat(3, 2)
        maps["truth"] = truth.max(2, keepdims=True).repeat(3, 2).astype(np.float32)
        return found

    def _classes(self) -> list[int]:
        """The mask values to probe, commonest first. Each must be in at least two training masks and two test masks."""
        if len(self.masked[1]) < FEWEST_TESTED:
            return []
        taught, tested = (Counter(int(x) for row in rows for x in np.unique(self._mask(row))) for rows in self.masked)
        usable = [value for value, count in taught.most_common() if min(count, tested[value]) > 1]
        asked = list(dict.fromkeys(map(int, self.settings.classes.replace(",", " ").split())))
        if lacking := [value for value in asked if value not in usable]:
            raise InputError(f"The value {lacking[0]} is not in two training masks and two test masks.")
        return asked or [value for value in usable if value][:MOST_CLASSES]

    @cached_property
    def _calibration(self) -> tuple[Tensor, float]:
        return calibration(self.teacher.batch(self.training[:CALIBRATED_ON], 0)[2])

    @torch.no_grad()
    def _patches(self, finish: Callable[[Tensor], Tensor]) -> Tensor:
        states = (torch.stack([*map(self.teacher.trunk, rows)]) for rows in self._batches(self.inspected))
        return torch.cat([finish(batch)[:, -(self.backbone.grid**2) :].cpu() for batch in states])

    def _batches(self, rows: Sequence[int]) -> Iterator[Sequence[int]]:
        return (rows[start : start + self.settings.batch] for start in range(0, len(rows), self.settings.batch))

    def _image(self, row: int) -> Tensor:
        return torch.tensor(self.data.pictures.pixels(row, self.backbone.side)).permute(2, 0, 1) / 255

    def _mask(self, row: int) -> NDArray[np.int64]:
        return self.data.mask(row, self.backbone.side)


def colours(before: Tensor, after: Tensor) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Colour patches by three principal components. `after` is rotated to match `before`, so only real changes show."""
    first, second = (
        torch.linalg.svd(each.flatten(0, 1) - each.mean((0, 1)), False).U[:, :3] for each in (before, after)
    )
    left, _, right = torch.linalg.svd(second.T @ first)
    first, second = ((0.5 + each * len(each) ** 0.5 / 4).clamp(0, 1) for each in (first, second @ left @ right))
    return first.view(len(before), -1, 3).numpy(), second.view(len(after), -1, 3).numpy()
