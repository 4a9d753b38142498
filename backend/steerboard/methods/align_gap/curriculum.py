"""r = (1 − α)·r_env + α·R_cal. The replay buffer keeps the two apart, so that old steps follow the current α."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from steerboard.methods.align_gap.reward import Steps
from steerboard.methods.align_gap.worlds import TORQUE, Array, World

RISE = 0.8  # T: the share of the run over which α rises.


def alpha(progress: float, schedule: str, cap: float) -> float:
    return cap * (min(1, progress / RISE) if schedule == "linear" else 1 - math.exp(-5 * progress / RISE))


def mixed(task: Any, style: Any, alpha: float) -> Any:
    return (1 - alpha) * task + alpha * style


class MixedBuffer(ReplayBuffer):
    """A replay buffer that mixes task and style rewards when sampled. It holds a whole run, so it never wraps."""

    def __init__(self, *sizes: Any, world: World, style: Callable[[Steps, Array], Array], **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.alpha, self._world, self._style, self._scored = 0.0, world, style, 0
        size = self.buffer_size
        self._steps = Steps(np.zeros((size, len(world.bounds))), np.zeros(size), np.zeros(size, int))
        self._styles = np.zeros(size, np.float32)

    def _get_samples(self, batch_inds: Array, env: Any = None) -> ReplayBufferSamples:
        if self._scored < self.pos:
            self._score(np.arange(self._scored, self.pos))
        samples = super()._get_samples(batch_inds, env)
        styles = torch.tensor(self._styles[batch_inds, None])
        return samples._replace(rewards=mixed(samples.rewards, styles, self.alpha))

    def _score(self, new: Array) -> None:
        steps, world = self._steps, self._world
        steps.states[new] = world.states(self.observations[new, 0])
        # SAC stores its actions scaled to ±1.
        actions = self.actions[new, 0, 0] * (1 if world.choices else TORQUE)
        steps.actions[new] = world.effective(steps.states[new], actions)
        for place in new:
            steps.ages[place] = 0 if place == 0 or self.dones[place - 1, 0] else steps.ages[place - 1] + 1
        self._styles[new], self._scored = self._style(steps, new), self.pos
