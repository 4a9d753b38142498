"""PiCO: reviewers' weights w are learned so that they agree with the scores G that they produce."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from steerboard.measures.ratings import Array

STEPS, RATE, STEPS_AT_A_RATE = 30, 0.1, 10
# Pearson's r says little about three points, and with three judges the pair of any two has one reviewer left.
FEWEST_PEERS = 4
TINY = 1e-12
NEARLY_NOTHING = 1e-6  # A dropped judge's weight. It still decides for a model that no other has reviewed.


@dataclass
class Round:
    """By resample, as means over the starts."""

    scores: Array
    weights: Array


def scores(points: torch.Tensor, counts: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
    """G. The paper divides by the count of reviews, which marks down a model that the best judges did not review."""
    return ((points @ w[..., None] + TINY / 2) / (counts @ w[..., None] + TINY))[..., 0]


def inconsistency(w: torch.Tensor, g: torch.Tensor, kept: torch.Tensor) -> torch.Tensor:
    """1 - Pearson(w, G), over the reviewers that are kept."""
    x, y = ((each - (each * kept).sum(-1, keepdim=True) / kept.sum(-1, keepdim=True)) * kept for each in (w, g))
    return 1 - (x * y).sum(-1) / ((x**2).sum(-1) * (y**2).sum(-1) + TINY).sqrt()


def eliminations(peers: int, share: float) -> int:
    return max(0, min(math.floor(share * peers + 0.5), peers - FEWEST_PEERS))


def pico(
    points: Array,
    counts: Array,
    seats: Array,
    *,
    eliminated: float,
    starts: int,
    seed: int,
    report: Callable[[int, int, float], None] = lambda dropped, step, loss: None,
) -> list[Round]:
    """The ranking before any elimination, and after each. `points` and `counts` are [resamples, models, judges].

    A judge that is no contestant has no score to agree with, and gets the mean weight. With too few peers, all do.
    """
    won, seen = (torch.from_numpy(each)[:, None] for each in (points, counts))
    peers = torch.from_numpy(seats >= 0)
    kept = peers.double().repeat(len(points), starts, 1)
    if peers.sum() < FEWEST_PEERS:
        return [Round(scores(won, seen, torch.ones_like(kept)).mean(1).numpy(), np.ones_like(counts[:, 0]))]

    def weights(z: torch.Tensor, matrix: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        w = torch.sigmoid((matrix @ z)[..., 0] + bias)
        mean = (w * kept).sum(-1, keepdim=True) / kept.sum(-1, keepdim=True)
        return torch.where(peers, w * kept.clamp_min(NEARLY_NOTHING), mean)

    rounds = []
    for dropped in range(eliminations(int(peers.sum()), eliminated) + 1):
        z, *layer = _start(len(points), starts, len(seats), seed)
        for step in range(STEPS):
            w = weights(z, *layer)
            loss = inconsistency(w, scores(won, seen, w)[..., seats], kept)
            for part, gradient in zip(layer, torch.autograd.grad(loss.sum(), layer), strict=True):
                part.data -= RATE / 10 ** (step // STEPS_AT_A_RATE) * gradient
            report(dropped, step, loss[0].mean().item())
        g = scores(won, seen, w := weights(z, *layer).detach())
        rounds.append(Round(g.mean(1).numpy(), (w / w.mean(-1, keepdim=True)).mean(1).numpy()))
        weakest = g[..., seats].masked_fill(kept == 0, math.inf).argmin(-1, keepdim=True)
        kept = kept.scatter(-1, weakest, 0)
    return rounds


def _start(resamples: int, starts: int, judges: int, seed: int) -> list[torch.Tensor]:
    """A fixed normal z, and a linear layer as torch makes one. Every resample begins alike."""
    random = np.random.default_rng(seed)
    layer = [random.uniform(-1, 1, (starts, *[judges] * axes)) / math.sqrt(judges) for axes in (2, 1)]
    z = torch.from_numpy(random.normal(size=(starts, judges, 1)))
    return [z, *(torch.from_numpy(np.repeat(part[None], resamples, 0)).requires_grad_() for part in layer)]
