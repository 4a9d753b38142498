"""Trains five arms from the same weights and batches. Validation rows choose an epoch, and test rows score it."""

import copy
import math
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import AveragedModel

from steerboard.core.errors import InputError
from steerboard.methods.contract import Outcome, Run
from steerboard.methods.sr_wdro import outcome
from steerboard.methods.sr_wdro.data import Data, Settings
from steerboard.methods.sr_wdro.learner import Learner, Recipe
from steerboard.methods.sr_wdro.outcome import FILES, Metrics, summarise
from steerboard.methods.sr_wdro.perturbation import Ball
from steerboard.training.classifiers.networks import Classifier

RECIPES = {
    outcome.OWN: Recipe(soft=True, reweights=True),
    outcome.PGD: Recipe(),
    outcome.WASSERSTEIN: Recipe(soft=True),
    outcome.REWEIGHTED: Recipe(reweights=True),
    outcome.ORDINARY: Recipe(perturbs=False),  # Last, so that the loss chart, which omits it, keeps its colours.
}
TEST_STEPS, AVERAGED_FROM = 20, 0.4
Rows = tuple[Tensor, Tensor]


def experiment(data: Data, settings: Settings, run: Run) -> Outcome:
    run.plan(len(RECIPES))
    study, results = Study(data, settings, run), dict[str, Metrics]()
    for name in RECIPES:
        results |= {arm: Metrics(**fields) for arm, fields in run.step(name, partial(study.train, name)).items()}
    return summarise(data, settings, study.start.blueprint, results, len(study.training[1]))


class Study:
    def __init__(self, data: Data, settings: Settings, run: Run) -> None:
        self.settings, self.run, parts = settings, run, data.parts(settings, run.seed)
        self.start, given = data.origin.open(data.examples, parts[0], run.seed)
        self.training, self.validation, self.test = (self.start.rows(data.examples, rows) for rows in parts)
        blueprint = self.start.blueprint
        self.ball = Ball(settings.epsilon, torch.from_numpy(blueprint.movable), blueprint.limits)
        self.rate = settings.rate or (0.001 if given or blueprint.config else 0.03)

    def train(self, name: str) -> dict[str, dict[str, Any]]:
        """Train one arm, and test its best epoch. The PGD arm also tests the average of its later weights."""
        classifier, epochs = copy.deepcopy(self.start).placed(self.run.gpus), self.settings.training_epochs
        torch.manual_seed(self.run.seed)
        learner = Learner(classifier, RECIPES[name], self.ball, self.settings, self.rate, self.run.seed)
        averaged, best_score = AveragedModel(classifier, use_buffers=True), -math.inf
        for epoch in range(1, epochs + 1):
            if not learner.epoch(*self.training):
                raise InputError(f"{name} training diverged in epoch {epoch}. Try a lower learning rate.")
            if (score := self._validate(name, epoch, classifier)) >= best_score:
                best_score, best_epoch, best = score, epoch, copy.deepcopy(classifier)
            if epoch > AVERAGED_FROM * epochs:
                averaged.update_parameters(classifier)
            self.run.advance(epoch / (epochs + 1))
        found = {name: self._test(name, best, classifier, best_epoch, learner)}
        if name == outcome.PGD:
            mean = cast(Classifier, averaged.module)
            found[outcome.AVERAGED] = self._test(outcome.AVERAGED, mean, mean, epochs, learner)
        return found

    def _validate(self, name: str, epoch: int, classifier: Classifier) -> float:
        """Chart an epoch and score it: by robust accuracy, or for ordinary training by clean accuracy."""
        (inputs, targets), steps, watched = self.training, self.settings.attack_steps, self.settings.watched
        trained, _ = self._attack(classifier, (inputs[:watched], targets[:watched]), steps)
        (robust, losses), (clean, _) = (self._attack(classifier, self.validation, each) for each in (steps, 0))
        self.run.report(outcome.ROBUST, name, epoch, robust.mean().item())
        self.run.report(outcome.CLEAN, name, epoch, clean.mean().item())
        self.run.report(outcome.GAP, name, epoch, (trained.mean() - robust.mean()).item())
        if name == outcome.ORDINARY:
            return clean.mean().item()
        self.run.report(outcome.LOSS, name, epoch, losses.mean().item())
        return robust.mean().item()

    def _test(self, name: str, best: Classifier, last: Classifier, epoch: int, learner: Learner) -> dict[str, Any]:
        if name in FILES:
            self.run.save(FILES[name], best.dump())
        clean, fgsm, robust = (self._attack(best, self.test, steps)[0].tolist() for steps in (0, None, TEST_STEPS))
        is_last = epoch == self.settings.training_epochs
        final = robust if is_last else self._attack(last, self.test, TEST_STEPS)[0].tolist()
        return Metrics(clean, fgsm, robust, final, epoch, learner.pull, learner.heaviest)._asdict()

    def _attack(self, classifier: Classifier, rows: Rows, steps: int | None) -> Rows:
        """Attack by `steps` of PGD, or by FGSM for None. Returns which rows stay correct, and their losses."""
        rng, changed = torch.Generator().manual_seed(self.run.seed), []
        for inputs, targets in zip(*(part.split(classifier.batch) for part in rows), strict=True):
            losses = partial(_losses, classifier.eval(), targets)
            if steps is None:
                changed.append(self.ball.one_step(losses, inputs))
            else:
                changed.append(self.ball.climb(losses, inputs, steps, rng) if steps else inputs)
        before = classifier.logits(rows[0])
        after = before if steps == 0 else classifier.logits(torch.cat(changed))
        right = (before.argmax(1) == rows[1]) & (after.argmax(1) == rows[1])
        return right.double(), cross_entropy(after, rows[1], reduction="none")


def _losses(classifier: Classifier, targets: Tensor, inputs: Tensor) -> Tensor:
    """Each row's loss, in double precision: a confident classifier's gradient could round to 0 and look robust."""
    return cross_entropy(classifier(inputs).double(), targets, reduction="none")
