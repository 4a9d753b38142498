"""Stable-Baselines3's DQN and SAC, sized for small worlds, and behaviour cloning on their networks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.logger import Logger

from steerboard.methods.align_gap.reward import Steps
from steerboard.methods.align_gap.simulator import Policy, environment
from steerboard.methods.align_gap.worlds import TORQUE, Array, Episode, World

NETWORK, BATCH, RATE = [64, 64], 128, 1e-3
STEPS_A_ROUND, UPDATES_A_ROUND, WARM_UP = 16, 8, 0.05
ENTROPY = "log_ent_coef"


class Agent:
    def __init__(self, world: World, seed: int, steps: int = 0, start: bytes | None = None, **buffer: Any) -> None:
        """With `start`, a saved agent's weights, training continues from them and explores only a little."""
        self._world, self._steps = world, steps
        options: dict[str, Any] = {
            "learning_rate": RATE,
            "buffer_size": steps + 2 * STEPS_A_ROUND,
            "learning_starts": 0 if start else round(WARM_UP * steps),
            "batch_size": BATCH,
            "gamma": world.discount,
            "train_freq": STEPS_A_ROUND,
            "policy_kwargs": {"net_arch": NETWORK},
            "seed": seed,
            "device": "cpu",  # Networks this small are slower on a GPU.
        }
        if world.choices:
            options |= {"target_update_interval": STEPS_A_ROUND, "exploration_fraction": 0.3}
            options |= {"exploration_initial_eps": 0.2 if start else 1, "exploration_final_eps": 0.2}
        else:
            options |= {"tau": 0.02, "ent_coef": "auto_0.2"}
        self.model: Any = (DQN if world.choices else SAC)("MlpPolicy", environment(world), **options, **buffer)
        self.model.set_logger(Logger(None, []))
        if start:
            weights = safetensors.torch.load(start)
            if ENTROPY in weights:
                self.model.log_ent_coef.data.copy_(weights.pop(ENTROPY))
            self.model.policy.load_state_dict(weights)

    @property
    def policy(self) -> Policy:
        def act(states: Array) -> Array:
            return self.model.predict(self._world.observed(states), deterministic=True)[0].reshape(-1)

        return act

    def learn(self, after_step: Callable[[int], None]) -> None:
        def callback(*_: Any) -> bool:
            done = self.model.num_timesteps
            self.model.gradient_steps = UPDATES_A_ROUND if done > WARM_UP * self._steps else 0
            if done <= self._steps:
                after_step(done)
            return done < self._steps

        self.model.learn(self._steps, callback)

    def clone(self, shown: Sequence[Episode], updates: int, seed: int) -> None:
        steps, rng, policy = Steps.of(shown), np.random.default_rng(seed), self.model.policy
        observed, actions = torch.tensor(self._world.observed(steps.states)), torch.tensor(steps.actions)
        optimiser = torch.optim.Adam(policy.parameters(), RATE)
        for batch in rng.integers(len(actions), size=(updates, BATCH)):
            optimiser.zero_grad()
            if self._world.choices:
                loss = torch.nn.functional.cross_entropy(policy.q_net(observed[batch]), actions[batch].long())
            else:
                torques = policy.actor(observed[batch], deterministic=True)[:, 0]
                loss = (torques - actions[batch] / TORQUE).square().mean()
            loss.backward()
            optimiser.step()

    def dump(self) -> bytes:
        """Save the weights as safetensors, since Stable-Baselines3's own format is a pickle."""
        extra = {} if self._world.choices else {ENTROPY: self.model.log_ent_coef.detach()}
        return safetensors.torch.save(self.model.policy.state_dict() | extra)
