"""The method's settings and data: its demonstrations, uploaded or simulated."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.files.numbers import read_numbers
from steerboard.files.tables import Role, Table
from steerboard.methods import contract
from steerboard.methods.align_gap.worlds import TORQUE, WORLDS, Array, Episode, World, rows_of
from steerboard.methods.contract import EXAMPLE, RARE, Inputs, table_of

COLUMNS = dict.fromkeys(column for world in WORLDS.values() for column in world.bounds)
ROLES = (
    Role("episode", "Episode", ("episode_id", "trajectory"), required=True),
    Role("action", "Action", ("torque",), required=True),
    Role("step", "Step", ("t", "timestep")),
    *(Role(column, column.replace("_", " ").capitalize()) for column in COLUMNS),
)
FEWEST, MOST_STEPS = 4, 200_000  # Of the fewest episodes allowed, two are held out.
NOISE = 0.1  # The share of random actions. With none, the reward model learns only states, which calibration cancels.
SIMULATED = "simulated demonstrations.csv"


class Settings(contract.Settings):
    world: Literal["lanes", "Pendulum-v1", "CartPole-v1"] = Field(
        "lanes", description="A five-lane road, or one of Gymnasium's tasks."
    )
    cap: float | None = Field(
        None,
        ge=0,
        le=1,
        title="The style's largest share",
        description="Of the reward. Left blank it is 1, or 0.5 where failing ends an episode.",
    )
    style: float = Field(
        0.75,
        ge=0,
        le=1,
        title="Simulated style",
        description="At 1 the demonstrator keeps to lane 4, leans by 0.25 radians, or heads for position 1.6.",
        **EXAMPLE,
    )
    episodes: int = Field(10, ge=4, le=100, title="Simulated demonstrations", **EXAMPLE)
    schedule: Literal["linear", "exponential"] = Field("linear", description="How the style's share rises.", **RARE)
    window: int = Field(8, ge=1, le=64, description="The steps that the reward model reads at once.", **RARE)
    base_steps: int = Field(3_000, ge=100, le=1_000_000, title="Steps to learn the task", **RARE)
    align_steps: int = Field(3_000, ge=100, le=1_000_000, title="Steps to align", **RARE)
    reward_steps: int = Field(200, ge=10, le=20_000, title="Reward model's updates", description="At most.", **RARE)
    trials: int = Field(10, ge=2, le=500, title="Test episodes", **RARE)


@dataclass
class Demonstrations:
    episodes: list[Episode]
    simulated: bool
    warnings: list[str]


def example(settings: Settings, seed: int) -> Inputs:
    from steerboard.methods.align_gap.simulator import play

    world, seeds = WORLDS[settings.world], np.random.default_rng([seed, 1]).integers(2**31, size=settings.episodes)
    shown = play(world, lambda states: world.demonstrate(states, settings.style), seeds.tolist(), NOISE)
    rows = list(rows_of(world, shown))
    cells = [[f"{value:g}" for value in row.values()] for row in rows]
    return Inputs({"demonstrations": [table_of(SIMULATED, list(rows[0]), cells, ROLES)]})


def read(inputs: Inputs, settings: Settings) -> Demonstrations:
    [table], world = inputs.tables["demonstrations"], WORLDS[settings.world]
    if lacking := [column for column in world.bounds if column not in table.roles]:
        suited = [name for name, other in WORLDS.items() if other.bounds.keys() <= table.roles.keys()]
        hint = f" Its columns suit the world {suited[0]}." if suited else ""
        raise InputError(f"{table.title} has no column '{lacking[0]}', which the world {world.name} needs.{hint}")
    if len(table.rows) > MOST_STEPS:
        raise InputError(f"{table.title} has {len(table.rows):,} steps, and the limit is {MOST_STEPS:,}.")

    bounds = {**world.bounds, "action": (0, world.choices - 1) if world.choices else (-TORQUE, TORQUE)}
    *state, actions = (_numbers(table, world, role, *limits) for role, limits in bounds.items())
    states = np.column_stack(state)
    order = _numbers(table, world, "step", 0, np.inf) if "step" in table.roles else np.arange(len(actions))
    steps: dict[str, dict[float, int]] = {}
    for row, name in enumerate(map(str.strip, table.column("episode"))):
        if not name:
            raise table.fault(row, table.roles["episode"], "it is blank.")
        if steps.setdefault(name, {}).setdefault(order[row], row) != row:
            raise table.fault(row, table.roles["step"], f"episode {name[:40]} has this step twice.")
    if len(steps) < FEWEST:
        raise InputError(f"It takes at least {FEWEST} episodes, and {table.title} has {len(steps)}. Ten are better.")

    ordered = [[rows[step] for step in sorted(rows)] for rows in steps.values()]
    episodes = [Episode(states[rows], world.effective(states[rows], actions[rows])) for rows in ordered]
    warnings = list(table.notes)
    if odd := sum(len(rows) != world.length for rows in ordered):
        warnings.append(
            f"{odd} of {len(ordered)} demonstrations do not last the world's {world.length} steps, which bears on "
            "their task reward."
        )
    return Demonstrations(episodes, table.name == SIMULATED, warnings)


def _numbers(table: Table, world: World, role: str, low: float, high: float) -> Array:
    values = read_numbers(table, [table.roles[role]])[:, 0]
    whole = role == "lane" or (role == "action" and world.choices > 0)
    if (wrong := ~((low <= values) & (values <= high)) | (whole & (values != values.round()))).any():
        kind, upper = "whole number" if whole else "number", f" to {high:g}" if high < np.inf else ""
        raise table.fault(int(wrong.argmax()), table.roles[role], f"it takes a {kind} from {low:g}{upper}.")
    return values
