"""The method's settings and data: the answers that are watched for each prompt. Only two are ever trained on."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from pydantic import Field

from steerboard.files.tables import Role
from steerboard.methods import contract
from steerboard.methods.contract import RARE, Inputs, ModelName, table_of
from steerboard.methods.preferences import read_pairs
from steerboard.methods.tips import PROSE, TIPS, VAGUE
from steerboard.serving.models import SMALL
from steerboard.training.settings import Tuning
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


class OwnSettings(contract.Settings):
    model: ModelName = Field(SMALL.name, description="A copy of it is trained.")
    pairs: int = Field(12, ge=2, le=100_000, title="Pairs to train on", description="A larger file is sampled.")
    sft_epochs: int = Field(2, ge=1, le=20, title="SFT epochs", description="Passes in which it imitates answers.")
    dpo_epochs: int = Field(4, ge=1, le=50, title="DPO epochs", description="Passes in which it learns to prefer.")
    probes: int = Field(6, ge=2, le=1_000, title="Prompts to watch", **RARE)
    traced: int = Field(4, ge=2, le=32, title="Pairs in the influence matrix", **RARE)
    probe_rate: float = Field(
        1e-4, gt=0, le=1, description="The size of the single plain step whose effect is predicted.", **RARE
    )
    most_tokens: int = Field(
        160, ge=32, le=8_192, description="In a prompt with its answer. Earlier turns are dropped first.", **RARE
    )


class Settings(Tuning, OwnSettings):
    learning_rate: float = Field(2e-3, gt=0, le=1_000, description=Tuning.model_fields["learning_rate"].description)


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
