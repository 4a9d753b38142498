"""Small reward heads on frozen embeddings. Each is fitted on winners e⁺ and losers e⁻, and is stored as plain data."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from steerboard.core import settings

Array = NDArray[Any]
HeadName = Literal["linear", "bt-mlp", "classifier-mlp", "lightgbm"]
Layers = list[tuple[Array, Array]]  # Each layer's weights and biases, with a ReLU between two layers.

PENALTIES = (30_000, 3_000, 300, 30)  # On standardised features. The strongest comes first, and wins a tie.
HELD_OUT, MOST_EPOCHS, PATIENCE, BATCH, RATE = 0.2, 30, 3, 128, 1e-3


@dataclass
class Head:
    networks: list[Layers] = field(default_factory=list)  # Their mean is the reward.
    trees: str = ""  # LightGBM's model as text, used in place of the networks.

    def rewards(self, embeddings: Array) -> Array:
        """One reward for each embedding, whose coordinates lie along the last axis."""
        if self.trees:
            import lightgbm

            rows = embeddings.reshape(-1, embeddings.shape[-1])
            scores = lightgbm.Booster(model_str=self.trees).predict(rows, raw_score=True, num_threads=1)
            return np.reshape(scores, embeddings.shape[:-1])
        return np.mean([_forward(layers, embeddings) for layers in self.networks], axis=0)

    def margins(self, pairs: Array) -> Array:
        """r(e₁) − r(e₂) for each pair. The axes are pair, side and coordinate."""
        return self.rewards(pairs) @ np.array([1.0, -1.0])


def fit(name: HeadName, pairs: Array, prompts: Sequence[Hashable], *, seed: int, width: int, members: int) -> Head:
    """The axes of `pairs` are pair, side (the winner first) and coordinate. No prompt is split by validation."""
    if name == "linear":
        return linear(pairs, prompts, seed=seed)
    if name == "lightgbm":
        return _boosted(pairs, seed)
    loss = pair_loss if name == "bt-mlp" else classifier_loss
    return Head([_network(loss, pairs, held_out(prompts, seed + n), width, seed + n) for n in range(members)])


def held_out(prompts: Sequence[Hashable], seed: int) -> NDArray[np.bool_]:
    distinct = list(dict.fromkeys(prompts))
    drawn = np.random.default_rng(seed).permutation(len(distinct))[: max(1, round(HELD_OUT * len(distinct)))]
    return np.array([*map({distinct[index] for index in drawn}.__contains__, prompts)])


def linear(pairs: Array, prompts: Sequence[Hashable], *, seed: int, weights: Array | None = None) -> Head:
    """Bradley-Terry with the L2 penalty that does best on held-out prompts."""
    spread = pairs.std((0, 1)) + 1e-9
    gaps, weights = (pairs[:, 0] - pairs[:, 1]) / spread, np.ones(len(pairs)) if weights is None else weights
    weights, held = weights / max(weights.mean(), 1e-12), held_out(prompts, seed)

    def held_out_loss(penalty: float) -> float:
        slopes = logistic_slopes(gaps[~held], weights[~held], penalty)
        return float(weights[held] @ np.logaddexp(0, -gaps[held] @ slopes))

    slopes = logistic_slopes(gaps, weights, min(PENALTIES, key=held_out_loss)) / spread
    return Head([[(slopes[:, None], np.zeros(1))]])


def logistic_slopes(gaps: Array, weights: Array, penalty: float) -> Array:
    """Minimises Σ −log σ(w·(e⁺ − e⁻)) + penalty·|w|²/2."""
    from scipy.optimize import minimize
    from scipy.special import expit

    def objective(slopes: Array) -> tuple[float, Array]:
        margins = gaps @ slopes
        loss = weights @ np.logaddexp(0, -margins) + penalty * slopes @ slopes / 2
        return float(loss), penalty * slopes - (weights * expit(-margins)) @ gaps

    return minimize(objective, np.zeros(gaps.shape[1]), jac=True, method="L-BFGS-B").x


def pair_loss(rewards: Any) -> Any:
    """−log σ(r(e⁺) − r(e⁻))."""
    from steerboard.training.losses import bradley_terry

    return bradley_terry(rewards[..., 0] - rewards[..., 1])


def classifier_loss(rewards: Any) -> Any:
    """−log σ(r(e⁺)) − log(1 − σ(r(e⁻))), which ignores which two answers were paired."""
    from steerboard.training.losses import bradley_terry

    return bradley_terry(rewards[..., 0]) + bradley_terry(-rewards[..., 1])


def _network(loss: Callable[[Any], Any], pairs: Array, held: NDArray[np.bool_], width: int, seed: int) -> Layers:
    """Train an MLP, and return its layers from the epoch that did best on the held-out prompts."""
    import torch
    from torch.nn import Linear, ReLU

    torch.manual_seed(seed)
    centre, spread = pairs.mean((0, 1)), pairs.std((0, 1)) + 1e-9
    train, validation = (torch.tensor((pairs[part] - centre) / spread, dtype=torch.float32) for part in (~held, held))
    layers = [Linear(len(centre), width), Linear(width, width // 2), Linear(width // 2, 1)]
    network = torch.nn.Sequential(layers[0], ReLU(), layers[1], ReLU(), layers[2], torch.nn.Flatten(-2))
    optimiser, history = torch.optim.Adam(network.parameters(), RATE), list[float]()
    for _ in range(MOST_EPOCHS):
        for batch in torch.randperm(len(train)).split(BATCH):
            optimiser.zero_grad()
            loss(network(train[batch])).mean().backward()
            optimiser.step()
        with torch.no_grad():
            history.append(float(loss(network(validation)).mean()))
        if (since_best := len(history) - 1 - int(np.argmin(history))) == 0:
            best = [(each.weight.detach().numpy().T.copy(), each.bias.detach().numpy().copy()) for each in layers]
        elif since_best >= PATIENCE:
            break
    (weights, biases), *rest = best
    return [(weights / spread[:, None], biases - centre / spread @ weights), *rest]


def _boosted(pairs: Array, seed: int) -> Head:
    """Fit LightGBM, with its default settings, to tell winners from losers."""
    import lightgbm

    options = {"objective": "binary", "seed": seed, "deterministic": True, "force_col_wise": True, "verbose": -1}
    options |= {"num_threads": settings.threads()}
    rows = lightgbm.Dataset(pairs.reshape(-1, pairs.shape[-1]), np.tile([1, 0], len(pairs)), params=options)
    return Head(trees=lightgbm.train(options, rows).model_to_string())


def _forward(layers: Layers, values: Array) -> Array:
    for number, (weights, biases) in enumerate(layers):
        values = (np.maximum(values, 0) if number else values) @ weights + biases
    return values[..., 0]
