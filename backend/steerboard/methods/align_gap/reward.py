"""The reward model R: a small transformer over the last few states and actions, fitted by Bradley-Terry."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from steerboard.methods.align_gap.simulator import Policy
from steerboard.methods.align_gap.worlds import TORQUE, Array, Episode, World
from steerboard.training.losses import bradley_terry

WIDTH, HEADS, LAYERS, BATCH, RATE = 64, 4, 2, 64, 1e-3
HELD_OUT, CHECK_EVERY, PATIENCE, CHECKED_PAIRS = 2, 20, 5, 256


class Steps(NamedTuple):
    """The steps of several episodes, joined end to end."""

    states: Array
    actions: Array
    ages: Array  # Each step's index within its episode.

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
        parts = zip(*((*each, np.arange(len(each.actions))) for each in episodes), strict=True)
        return cls(*map(np.concatenate, parts))


class RewardModel(nn.Module):
    def __init__(self, world: World, window: int, seen: Steps) -> None:
        super().__init__()
        self.world, self.window, observed = world, window, world.observed(seen.states)
        self.centre, self.spread = observed.mean(0), observed.std(0) + 0.05
        self.embedding = nn.Linear(observed.shape[1] + (world.choices or 1), WIDTH)
        self.positions = nn.Parameter(0.02 * torch.randn(window, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, dropout=0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, 1)

    def forward(self, steps: Steps, ends: Array) -> Tensor:
        """R(τ) for the windows that end at those steps. What lies before an episode's start is masked."""
        back = np.arange(self.window)[::-1]
        inside = back <= steps.ages[ends, None]
        places = np.where(inside, ends[:, None] - back, ends[:, None]).ravel()
        actions, choices = steps.actions[places], self.world.choices
        encoded = np.eye(choices)[actions.astype(int)] if choices else actions[:, None] / TORQUE
        tokens = np.c_[(self.world.observed(steps.states[places]) - self.centre) / self.spread, encoded]
        mask = torch.tensor(inside)
        embedded = self.embedding(torch.tensor(tokens, dtype=torch.float32).unflatten(0, mask.shape)) + self.positions
        states = self.encoder(embedded, src_key_padding_mask=~mask)
        return self.head((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))[:, 0]


@torch.no_grad()
def style_reward(model: RewardModel, steps: Steps, ends: Array, base: Policy | None) -> Array:
    """R(τ), or with `base`, R_cal = R(τ) − R(τ₀), where τ₀ has the same states and the base agent's actions."""
    first = max(0, ends.min() - model.window)
    steps, ends = Steps(*(part[first : ends.max() + 1] for part in steps)), ends - first
    rewards = model(steps, ends)
    if base:
        rewards -= model(steps._replace(actions=model.world.effective(steps.states, base(steps.states))), ends)
    return rewards.numpy()


def fit(
    model: RewardModel,
    shown: Sequence[Episode],
    recorded: Sequence[Episode],
    updates: int,
    seed: int,
    report: Callable[[int, float, float], None],
) -> float:
    """Train the model to prefer the demonstrator's windows. Returns its accuracy on held-out pairs."""
    rng, optimiser = np.random.default_rng(seed), torch.optim.AdamW(model.parameters(), RATE)
    taught = [Steps.of(side[HELD_OUT:]) for side in (shown, recorded)]
    held = [Steps.of(side[:HELD_OUT]) for side in (shown, recorded)]
    checked = [rng.integers(len(side.ages), size=CHECKED_PAIRS) for side in held]

    def margins(sides: Sequence[Steps], ends: Sequence[Array]) -> Tensor:
        return model(sides[0], ends[0]) - model(sides[1], ends[1])

    history = list[float]()
    for update in range(1, updates + 1):
        optimiser.zero_grad()
        loss = bradley_terry(margins(taught, [rng.integers(len(side.ages), size=BATCH) for side in taught])).mean()
        loss.backward()
        optimiser.step()
        if update % CHECK_EVERY == 0 or update == updates:
            with torch.no_grad():
                gaps = margins(held, checked)
            history.append(float(bradley_terry(gaps).mean()))
            report(update, loss.item(), history[-1])
            if (since_best := len(history) - 1 - int(np.argmin(history))) == 0:
                best, accuracy = copy.deepcopy(model.state_dict()), float((gaps.sign() + 1).mean() / 2)
            elif since_best >= PATIENCE:
                break
    model.load_state_dict(best)
    return accuracy
