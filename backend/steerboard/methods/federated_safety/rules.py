"""How a server aggregates. Each row is a client's adapter, flattened: LoRA's two factors are averaged separately."""

import math

import torch
from torch import Tensor

from steerboard.methods.federated_safety.data import Rule

DNC_COORDINATES = 10_000
RESIDUAL_LAMBDA, RESIDUAL_CUT_OFF = 2, 0.05


def aggregate(rule: Rule, start: Tensor, clients: Tensor, sizes: Tensor, expected: int, seed: int) -> Tensor:
    """The next round's adapter. The clients began from `start`, and `expected` of them (f) may be poisoned."""
    match rule:
        case "FedAvg":
            return sizes / sizes.sum() @ clients
        case "Median":
            return median(clients)
        case "Trimmed mean":
            return clients.sort(0).values[1:-1].mean(0)
        case "Krum":
            return clients[krum(clients, expected)].mean(0)
        case "DnC":
            return clients[dnc(clients - start, expected, seed)].mean(0)
        case "FoolsGold":
            trust = fools_gold(updates := clients - start)
            return start + trust @ updates / (trust > 0).sum().clamp_min(1)
        case "Residual":
            return residual(clients)


def median(values: Tensor, dim: int = 0) -> Tensor:
    """The median as the mean of the two middle values. torch's own takes the lower one."""
    return (values.nanmedian(dim).values - (-values).nanmedian(dim).values) / 2


def krum(clients: Tensor, expected: int) -> Tensor:
    """The indices of the client that is closest to its n − f − 1 nearest others, and of those others."""
    distances = torch.cdist(clients, clients, compute_mode="donot_use_mm_for_euclid_dist")
    nearest = distances.topk(len(clients) - expected, largest=False)
    return nearest.indices[nearest.values.sum(1).argmin()]


def dnc(updates: Tensor, expected: int, seed: int) -> Tensor:
    """The indices of all clients but the f that lie furthest along the updates' principal direction."""
    order = torch.randperm(updates.shape[1], generator=torch.Generator().manual_seed(seed))
    drawn = updates[:, order[:DNC_COORDINATES]]
    centred = drawn - drawn.mean(0)
    direction = torch.linalg.svd(centred, full_matrices=False).Vh[0]
    return (centred @ direction).square().argsort()[: len(updates) - expected]


def fools_gold(updates: Tensor) -> Tensor:
    """Each client's weight. Clients whose updates point the same way are distrusted."""
    units = torch.nn.functional.normalize(updates.double())
    cosines = (units @ units.T).fill_diagonal_(0)
    most = cosines.amax(1)
    pardoned = torch.where(most[:, None] < most, cosines * most[:, None] / most, cosines)
    trust = (1 - pardoned.amax(1)).clamp(0, 1)
    if trust.max() < 1e-9:
        return updates.new_zeros(len(updates))
    return ((trust / trust.max()).clamp_max(0.99).logit() + 0.5).clamp(0, 1).to(updates.dtype)


def residual(clients: Tensor) -> Tensor:
    """Fu et al., 2019. A client's weight is its confidence, summed over the coordinates where confidences differ."""
    parts = [_reweighed(part) for part in clients.split(max(1, 10**7 // len(clients) ** 2), dim=1)]
    weights = torch.stack([confidence @ confidence.std(0) for _, confidence in parts]).sum(0) + 1e-12
    return weights / weights.sum() @ torch.cat([values for values, _ in parts], dim=1)


def _reweighed(values: Tensor) -> tuple[Tensor, Tensor]:
    """By coordinate, a repeated-median line is fitted to the values against their ranks. Outliers are moved onto it."""
    count, ranks = len(values), values.argsort(0).argsort(0).to(values.dtype)
    slopes = median(median((values[:, None] - values) / (ranks[:, None] - ranks), 1))  # 0/0 leaves out a client's own.
    line = slopes * ranks + median(values - slopes * ranks)
    residuals = (values - line).abs()
    scale = 1.4826 * median(residuals) * (1 + 5 / (count - 1)) + 1e-7
    centred = ranks - ranks.mean(0)
    leverage = 1 / count + centred.square() / centred.square().sum(0)
    confidence = (RESIDUAL_LAMBDA * math.sqrt(2 / count) * scale * (1 - leverage).sqrt() / residuals).clamp_max(1)
    outlying = confidence < RESIDUAL_CUT_OFF
    return torch.where(outlying, line, values), torch.where(outlying, 0, confidence)
