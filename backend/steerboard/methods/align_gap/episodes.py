"""Episodes, and the table that holds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from steerboard.core.errors import InputError
from steerboard.files.numbers import read_numbers
from steerboard.files.tables import Role, Table
from steerboard.methods.align_gap.settings import Settings
from steerboard.methods.align_gap.worlds import TORQUE, WORLDS, Array, World
from steerboard.methods.contract import Inputs

COLUMNS = dict.fromkeys(column for world in WORLDS.values() for column in world.bounds)
ROLES = (
    Role("episode", "Episode", ("episode_id", "trajectory"), required=True),
    Role("action", "Action", ("torque",), required=True),
    Role("step", "Step", ("t", "timestep")),
    *(Role(column, column.replace("_", " ").capitalize()) for column in COLUMNS),
)
FEWEST, MOST_STEPS = 4, 200_000  # Two episodes are held out.
NOISE = 0.1  # Without it, the reward model would learn of states alone, which calibration cancels.
SIMULATED = "simulated demonstrations.csv"


class Episode(NamedTuple):
    states: Array
    actions: Array

    def task_reward(self, world: World) -> float:
        return float(world.reward(self.states, self.actions).sum())

    def style(self, world: World) -> float:
        """Over the second half, when it has had time to get there."""
        return float(world.style(self.states[len(self.states) // 2 :]).mean())


@dataclass
class Demonstrations:
    episodes: list[Episode]
    simulated: bool
    warnings: list[str]


def rows_of(world: World, episodes: Sequence[Episode]) -> Iterator[dict[str, Any]]:
    for number, episode in enumerate(episodes, start=1):
        for step, (state, action) in enumerate(zip(*episode, strict=True), start=1):
            values = zip([*world.bounds, "action"], [*state, action], strict=True)
            yield {"episode": number, "step": step} | {name: round(float(value), 5) for name, value in values}


def example(settings: Settings, seed: int) -> Inputs:
    from steerboard.methods.align_gap.simulator import play

    world, seeds = WORLDS[settings.world], np.random.default_rng([seed, 1]).integers(2**31, size=settings.episodes)
    shown = play(world, lambda states: world.demonstrate(states, settings.style), seeds.tolist(), NOISE)
    rows = list(rows_of(world, shown))
    table = Table(SIMULATED, list(rows[0]), [[f"{value:g}" for value in row.values()] for row in rows])
    table.cast(ROLES, {})
    return Inputs({"demonstrations": [table]})


def read(inputs: Inputs, settings: Settings) -> Demonstrations:
    [table], world = inputs.tables["demonstrations"], WORLDS[settings.world]
    if lacking := [column for column in world.bounds if column not in table.roles]:
        suited = [name for name, other in WORLDS.items() if other.bounds.keys() <= table.roles.keys()]
        hint = f" Its columns suit the world {suited[0]}." if suited else ""
        raise InputError(f"{table.title} has no column '{lacking[0]}', which the world {world.name} needs.{hint}")
    if len(table.rows) > MOST_STEPS:
        raise InputError(f"{table.title} has {len(table.rows):,} steps, and the limit is {MOST_STEPS:,}.")

    bounds = {**world.bounds, "action": (0, world.choices - 1) if world.choices else (-TORQUE, TORQUE)}
    *state, actions = (_numbers(table, world, role, *own) for role, own in bounds.items())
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
        needed = f"it takes a {'whole ' * whole}number from {low:g}" + f" to {high:g}" * (high < np.inf)
        raise table.fault(int(wrong.argmax()), table.roles[role], f"{needed}.")
    return values
