"""The parts that use true gradients: a surrogate's prior, and a white-box attack for reference."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from steerboard.files.tables import folded
from steerboard.methods.prior_opt.rays import Goal, Logits, Oracle, unit
from steerboard.methods.prior_opt.search import COARSE
from steerboard.training.classifiers.blueprint import ClassifierSpec
from steerboard.training.classifiers.networks import Classifier


def margin(logits: Tensor, goal: Goal) -> Tensor:
    """The margin h, which is positive where the label has flipped."""
    label = goal.label if goal.target is None else goal.target
    lead = logits.index_fill(0, torch.tensor(label), -math.inf).max() - logits[label]
    return lead if goal.target is None else -lead


def prior(surrogate: Logits, goal: Goal, theta: Tensor, radius: float) -> Tensor | None:
    """The direction of −∇h at the surrogate's own boundary, or None if the ray meets none. It spends no queries."""
    with torch.no_grad():
        here, beyond = surrogate(goal.changed(torch.stack([0 * theta, (radius + 1) * theta]))).argmax(1).tolist()
    # A surrogate may be wrong about the input itself, and the ray may never enter the target class.
    goal = replace(goal, label=here, target=None if goal.target is None or beyond == here else beyond)
    if (boundary := Oracle(surrogate, goal).radius(theta, radius, COARSE, stride=0.1)) == math.inf:
        return None
    theta = theta.clone().requires_grad_()
    [gradient] = torch.autograd.grad(margin(surrogate(goal.changed(boundary * unit(theta)[None]))[0], goal), theta)
    return -unit(gradient) if gradient.any() and gradient.isfinite().all() else None


def with_gradients(logits: Logits, goal: Goal, steps: int = 150) -> float:
    """DDN (Rony et al., 2019): climb h on a sphere that shrinks while the label is flipped, and grows while not."""
    oracle, change, length = Oracle(logits, goal), torch.zeros(goal.dimensions), 1.0
    for step in range(steps):
        [gradient] = torch.autograd.grad(margin(logits(goal.changed(change.requires_grad_()[None]))[0], goal), change)
        easing = (1 + math.cos(math.pi * step / steps)) / 2
        change = length * unit(change.detach() + length * (0.02 + 0.5 * easing) * unit(gradient))
        length *= (1.005 + 0.15 * easing) ** (-1 if oracle.ask(change) else 1)
    return oracle.distortion


def adapted_to(audited: ClassifierSpec, surrogate: Classifier) -> Logits:
    """Wrap a surrogate, so that it takes the audited classifier's inputs and has its order of classes."""
    blueprint = surrogate.eval().blueprint
    names = list(map(folded, blueprint.classes))
    is_same = blueprint.classes == audited.classes
    order = list(range(len(names))) if is_same else [names.index(folded(name)) for name in audited.classes]
    (centres, spreads), (own_centres, own_spreads) = _scales(audited), _scales(blueprint)

    def logits(inputs: Tensor) -> Tensor:
        if not blueprint.side:
            inputs = (inputs * spreads + centres - own_centres) / own_spreads
        elif blueprint.side != audited.side:
            inputs = torch.nn.functional.interpolate(inputs, blueprint.side, mode="bilinear")
        return surrogate(inputs)[:, order]

    return logits


def _scales(blueprint: ClassifierSpec) -> tuple[Tensor, Tensor]:
    columns = [column for column in blueprint.columns for _ in range(len(column.levels) or 1)]
    return torch.tensor([column.centre for column in columns]), torch.tensor([column.spread for column in columns])
