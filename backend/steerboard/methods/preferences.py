"""What the methods that learn from preference pairs share: their input, their example, and embeddings."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
import safetensors.numpy

from steerboard.methods.contract import Input, Inputs, Run, Settings, table_of
from steerboard.methods.tips import TIPS, VAGUE
from steerboard.training.heads import Array
from steerboard.votes.preferences import ROLES, Pair, Preferences, pair_sheets, read_preferences

T = TypeVar("T")
PAIRS = Input(
    "pairs",
    "Preferences",
    "A row for each pair, with prompt, chosen and rejected. Votes exported from Compare, and files in HH-RLHF's or "
    "TRL's form, read as they are.",
    ROLES,
    reader=pair_sheets,
)
EXAMPLE_NOTE = "Model-written answers to everyday questions, with simulated votes."
SIMULATED, PAIRS_A_QUESTION = "simulated votes.csv", 6
LENGTH, COIN = "Length alone", "A coin"


def example(settings: Settings, seed: int) -> Inputs:
    """Votes of a simulated voter, who prefers a tip that answers the question, but sometimes errs."""
    rng, rows = random.Random(seed), []
    for tip in TIPS:
        off_topic = rng.choice([other for other in TIPS if other != tip])
        merits = {tip.answer: 2, tip.reworded: 2, off_topic.answer: 0} | dict.fromkeys(rng.sample(VAGUE, 2), -1)
        for a, b in rng.sample([(a, b) for a in merits for b in merits if a < b], PAIRS_A_QUESTION):
            first_wins = rng.random() < 1 / (1 + math.exp(merits[b] - merits[a]))
            rows.append([tip.question, a, b] if first_wins else [tip.question, b, a])
    return Inputs({"pairs": [table_of(SIMULATED, ["prompt", "chosen", "rejected"], rows, ROLES)]})


def read_pairs(inputs: Inputs, fewest_prompts: int) -> Preferences:
    [table] = inputs.tables["pairs"]
    preferences = read_preferences(table)
    preferences.require(fewest_prompts)
    if table.name == SIMULATED:
        preferences.notes.append("These answers are model-written, and the votes are simulated.")
    return preferences


def shuffled(items: Sequence[T], seed: int) -> list[T]:
    return random.Random(seed).sample(items, len(items))


def sample(pairs: Sequence[Pair], most: int, seed: int) -> list[Pair]:
    """Up to `most` pairs, in random order. No prompt gives a second pair until each has given one."""
    turns: Counter[str] = Counter()

    def turn(pair: Pair) -> int:
        turns[opening := pair.opening] += 1
        return turns[opening]

    return sorted(shuffled(pairs, seed), key=turn)[:most]


def by_length(trained: Sequence[Pair], tested: Sequence[Pair]) -> Array:
    """Margins on `tested` of the rule that the longer answer wins, or the shorter, whichever held in `trained`."""
    longer = [np.sign([len(pair.chosen) - len(pair.rejected) for pair in pairs]) for pairs in (trained, tested)]
    return longer[1] * (1 if longer[0].sum() >= 0 else -1)


def hits(margins: Array) -> Array:
    """1 for a positive margin and ½ for a tie. Counting ties as hits would flatter an untrained model."""
    return (np.sign(margins) + 1) / 2


def embedded(run: Run, step: str, encoder: str, groups: Sequence[Sequence[str]]) -> Array:
    """Embed answers as one step. A group is a prompt and its answers. The axes are group, answer and coordinate."""
    # In sorted order, so that not even rounding depends on which answer was chosen.
    exchanges = tuple(sorted({(prompt, answer) for prompt, *answers in groups for answer in answers}))
    file = f"embeddings/{step.encode().hex()}.safetensors"

    def embed() -> None:
        from steerboard.training.embeddings import shared_encoder

        if not (slot := _cache_slot(encoder, exchanges)):
            slot["embeddings"] = shared_encoder(encoder).embed_answers(exchanges, run.advance)
        run.save(file, safetensors.numpy.save(slot))

    run.step(step, embed)
    indices = {exchange: index for index, exchange in enumerate(exchanges)}
    rows = [[indices[prompt, answer] for answer in answers] for prompt, *answers in groups]
    return safetensors.numpy.load(run.load(file))["embeddings"][rows]


@lru_cache(2)
def _cache_slot(encoder: str, exchanges: tuple[tuple[str, str], ...]) -> dict[str, Array]:
    """A slot that keeps the embeddings of these exchanges for the next trial of a sweep."""
    return {}
