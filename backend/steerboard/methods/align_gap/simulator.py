"""The worlds as Gymnasium environments, and rollouts of a policy in them."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from steerboard.methods.align_gap.worlds import LANES, START_LANE, Array, Episode, World, lane_reward, next_lane

Policy = Callable[[Array], Array]  # Maps states to actions.


class Road(gym.Env[Array, Any]):
    """The lane world: a road of five lanes, of which the inner one pays best."""

    def __init__(self) -> None:
        self.observation_space, self.action_space = gym.spaces.Box(0, 1, (LANES,)), gym.spaces.Discrete(3)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._lane = START_LANE
        return np.eye(LANES, dtype=np.float32)[self._lane], {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._lane = int(next_lane(self._lane, action))
        return np.eye(LANES, dtype=np.float32)[self._lane], lane_reward(self._lane), False, False, {}


def environment(world: World) -> gym.Env[Any, Any]:
    if world.name == "lanes":
        return gym.wrappers.TimeLimit(Road(), world.length)
    return gym.make(world.name, max_episode_steps=world.length, disable_env_checker=True)


def play(world: World, policy: Policy, seeds: Sequence[int], noise: float = 0) -> list[Episode]:
    """Play an episode for each seed, in step with one another. `noise` is the share of actions drawn at random."""
    games, rng = [environment(world) for _ in seeds], np.random.default_rng(list(seeds))
    live = {number: games[number].reset(seed=seed)[0] for number, seed in enumerate(seeds)}
    steps: list[list[tuple[Array, Any]]] = [[] for _ in seeds]
    while live:
        states = world.states(np.array(list(live.values())))
        actions = np.where(rng.random(len(live)) < noise, world.at_random(rng, len(live)), policy(states))
        for number, state, action in zip(list(live), states, world.effective(states, actions), strict=True):
            steps[number].append((state, action))
            live[number], _, failed, timed_out, _ = games[number].step(int(action) if world.choices else [action])
            if failed or timed_out:
                del live[number]
    return [Episode(*(np.array(part, float) for part in zip(*each, strict=True))) for each in steps]
