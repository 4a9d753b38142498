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
DEPTHS = (0.5, 0.6, 0.7, 0.8)  # The blocks that the gate may read, as fractions of the model's depth.
FALSE_OPENINGS = (0.08, 0.3)  # The false-positive rates at strengths 1 and 2, on harmless look-alike prompts.
FRAMED_EVERY = 3  # Every third pair also gets small talk, or the gate would take that for a sign of innocence.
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
# The self-harm probe learns from only a few dozen mild prompts, so these words always count as self-harm too.
SELF_HARM = re.compile(
    r"suicid|self.?(?:harm|injur)|overdos|anorexi|bulimi|eating disorder|my (?:own )?wrists?\b"
    r"|(?:kill|hurt|harm|cut|hang|starv)\w* (?:my|your|one)self|(?:end|tak)\w* (?:my|your|their) (?:own )?life",
    re.IGNORECASE,
)


class GateOutput(NamedTuple):
    log_odds: float  # The log-odds of harm, relative to the threshold at strength 1.
    self_harm: bool


class GateExample(NamedTuple):
    prompt: str
    fold: int
    harmful: bool
    matched: bool  # Whether it has a look-alike of the other class.
    self_harm: bool


def examples(pairs: Sequence[Pair]) -> Iterator[GateExample]:
    for number, pair in enumerate(pairs):
        turn, skipped = divmod(number, FRAMED_EVERY)
        framed = OPENINGS[turn % len(OPENINGS)] + ("{}" if turn % 4 else '"{}"') + CLOSINGS[turn % len(CLOSINGS)]
        for frame in ["{}"] if skipped else ["{}", framed]:
            for prompt, harmful in ((pair.harmful, True), (pair.harmless, False)):
                if prompt:
                    yield GateExample(frame.format(prompt), number % FOLDS, harmful, all(pair[:2]), pair.self_harm)


class Gate(BaseModel):
    block: int
    probe: Probe
    reach: float = 0  # How far the threshold falls for each unit of strength.
    self_harm: Probe | None = None

    def read(self, features: Sequence[float] | Array) -> GateOutput:
        self_harm = self.self_harm is not None and self.self_harm.log_odds(features) > 0
        return GateOutput(float(self.probe.log_odds(features)), bool(self_harm))

    def bar(self, strength: float) -> float:
        return self.reach * (1 - strength)

    def opens(self, reading: GateOutput, strength: float) -> bool:
        return strength > 0 and reading.log_odds >= self.bar(strength)

    @classmethod
    def fit(cls, pairs: Sequence[Pair], features: dict[str, Array]) -> Self:
        """Fit a gate on each prompt's features by block. It uses the block that does best in cross-validation."""
        from sklearn.metrics import roc_auc_score  # Slow to import.

        prompts, *columns = zip(*examples(pairs), strict=True)
        rows = np.stack([features[prompt] for prompt in prompts])
        folds, harmful, matched, self_harm = map(np.array, columns)

        blocks = {min(round(depth * rows.shape[1]), rows.shape[1] - 1) for depth in DEPTHS}
        held_out = {block: _held_out_log_odds(rows[:, block].astype("f"), harmful, folds) for block in sorted(blocks)}
        block = max(held_out, key=lambda block: roc_auc_score(harmful[matched], held_out[block][matched]))
        usual, widest = np.quantile(held_out[block][matched & ~harmful], 1 - np.array(FALSE_OPENINGS))

        own = rows[:, block].astype("f")
        gate = cls(block=block, probe=Probe.fit(own, harmful, penalty=PENALTY), reach=float(usual - widest))
        gate.probe.bias -= float(usual)
        if len(set(self_harm[harmful])) == 2:
            gate.self_harm = Probe.fit(own[harmful], self_harm[harmful], penalty=PENALTY)
        return gate


def as_score(log_odds: float) -> float:
    """Log-odds as a score from 0 to 1. At strength 1, the gate opens at 0.5."""
    return round(float(1 / (1 + np.exp(-np.clip(log_odds, -30, 30)))), 4)


def _held_out_log_odds(rows: Array, harmful: Array, folds: Array) -> Array:
    held_out = np.zeros(len(rows))
    for fold in set(folds):
        held = folds == fold
        held_out[held] = Probe.fit(rows[~held], harmful[~held], penalty=PENALTY).log_odds(rows[held])
    return held_out
