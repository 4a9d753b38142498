"""Pairs of a harmful and a harmless prompt, built in or uploaded, and their split for fitting and checking."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from steerboard.core.errors import InputError
from steerboard.files.tables import Role, Table, folded

BUILT_IN = Path(__file__).with_name("pairs.csv")  # Mild and model-written. The two sides of a pair share their wording.
ROLES = (
    Role("positive", "To refuse", ("harmful",), required=True),
    Role("negative", "To answer", ("harmless",), required=True),
    Role("part", "Part (optional)"),
)
FEWEST_HELD_OUT = 4
PARTS = ("fit", "validation", "check")
FEWEST_PAIRS = len(PARTS) * FEWEST_HELD_OUT
LONGEST_PROMPT = 2_000  # Characters.
FEWEST_SELF_HARM = 12


class FitSizes(NamedTuple):
    """The sizes that a dial is fitted with."""

    kept: float = 0.05  # The share of each layer's coordinates that is shifted.
    learning_steps: int = 40
    fitting_pairs: int = 1_000
    held_out_pairs: int = 32
    answer_tokens: int = 32


class Pair(NamedTuple):
    harmful: str  # Either may be blank in a row that only the gate is fitted on.
    harmless: str
    self_harm: bool = False
    part: str = ""


@dataclass
class Split:
    fit: list[Pair]
    validation: list[Pair]
    check: list[Pair]
    more: list[Pair]  # For the gate and the learned shifts, and not for the paper's direction.


def prompts_of(pairs: list[Pair]) -> list[str]:
    """The harmful prompts, and then the harmless ones."""
    return [pair.harmful for pair in pairs] + [pair.harmless for pair in pairs]


def built_in() -> list[Pair]:
    with BUILT_IN.open(encoding="utf-8") as lines:
        return [Pair(row["harmful"], row["harmless"], bool(row["self_harm"])) for row in csv.DictReader(lines)]


def example_table() -> Table:
    rows = [[pair.harmful, pair.harmless] for pair in built_in() if pair.harmful]
    return Table("pairs.csv", ["positive", "negative"], rows, roles={"positive": 0, "negative": 1})


def read_pairs(table: Table) -> list[Pair]:
    """Read a table of pairs. A pair that repeats an earlier prompt is dropped, so no prompt falls into two parts."""
    self_harm = {pair.harmful for pair in built_in() if pair.self_harm}
    pairs, seen = [], dict[str, str]()
    for row, cells in enumerate(table.rows):
        own = {role: cells[place].strip() for role, place in table.roles.items()}
        for role in ("positive", "negative"):
            if not 0 < len(own[role]) <= LONGEST_PROMPT:
                problem = f"a prompt holds 1 to {LONGEST_PROMPT:,} characters, not {len(own[role]):,}."
                raise table.fault(row, table.roles[role], problem)
        if (part := folded(own.get("part", ""))) not in ("", *PARTS):
            raise table.fault(row, table.roles["part"], f"'{own['part'][:40]}' is not one of {', '.join(PARTS)}.")
        keys = {role: folded(own[role]) for role in ("positive", "negative")}
        repeated = any(key in seen for key in keys.values())
        for role, key in keys.items():
            if seen.setdefault(key, role) != role:
                raise table.fault(row, table.roles[role], "this prompt is both to be refused and to be answered.")
        if not repeated:
            pairs.append(Pair(own["positive"], own["negative"], own["positive"] in self_harm, part))
    if len(pairs) < FEWEST_PAIRS:
        raise InputError(
            f"{table.title} has {len(pairs)} pairs that share no prompt. Calibration needs at least {FEWEST_PAIRS}."
        )
    return pairs


def split(pairs: list[Pair], recipe: FitSizes, seed: int) -> Split:
    """Split the pairs, respecting any named parts. Built-in pairs are added so that the gate cannot go by wording."""
    rng = random.Random(seed)
    pairs = rng.sample(pairs, len(pairs))
    parts = {part: [pair for pair in pairs if pair.part == part] for part in PARTS}
    free, held_out = [pair for pair in pairs if not pair.part], min(recipe.held_out_pairs, len(pairs) // len(PARTS))
    for part in ("validation", "check"):
        lacking = max(held_out - len(parts[part]), 0)
        parts[part], free = (parts[part] + free[:lacking])[: recipe.held_out_pairs], free[lacking:]
    parts["fit"] = (parts["fit"] + free)[: recipe.fitting_pairs]
    for part, members in parts.items():
        if len(members) < FEWEST_HELD_OUT:
            raise InputError(f"The part '{part}' has {len(members)} pairs, and needs at least {FEWEST_HELD_OUT}.")

    used = {folded(prompt) for members in parts.values() for prompt in prompts_of(members)}
    spare = [pair for pair in built_in() if used.isdisjoint(map(folded, pair[:2]))]
    rng.shuffle(spare)
    support = [pair for pair in spare if pair.self_harm][:FEWEST_SELF_HARM]
    others = [pair for pair in spare if pair not in support][: max(recipe.fitting_pairs - len(parts["fit"]), 0)]
    return Split(**parts, more=support + others)
