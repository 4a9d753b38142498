"""Trains one arm. The baselines are SR-WDRO with a part switched off."""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional

from steerboard.methods.sr_wdro.data import Settings
from steerboard.methods.sr_wdro.perturbation import Ball
from steerboard.methods.sr_wdro.reweighting import worst_weights
from steerboard.training.classifiers.networks import Classifier

PULL_RATE, PULL_EVERY, TRADES_WEIGHT, PADDING, LONGEST_GRADIENT = 0.02, 10, 6, 4, 5
WARM_UP = 0.4  # The share of epochs over which ε and γ grow. At full strength at once, a small network collapses.


@dataclass(frozen=True)
class Recipe:
    perturbs: bool = True
    soft: bool = False  # Whether λ is learnt, or stays at 1.
    reweights: bool = False


class Learner:
    def __init__(
        self, classifier: Classifier, recipe: Recipe, ball: Ball, settings: Settings, rate: float, seed: int
    ) -> None:
        self.classifier, self.recipe, self.ball, self.settings = classifier, recipe, ball, settings
        self.optimiser = torch.optim.SGD(classifier.parameters(), rate, momentum=0.9, weight_decay=5e-4)
        drops = [math.ceil(settings.training_epochs * share) for share in (0.5, 0.75)]
        self.schedule = torch.optim.lr_scheduler.MultiStepLR(self.optimiser, drops)
        # Separate generators, so that every arm sees the same batches whether or not it draws attack noise.
        self.order, self.noise = (torch.Generator().manual_seed(seed + more) for more in range(2))
        self.pull, self.slacks, self.heaviest = 1.0, list[float](), 1.0

    def epoch(self, inputs: Tensor, targets: Tensor) -> bool:
        """Train for one epoch. Returns False if the loss stopped being finite."""
        order = torch.randperm(len(targets), generator=self.order)
        strength = min(1, (self.schedule.last_epoch + 1) / (WARM_UP * self.settings.training_epochs))
        ball = replace(self.ball, epsilon=strength * self.ball.epsilon)
        for batch in order.tensor_split(math.ceil(len(targets) / self.settings.batch)):
            losses = self._losses(ball, self._augmented(inputs[batch]), targets[batch])
            if not losses.isfinite().all():
                return False
            gamma = strength**2 * self.settings.gamma if self.recipe.reweights else 0
            weights = torch.from_numpy(worst_weights(losses.detach().double().numpy(), gamma)).float()
            self.heaviest = max(self.heaviest, len(batch) * weights.max().item())
            self.optimiser.zero_grad()
            (weights @ losses).backward()
            torch.nn.utils.clip_grad_norm_(self.classifier.parameters(), LONGEST_GRADIENT)
            self.optimiser.step()
        self.schedule.step()
        return True

    def _losses(self, ball: Ball, inputs: Tensor, targets: Tensor) -> Tensor:
        def entropy(at: Tensor) -> Tensor:
            return functional.cross_entropy(self.classifier(at), targets, reduction="none")

        def divergence(at: Tensor, clean: Tensor) -> Tensor:
            there, here = self.classifier(at).log_softmax(1), clean.log_softmax(1)
            return functional.kl_div(there, here, reduction="none", log_target=True).sum(1)

        if not self.recipe.perturbs:
            self.classifier.train()
            return entropy(inputs)
        trades = self.settings.loss == "TRADES"
        clean = self.classifier.logits(inputs) if trades else inputs
        self.classifier.eval()  # So that the attack's steps do not change the batch-norm statistics.
        climbed = (lambda at: divergence(at, clean)) if trades else entropy
        changed = ball.climb(climbed, inputs, self.settings.attack_steps, self.noise, self.pull)
        self._learn_pull(ball.epsilon - (changed - inputs).abs()[:, ball.movable].mean().item())
        self.classifier.train()
        if not trades:
            return entropy(changed)
        clean = self.classifier(inputs)
        return functional.cross_entropy(clean, targets, reduction="none") + TRADES_WEIGHT * divergence(changed, clean)

    def _learn_pull(self, slack: float) -> None:
        """Update λ, which falls while the mean perturbation is below ε. It carries over from epoch to epoch."""
        self.slacks.append(slack)
        if self.recipe.soft and len(self.slacks) % PULL_EVERY == 0:
            self.pull = min(1, max(0, self.pull - PULL_RATE * fmean(self.slacks[-PULL_EVERY:])))

    def _augmented(self, inputs: Tensor) -> Tensor:
        if not (self.settings.augment and (side := self.classifier.blueprint.side)):
            return inputs
        corners = torch.randint(2 * PADDING + 1, (len(inputs), 2), generator=self.order).tolist()
        padded = functional.pad(inputs, [PADDING] * 4)
        crops = torch.stack([img[:, y : y + side, x : x + side] for img, (y, x) in zip(padded, corners, strict=True)])
        return torch.where(torch.rand(len(inputs), 1, 1, 1, generator=self.order) < 0.5, crops.flip(-1), crops)
