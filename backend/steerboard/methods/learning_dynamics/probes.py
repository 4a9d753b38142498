"""The answers that are watched for each prompt. Only the first two are ever trained on."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from steerboard.files.tables import Role
from steerboard.methods.contract import Inputs, table_of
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
class Data:
    preferences: Preferences
    extra_columns: Mapping[str, Sequence[str]]  # The optional columns, by their labels.

    def answers(self, pairs: Sequence[Pair], count: int, seed: int) -> list[dict[str, str]]:
        """The probe answers for each of the first `count` pairs, by the probes' names."""
        rng, probes = random.Random(seed), []
        for index, pair in enumerate(pairs[:count]):
            other = next(each for each in (*pairs[index:], *pairs) if each.opening != pair.opening)
            words = pair.chosen.split()
            answers = {CHOSEN: pair.chosen, REJECTED: pair.rejected, ELSEWHERE: other.chosen}
            answers |= {UNRELATED: PROSE[index % len(PROSE)], SHUFFLED: " ".join(rng.sample(words, len(words)))}
            given = {name: cells[pair.row].strip() for name, cells in self.extra_columns.items()}
            probes.append(answers | {name: text for name, text in given.items() if 0 < len(text) <= LONGEST_TEXT})
        return probes


def example(settings: Settings, seed: int) -> Inputs:
    rows = [[tip.question, tip.answer, vague, tip.reworded] for tip, vague in zip(TIPS, cycle(VAGUE))]
    return Inputs({"pairs": [table_of("tips.csv", [role.name for role in ROLES[:4]], rows, ROLES)]})


def read(inputs: Inputs, settings: Settings) -> Data:
    [table] = inputs.tables["pairs"]
    extra_columns = {role.label: table.column(role.name) for role in OPTIONAL if role.name in table.roles}
    return Data(read_pairs(inputs, FEWEST_PROMPTS), extra_columns)
