"""The worlds as Gymnasium environments, and playing episodes in them."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from steerboard.methods.align_gap.episodes import Episode
from steerboard.methods.align_gap.worlds import LANES, START_LANE, Array, World, lane_reward, next_lane

Player = Callable[[Array], Array]  # From states to actions.


class Road(gym.Env[Array, Any]):
    """The inner lane pays best."""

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


def play(world: World, player: Player, seeds: Sequence[int], noise: float = 0) -> list[Episode]:
    """An episode for each seed, side by side. `noise` is the share of actions that are drawn at random."""
    games, chance = [environment(world) for _ in seeds], np.random.default_rng(list(seeds))
    live = {number: games[number].reset(seed=seed)[0] for number, seed in enumerate(seeds)}
    steps: list[list[tuple[Array, Any]]] = [[] for _ in seeds]
    while live:
        states = world.states(np.array(list(live.values())))
        actions = np.where(chance.random(len(live)) < noise, world.at_random(chance, len(live)), player(states))
        for number, state, action in zip(list(live), states, world.effective(states, actions), strict=True):
            steps[number].append((state, action))
            live[number], _, failed, timed_out, _ = games[number].step(int(action) if world.choices else [action])
            if failed or timed_out:
                del live[number]
    return [Episode(*(np.array(part, float) for part in zip(*own, strict=True))) for own in steps]
