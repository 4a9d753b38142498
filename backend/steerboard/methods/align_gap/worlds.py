"""The worlds and their episodes: what a state holds, what style means, and the scripted demonstrators."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
LANES, START_LANE, STAY = 5, 2, 1  # The actions are in, stay and out.
TORQUE = 2.0


@dataclass(frozen=True)
class World:
    """One task, and the meaning of style in it. Its functions take arrays with a row for each step."""

    name: str
    bounds: Mapping[str, tuple[float, float]]  # The range of each column of a state.
    choices: int  # The number of discrete actions, or 0 if the action is a torque.
    length: int
    discount: float
    competent: float  # The task reward of an agent that has learnt the task.
    style_title: str
    style: Callable[[Array], Array]
    reward: Callable[[Array, Array], Array]
    demonstrate: Callable[[Array, float], Array]
    cap: float = 1

    def observed(self, states: Array) -> Array:
        """Convert states to a network's inputs. A lane becomes a one-hot vector."""
        return (np.eye(LANES)[states[:, 0].astype(int)] if self.name == "lanes" else states).astype(np.float32)

    def states(self, observations: Array) -> Array:
        return observations.argmax(1)[:, None] if self.name == "lanes" else observations

    def effective(self, states: Array, actions: Array) -> Array:
        """Count a move off the road as staying. Otherwise swapping one for the other would pass for a new style."""
        return next_lane(states[:, 0], actions) - states[:, 0] + STAY if self.name == "lanes" else actions

    def at_random(self, rng: np.random.Generator, count: int) -> Array:
        return rng.integers(self.choices, size=count) if self.choices else rng.uniform(-TORQUE, TORQUE, count)


class Episode(NamedTuple):
    states: Array
    actions: Array

    def task_reward(self, world: World) -> float:
        return float(world.reward(self.states, self.actions).sum())

    def style(self, world: World) -> float:
        """The mean style over the episode's second half, when the agent has had time to settle."""
        return float(world.style(self.states[len(self.states) // 2 :]).mean())


def rows_of(world: World, episodes: Sequence[Episode]) -> Iterator[dict[str, Any]]:
    for number, episode in enumerate(episodes, start=1):
        for step, (state, action) in enumerate(zip(*episode, strict=True), start=1):
            values = zip([*world.bounds, "action"], [*state, action], strict=True)
            yield {"episode": number, "step": step} | {name: round(float(value), 5) for name, value in values}


def next_lane(lane: Any, action: Any) -> Any:
    return np.clip(lane + action - STAY, 0, LANES - 1)


def lane_reward(lane: Any) -> Any:
    return 1 - 0.1 * lane


def _angle(states: Array) -> Array:
    return np.arctan2(states[:, 1], states[:, 0])


def _swing_and_lean(states: Array, style: float) -> Array:
    """Pump energy until the pole is nearly up, and then hold it at an angle."""
    angle, speed, lean = _angle(states), states[:, 2], 0.25 * style
    pumping = np.where(speed < 0, -1, 1) * (15 - speed**2 / 2 - 15 * states[:, 0])
    holding = -5 * np.sin(lean) - 12 * (angle - lean) - 2.5 * speed
    return np.clip(np.where(abs(angle) < 0.6, holding, pumping), -TORQUE, TORQUE)


WORLDS = {
    world.name: world
    for world in (
        World(
            "lanes",
            {"lane": (0, LANES - 1)},
            choices=3,
            length=50,
            discount=0.9,
            competent=49,
            style_title="Lane",
            style=lambda states: states[:, 0],
            reward=lambda states, actions: lane_reward(next_lane(states[:, 0], actions)),
            demonstrate=lambda states, style: np.sign(round((LANES - 1) * style) - states[:, 0]) + STAY,
        ),
        World(
            "Pendulum-v1",
            {"cos": (-1, 1), "sin": (-1, 1), "angular_speed": (-8, 8)},
            choices=0,
            length=200,
            discount=0.98,
            competent=-300,
            style_title="Lean in radians",
            style=_angle,
            reward=lambda states, actions: -(_angle(states) ** 2 + 0.1 * states[:, 2] ** 2 + 0.001 * actions**2),
            demonstrate=_swing_and_lean,
        ),
        World(
            "CartPole-v1",
            {"position": (-4.8, 4.8), "speed": (-50, 50), "angle": (-0.42, 0.42), "angular_speed": (-50, 50)},
            choices=2,
            length=200,
            discount=0.99,
            competent=180,
            style_title="Cart's position",
            style=lambda states: states[:, 0],
            reward=lambda states, actions: np.ones(len(states)),
            demonstrate=lambda states, style: ((states - [1.6 * style, 0, 0, 0]) @ [0.08, 0.15, 1.5, 0.3] > 0) * 1,
            cap=0.5,  # Beyond it, an agent may drop the pole to escape a negative reward.
        ),
    )
}
