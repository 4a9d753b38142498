"""MAMC's network and its four losses. The paper's equations were not available, so each is our reconstruction.

L = L_cls + L_rec + α·L_ins + β·L_pro
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from steerboard.core.errors import SteerboardError
from steerboard.methods.multiview.classifier import Arrays
from steerboard.methods.multiview.views import Features

HIDDEN, CODE, BATCH = 256, 64, 128
FEWEST_UPDATES = 6  # In an epoch. A small table gets several passes, since one would train it too little.


@dataclass(frozen=True)
class Recipe:
    alpha: float
    beta: float
    instance_temperature: float
    prototype_temperature: float
    learning_rate: float
    epochs: int
    fusion: str
    expand: bool = True


class Boundaries(NamedTuple):
    centres: Tensor  # Each class's centre c_k.
    radii: Tensor  # r_k, the mean distance of its rows from the centre.
    expanded: Tensor  # R_k, the widened radius.


class Network(nn.Module):
    """An auto-encoder for each view, and a linear layer on their fused codes."""

    def __init__(self, widths: Sequence[int], classes: int, fusion: str) -> None:
        super().__init__()
        self.fusion = fusion
        self.encoders = nn.ModuleList(_perceptron(width, CODE) for width in widths)
        self.decoders = nn.ModuleList(_perceptron(CODE, width) for width in widths)
        self.head = nn.Linear(CODE if fusion == "mean" else CODE * len(widths), classes)

    def encode(self, views: Sequence[Tensor]) -> Tensor:
        """The codes z, with the shape (views, rows, code)."""
        return torch.stack([encoder(view) for encoder, view in zip(self.encoders, views, strict=True)])

    def fuse(self, codes: Tensor) -> Tensor:
        """The fused representation h of each row."""
        units = functional.normalize(codes, dim=2)
        return units.mean(0) if self.fusion == "mean" else units.transpose(0, 1).flatten(1) / len(codes) ** 0.5

    def reconstruction_loss(self, views: Sequence[Tensor], codes: Tensor) -> Tensor:
        parts = zip(self.decoders, codes, views, strict=True)
        return torch.stack([functional.mse_loss(decoder(code), view) for decoder, code, view in parts]).mean()


def instance_loss(codes: Tensor, temperature: float) -> Tensor:
    """L_ins: in each ordered pair of views, a row should be nearest to itself."""
    if len(codes) == 1:
        return codes.new_zeros(())
    units = functional.normalize(codes, dim=2)
    u, v = torch.triu_indices(len(codes), len(codes), 1, device=codes.device)
    similarity = (units[u] / temperature) @ units[v].transpose(1, 2)  # The pair (v, u) uses its transpose.
    others = (similarity.logsumexp(dim=2) + similarity.logsumexp(dim=1)) / 2
    return (others - similarity.diagonal(dim1=1, dim2=2)).mean()


def membership(distance: Tensor, radius: Tensor, spread: Tensor) -> Tensor:
    """The fuzzy membership μ, which is 1 inside the radius and falls as a Gaussian beyond it."""
    return torch.exp(-((distance - radius).clamp(min=0) ** 2) / (2 * spread**2 + 1e-12))


def boundaries(fused: Tensor, labels: Tensor) -> Boundaries:
    """Each class's sphere. Rows just outside it widen it, and far outliers barely count."""
    classes = []
    for label in labels.unique():
        members = fused[labels == label]
        distances = (members - members.mean(0)).norm(dim=1)
        radius = distances.mean()
        beyond = distances[distances > radius]
        weights = membership(beyond, radius, distances.std(correction=0))
        widening = (weights * (beyond - radius)).sum() / weights.sum().clamp(min=1e-30)
        classes.append((members.mean(0), radius, radius + widening))
    return Boundaries(*map(torch.stack, zip(*classes, strict=True)))


def prototype_logits(fused: Tensor, centres: Tensor, radii: Tensor, temperature: float) -> Tensor:
    squares = fused.square().sum(1, keepdim=True) - 2 * fused @ centres.T + centres.square().sum(1)
    return (radii - squares.clamp(min=1e-12).sqrt()) / temperature  # The floor keeps a lone member's gradient finite.


def prototype_loss(fused: Tensor, labels: Tensor, centres: Tensor, radii: Tensor, temperature: float) -> Tensor:
    """L_pro: a row should lie inside its own class's sphere, and deeper there than in any other."""
    logits = prototype_logits(fused, centres, radii, temperature)
    outside = functional.relu(-temperature * logits.gather(1, labels[:, None]))
    return functional.cross_entropy(logits, labels) + outside.mean()


def train(
    features: Sequence[Features], classes: NDArray[np.int64], recipe: Recipe, seed: int, device: str = "cpu"
) -> Iterator[Arrays]:
    """Train, and yield the weights after each epoch. Features must be standardised, and every class needs a row."""
    views = [torch.tensor(values, dtype=torch.float32, device=device) for values in features]
    labels = torch.tensor(classes, device=device)
    torch.manual_seed(seed)
    network = Network([view.shape[1] for view in views], int(classes.max()) + 1, recipe.fusion).to(device)
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)

    @torch.no_grad()
    def spheres() -> tuple[Tensor, Tensor]:
        found = boundaries(network.fuse(network.encode(views)), labels)
        return found.centres, found.expanded if recipe.expand else found.radii

    centres, radii = spheres()
    passes = math.ceil(FEWEST_UPDATES / math.ceil(len(labels) / BATCH))
    for _ in range(recipe.epochs):
        for rows in [part for _ in range(passes) for part in torch.randperm(len(labels)).to(device).split(BATCH)]:
            batch = [view[rows] for view in views]
            fused = network.fuse(codes := network.encode(batch))
            loss = functional.cross_entropy(network.head(fused), labels[rows])
            loss = loss + network.reconstruction_loss(batch, codes)
            if recipe.alpha:
                loss = loss + recipe.alpha * instance_loss(codes, recipe.instance_temperature)
            if recipe.beta:
                pull = prototype_loss(fused, labels[rows], centres, radii, recipe.prototype_temperature)
                loss = loss + recipe.beta * pull
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        centres, radii = spheres()
        if not centres.isfinite().all():
            raise SteerboardError("Training diverged. Lower the learning rate.")
        yield _arrays(network, centres, radii)


def _perceptron(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, outputs))


def _arrays(network: Network, centres: Tensor, radii: Tensor) -> Arrays:
    tensors = {"centres": centres, "radii": radii, **network.head.state_dict(prefix="head.")}
    for number, encoder in enumerate(network.encoders):
        hidden, _, code = encoder.children()
        tensors |= hidden.state_dict(prefix=f"{number}.hidden.") | code.state_dict(prefix=f"{number}.code.")
    return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}
