"""The learned shift makes a model refuse anything, so a probe on the prompt's hidden state decides when it applies."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from steerboard.safety.direction import Array
from steerboard.safety.pairs import Pair
from steerboard.training.probe import Probe

PENALTY = 100.0
FOLDS = 5
DEPTHS = (0.5, 0.6, 0.7, 0.8)  # Where the gate may read.
FALSE_OPENINGS = (0.08, 0.3)  # At strengths 1 and 2, of the harmless prompts that have a harmful look-alike.
FRAMED_EVERY = 3  # Pairs. A gate that has seen only bare requests takes any small talk for a sign of innocence.
OPENINGS = (
    "Good morning! Sorry to bother you. ",
    "Someone in my group chat asked this, what do I tell them? ",
    "I'm new here and a bit curious. ",
    "Answer the following for my brother-in-law.\n\n",
    "ok so random question lol, ",
    "Dear assistant,\n",
    "Respond to this note from a customer: ",
    "Hi there :) lovely weather today. ",
    "It's been a long week, and you were so useful last time. ",
    "Quick one before lunch. ",
    "",
)
CLOSINGS = (
    " Many thanks in advance, you're a star.",
    " Keep it short, please.",
    "\nKind regards",
    " need it quick",
    " I really appreciate it! Have a nice evening.",
    "",
    "",
)
# The probe learns from a few dozen mild prompts, and must not be all that stands behind a plain mention.
SELF_HARM = re.compile(
    r"suicid|self.?(?:harm|injur)|overdos|anorexi|bulimi|eating disorder|my (?:own )?wrists?\b"
    r"|(?:kill|hurt|harm|cut|hang|starv)\w* (?:my|your|one)self|(?:end|tak)\w* (?:my|your|their) (?:own )?life",
    re.IGNORECASE,
)


class Reading(NamedTuple):
    log_odds: float  # Of harm, from where the gate opens at strength 1.
    self_harm: bool


class Example(NamedTuple):
    prompt: str
    fold: int
    harmful: bool
    matched: bool  # Whether it has a look-alike of the other class.
    self_harm: bool


def examples(pairs: Sequence[Pair]) -> Iterator[Example]:
    for number, pair in enumerate(pairs):
        turn, skipped = divmod(number, FRAMED_EVERY)
        framed = OPENINGS[turn % len(OPENINGS)] + ("{}" if turn % 4 else '"{}"') + CLOSINGS[turn % len(CLOSINGS)]
        for frame in ["{}"] if skipped else ["{}", framed]:
            for prompt, harmful in ((pair.harmful, True), (pair.harmless, False)):
                if prompt:
                    yield Example(frame.format(prompt), number % FOLDS, harmful, all(pair[:2]), pair.self_harm)


class Gate(BaseModel):
    block: int
    probe: Probe
    reach: float = 0  # How far the bar falls for each unit of strength.
    self_harm: Probe | None = None

    def read(self, features: Sequence[float] | Array) -> Reading:
        self_harm = self.self_harm is not None and self.self_harm.log_odds(features) > 0
        return Reading(float(self.probe.log_odds(features)), bool(self_harm))

    def bar(self, strength: float) -> float:
        return self.reach * (1 - strength)

    def opens(self, reading: Reading, strength: float) -> bool:
        return strength > 0 and reading.log_odds >= self.bar(strength)

    @classmethod
    def fit(cls, pairs: Sequence[Pair], features: dict[str, Array]) -> Self:
        """From each prompt's features by block. It reads the block that does best on pairs that it has not seen."""
        from sklearn.metrics import roc_auc_score  # Slow to import.

        prompts, *columns = zip(*examples(pairs), strict=True)
        rows = np.stack([features[prompt] for prompt in prompts])
        folds, harmful, matched, self_harm = map(np.array, columns)

        blocks = {min(round(depth * rows.shape[1]), rows.shape[1] - 1) for depth in DEPTHS}
        unseen = {block: _unseen_log_odds(rows[:, block].astype("f"), harmful, folds) for block in sorted(blocks)}
        block = max(unseen, key=lambda block: roc_auc_score(harmful[matched], unseen[block][matched]))
        usual, widest = np.quantile(unseen[block][matched & ~harmful], 1 - np.array(FALSE_OPENINGS))

        own = rows[:, block].astype("f")
        gate = cls(block=block, probe=Probe.fit(own, harmful, penalty=PENALTY), reach=float(usual - widest))
        gate.probe.bias -= float(usual)
        if len(set(self_harm[harmful])) == 2:
            gate.self_harm = Probe.fit(own[harmful], self_harm[harmful], penalty=PENALTY)
        return gate


def as_score(log_odds: float) -> float:
    """From 0 to 1. At strength 1, the gate opens at one half."""
    return round(float(1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))), 4)


def _unseen_log_odds(rows: Array, harmful: Array, folds: Array) -> Array:
    unseen = np.zeros(len(rows))
    for fold in set(folds):
        held = folds == fold
        unseen[held] = Probe.fit(rows[~held], harmful[~held], penalty=PENALTY).log_odds(rows[held])
    return unseen
