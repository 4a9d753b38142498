"""The answers that are watched for each prompt. Only the first two are ever trained on."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from steerboard.files.tables import Role, Table
from steerboard.methods.contract import Inputs
from steerboard.methods.learning_dynamics.settings import Settings
from steerboard.methods.preferences import read_pairs
from steerboard.methods.tips import PROSE, TIPS, VAGUE
from steerboard.votes import preferences as files
from steerboard.votes.preferences import LONGEST_TEXT, Pair, Preferences

CHOSEN, REJECTED, ARGMAX = "Preferred answer", "Rejected answer", "Likeliest tokens"
ELSEWHERE, UNRELATED, SHUFFLED = "Another prompt's answer", "Unrelated prose", "Shuffled words"
OPTIONAL = (
    Role("chosen_paraphrase", "Preferred, reworded", ("chosen_gptsemantic",)),
    Role("rejected_paraphrase", "Rejected, reworded", ("reject_gptsemantic",)),
    Role("prose", UNRELATED, ("irr_hum",)),
)
ROLES = (*files.ROLES, *OPTIONAL)
FEWEST_PROMPTS = 2


@dataclass
class Material:
    found: Preferences
    more: Mapping[str, Sequence[str]]  # The optional columns, by their labels.

    def answers(self, pairs: Sequence[Pair], count: int, seed: int) -> list[dict[str, str]]:
        """For the first `count` pairs."""
        chance, probes = random.Random(seed), []
        for place, pair in enumerate(pairs[:count]):
            other = next(each for each in (*pairs[place:], *pairs) if each.opening != pair.opening)
            words = pair.chosen.split()
            own = {CHOSEN: pair.chosen, REJECTED: pair.rejected, ELSEWHERE: other.chosen}
            own |= {UNRELATED: PROSE[place % len(PROSE)], SHUFFLED: " ".join(chance.sample(words, len(words)))}
            given = {name: cells[pair.row].strip() for name, cells in self.more.items()}
            probes.append(own | {name: text for name, text in given.items() if 0 < len(text) <= LONGEST_TEXT})
        return probes


def example(settings: Settings, seed: int) -> Inputs:
    rows = [[tip.question, tip.answer, vague, tip.reworded] for tip, vague in zip(TIPS, cycle(VAGUE))]
    table = Table("tips.csv", [role.name for role in ROLES[:4]], rows)
    table.cast(ROLES, {})
    return Inputs({"pairs": [table]})


def read(inputs: Inputs, settings: Settings) -> Material:
    [table] = inputs.tables["pairs"]
    more = {role.label: table.column(role.name) for role in OPTIONAL if role.name in table.roles}
    return Material(read_pairs(inputs, FEWEST_PROMPTS), more)
