"""A hidden Markov model of who wrote each sentence, from each sentence's own evidence.

Authors write in runs. How LLM-like a sentence reads depends on the kind of writing as much as on who wrote it, so each
document has an unknown human level, which drifts a little, and an LLM's sentences lie an unknown gap above it. Both are
summed out. A formal text is then no more suspect for being long.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from steerboard.methods.pald.share import GRID, Array

LEVELS = np.linspace(-3, 3, 13)  # These three are in standard deviations.
GAPS = np.array([-1.5, -0.5, 0.5, 1.5])
DRIFTS = np.array([-1.22, 0, 1.22])
DRIFTING = 0.8 * np.eye(len(DRIFTS)) + 0.2 / len(DRIFTS)
LEAST_GAP = 0.5  # Of the usual one.
FRAGMENT = 15  # Characters. The authors differ less in a sentence that is not much longer.
TAILS = 8  # Student's degrees of freedom. No single sentence may settle a text.
PATHS = 2_000
NEGLIGIBLE = 1e-4

BEFORE, LLM, AFTER = range(3)  # A person before any LLM text, an LLM, and a person after some.
AUTHOR = np.repeat([BEFORE, LLM, AFTER], len(DRIFTS))  # A state is an author and a drift.
DRIFT = np.tile(DRIFTS, 3)

# Prior weight; the chance that an LLM begins; and those that it takes over, and hands back, after a sentence.
Pattern = tuple[float, float, float, float]
NO_USE: Pattern = (1, 0, 0, 0)


class Voices(BaseModel):
    """Where the two authors' evidence lies, and how that varies between documents."""

    level: float
    level_spread: float
    gap: float
    gap_spread: float


class Habits(BaseModel):
    """How the evidence behaves on kinds of writing that the probe has not seen."""

    voices: Voices
    drift: float
    # The variance of a sentence's evidence is the first of these, plus the second over the root of its length.
    human_noise: tuple[float, float]
    llm_noise: tuple[float, float]


@dataclass(frozen=True)
class Chains:
    """A row for each Markov chain."""

    prior: Array
    first: Array
    steps: Array
    level: Array
    gap: Array

    def only(self, rows: NDArray[np.intp]) -> "Chains":
        return Chains(*(part[rows] for part in vars(self).values()))


def chains_of(patterns: Sequence[Pattern], voices: Sequence[tuple[float, Voices]], gaps: Array) -> Chains:
    settings = [
        (
            weight * np.exp(-(level**2 + gap**2) / 2),
            each.level + each.level_spread * level,
            max(each.gap + each.gap_spread * gap, LEAST_GAP * each.gap),
        )
        for (weight, each), level, gap in product(voices, LEVELS, gaps)
    ]
    rows = np.hstack([np.repeat(patterns, len(settings), 0), np.tile(settings, (len(patterns), 1))])
    (weight, begins, enters, leaves, chance, level, gap), never = rows.T, np.zeros(len(rows))
    turns = np.array([[1 - enters, enters, never], [never, 1 - leaves, leaves], [never, enters, 1 - enters]])
    first = np.repeat(np.stack([1 - begins, begins, never], 1), len(DRIFTS), 1) / len(DRIFTS)
    return Chains(_normalised(weight * chance), first, np.kron(turns.transpose(2, 0, 1), DRIFTING), level, gap)


def patterns_of_use(sentences: int) -> list[Pattern]:
    once, soon = min(0.2, 1 / sentences), 0.25
    return [
        (0.30, 1.0, 0.0, 0.0),  # All of it.
        (0.30, 0.5, once, once),  # A change or two.
        (0.20, 0.5, soon, soon),  # Taking turns.
        (0.10, once, once, soon),  # An insertion.
        (0.10, 1 - once, soon, once),  # A person's touches.
    ]


@dataclass(frozen=True)
class RunModel:
    evidence: Array  # NaN counts for neither author.
    lengths: Array
    habits: Habits
    voices: Sequence[tuple[float, Voices]]  # Those that the text may have, each with its chance.

    def log_bayes_factor(self) -> float:
        """For "an LLM wrote some of it" against "people wrote all of it"."""
        human = chains_of([NO_USE], self.voices, np.zeros(1))
        [(_, log_likelihood)] = deque(self._forward(human), maxlen=1)
        log_any = np.logaddexp.reduce(
            self._log_weights(chains_of(patterns_of_use(len(self.evidence)), self.voices, GAPS))
        )
        return float(log_any - np.logaddexp.reduce(log_likelihood + np.log(human.prior)))

    def given_any(self) -> tuple[Array, Array]:
        """If an LLM wrote some: each sentence's chance of being among it, and the share's distribution on GRID.

        The first is exact. The second comes from whole paths, drawn backwards with a fixed seed.
        """
        chains = chains_of(patterns_of_use(len(self.evidence)), self.voices, GAPS)
        log_weights = self._log_weights(chains)
        weights = np.exp(log_weights - np.logaddexp.reduce(log_weights))
        chains, weights = chains.only(kept := np.flatnonzero(weights > NEGLIGIBLE)), _normalised(weights[kept])
        beliefs = [belief for belief, _ in self._forward(chains)]

        random = np.random.default_rng(0)
        drawn = np.searchsorted(np.cumsum(weights), (np.arange(PATHS) + 0.5) / PATHS)
        smoothed = _normalised(beliefs[-1] * (AUTHOR != BEFORE))
        states = _draw(smoothed[drawn], random)
        by_llm, written = np.zeros(len(beliefs)), np.zeros(PATHS)
        for place in reversed(range(len(beliefs))):
            by_llm[place] = weights @ smoothed[:, AUTHOR == LLM].sum(1)
            written += self.lengths[place] * (AUTHOR[states] == LLM)
            if place:
                backwards = _normalised(beliefs[place - 1][:, None, :] * chains.steps.transpose(0, 2, 1))
                smoothed, states = (smoothed[:, None, :] @ backwards)[:, 0], _draw(backwards[drawn, states], random)
        shares = np.rint(written / self.lengths.sum() * (len(GRID) - 1)).astype(int)
        return by_llm, np.bincount(shares, minlength=len(GRID)) / PATHS

    def _log_weights(self, chains: Chains) -> Array:
        """Each chain's prior, times the likelihood of the text given that its path holds some LLM text."""
        [(belief, log_likelihood)] = deque(self._forward(chains), maxlen=1)
        waits = chains.steps[:, 0, AUTHOR == BEFORE].sum(1) ** (len(self.evidence) - 1)
        prior_of_any = 1 - chains.first[:, AUTHOR == BEFORE].sum(1) * waits
        return log_likelihood + np.log(chains.prior * belief[:, AUTHOR != BEFORE].sum(1) / prior_of_any + 1e-300)

    def _forward(self, chains: Chains) -> Iterator[tuple[Array, Array]]:
        """After each sentence: every chain's belief over the states, and its log-likelihood so far."""
        habits = self.habits
        levels, gaps = chains.level[:, None] + habits.drift * DRIFT, chains.gap[:, None] * (AUTHOR == LLM)
        noise = np.where((AUTHOR == LLM)[:, None], habits.llm_noise, habits.human_noise)

        belief, log_likelihood = chains.first, np.zeros(len(chains.prior))
        for evidence, length in zip(self.evidence, self.lengths, strict=True):
            if not np.isnan(evidence):
                squares = (evidence - levels + gaps * np.expm1(-length / FRAGMENT)) ** 2
                scales = noise @ [1, length**-0.5] * (TAILS - 2)
                belief = belief * (1 + squares / scales) ** (-(TAILS + 1) / 2) / np.sqrt(scales)
            total = belief.sum(1)
            belief, log_likelihood = belief / total[:, None], log_likelihood + np.log(total)
            yield belief, log_likelihood
            belief = (belief[:, None, :] @ chains.steps)[:, 0]


def _normalised(rows: Array) -> Array:
    return rows / np.maximum(rows.sum(-1, keepdims=True), 1e-300)


def _draw(rows: Array, random: np.random.Generator) -> NDArray[np.intp]:
    return (rows.cumsum(1)[:, :-1] < random.random(len(rows))[:, None]).sum(1)
