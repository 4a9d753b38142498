"""Train in five ways from the same weights and batches. Validation rows choose an epoch, and test rows judge it."""

import copy
import math
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import AveragedModel

from steerboard.core import settings as environment
from steerboard.core.errors import InputError
from steerboard.lm import hardware
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.sr_wdro import charts
from steerboard.methods.sr_wdro.learner import Learner, Recipe
from steerboard.methods.sr_wdro.material import Material
from steerboard.methods.sr_wdro.outcome import FILES, Marks, outcome
from steerboard.methods.sr_wdro.perturbation import Ball
from steerboard.methods.sr_wdro.settings import Settings
from steerboard.training.classifiers.networks import Classifier

RECIPES = {
    charts.OWN: Recipe(soft=True, reweights=True),
    charts.PGD: Recipe(),
    charts.WASSERSTEIN: Recipe(soft=True),
    charts.REWEIGHTED: Recipe(reweights=True),
    charts.ORDINARY: Recipe(perturbs=False),  # Last, so that the chart which lacks it keeps the others' colours.
}
TEST_STEPS, AVERAGED_FROM = 20, 0.4
Rows = tuple[Tensor, Tensor]


def experiment(material: Material, settings: Settings, run: Run) -> Outcome:
    hardware.use_threads(environment.threads())
    run.plan(len(RECIPES))
    study, marks = Study(material, settings, run), dict[str, Marks]()
    for name in RECIPES:
        marks |= {way: Marks(**own) for way, own in run.step(name, partial(study.train, name)).items()}
    return outcome(material, settings, study.start.blueprint, marks, len(study.training[1]))


class Study:
    def __init__(self, material: Material, settings: Settings, run: Run) -> None:
        self.settings, self.run, parts = settings, run, material.parts(settings, run.seed)
        self.start, given = material.origin.open(material.examples, parts[0], run.seed)
        self.training, self.validation, self.test = (self.start.rows(material.examples, own) for own in parts)
        blueprint = self.start.blueprint
        self.ball = Ball(settings.epsilon, torch.from_numpy(blueprint.movable), blueprint.limits)
        self.rate = settings.rate or (0.001 if given or blueprint.config else 0.03)

    def train(self, name: str) -> dict[str, dict[str, Any]]:
        """PGD's run also gives the mean of its later weights."""
        classifier, epochs = copy.deepcopy(self.start).placed(self.run.gpus), self.settings.training_epochs
        torch.manual_seed(self.run.seed)
        learner = Learner(classifier, RECIPES[name], self.ball, self.settings, self.rate, self.run.seed)
        averaged, best = AveragedModel(classifier, use_buffers=True), (-math.inf, 0, classifier)
        for epoch in range(1, epochs + 1):
            if not learner.epoch(*self.training):
                raise InputError(f"{name} training diverged in epoch {epoch}. Try a lower learning rate.")
            if (merit := self._watch(name, epoch, classifier)) >= best[0]:
                best = merit, epoch, copy.deepcopy(classifier)
            if epoch > AVERAGED_FROM * epochs:
                averaged.update_parameters(classifier)
            self.run.advance(epoch / (epochs + 1))
        found = {name: self._marks(name, best[2], classifier, best[1], learner)}
        if name == charts.PGD:
            mean = cast(Classifier, averaged.module)
            found[charts.AVERAGED] = self._marks(charts.AVERAGED, mean, mean, epochs, learner)
        return found

    def _watch(self, name: str, epoch: int, classifier: Classifier) -> float:
        """Returns the epoch's merit. Ordinary training goes by accuracy with no attack, as its user would."""
        (inputs, targets), steps = self.training, self.settings.attack_steps
        trained, _ = self._judged(
            classifier, (inputs[: self.settings.watched], targets[: self.settings.watched]), steps
        )
        (robust, losses), (clean, _) = (self._judged(classifier, self.validation, own) for own in (steps, 0))
        self.run.report(charts.ROBUST, name, epoch, robust.mean().item())
        self.run.report(charts.CLEAN, name, epoch, clean.mean().item())
        self.run.report(charts.GAP, name, epoch, (trained.mean() - robust.mean()).item())
        if name == charts.ORDINARY:
            return clean.mean().item()
        self.run.report(charts.LOSS, name, epoch, losses.mean().item())
        return robust.mean().item()

    def _marks(self, name: str, best: Classifier, last: Classifier, epoch: int, learner: Learner) -> dict[str, Any]:
        if name in FILES:
            self.run.save(FILES[name], best.dump())
        clean, fgsm, robust = (self._judged(best, self.test, steps)[0].tolist() for steps in (0, None, TEST_STEPS))
        final = (
            robust if epoch == self.settings.training_epochs else self._judged(last, self.test, TEST_STEPS)[0].tolist()
        )
        return Marks(clean, fgsm, robust, final, epoch, learner.pull, learner.heaviest)._asdict()

    def _judged(self, classifier: Classifier, rows: Rows, steps: int | None) -> Rows:
        """Whether each row is right both before and after that many steps of PGD, or after FGSM; and its loss."""
        chance, changed = torch.Generator().manual_seed(self.run.seed), []
        for inputs, targets in zip(*(own.split(classifier.batch) for own in rows), strict=True):
            losses = partial(_losses, classifier.eval(), targets)
            if steps is None:
                changed.append(self.ball.one_step(losses, inputs))
            else:
                changed.append(self.ball.climb(losses, inputs, steps, chance) if steps else inputs)
        before = classifier.logits(rows[0])
        after = before if steps == 0 else classifier.logits(torch.cat(changed))
        right = (before.argmax(1) == rows[1]) & (after.argmax(1) == rows[1])
        return right.double(), cross_entropy(after, rows[1], reduction="none")


def _losses(classifier: Classifier, targets: Tensor, inputs: Tensor) -> Tensor:
    """In double precision, or a very sure classifier's gradient would round to 0 and pass for robustness."""
    return cross_entropy(classifier(inputs).double(), targets, reduction="none")
