"""From the encoder's evidence to a verdict, a share, an interval and highlights that agree with one another."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel

from steerboard.detect.ngrams import Regressions
from steerboard.detect.posterior import SHARES, Array, AuthorModel, best_interval
from steerboard.detect.thresholds import FALSE_ALARM_RATE, Calibration, Verdict, text_score, texts_needed, threshold_for
from steerboard.lm.adapters import adapter_folder
from steerboard.measures.intervals import Rate
from steerboard.serving.models import DETECTOR
from steerboard.training.probe import Probe

if TYPE_CHECKING:
    from steerboard.serving.client import Engine

FILE = "detector.json"
PASSAGE_CHARACTERS = 6_000  # Per request to the encoder, so that other users' texts get a turn in between.
WORST_GENRE = 2  # No genre of the built-in texts is flagged at more than this many times the chosen rate.
RESOLUTION = 0.02  # Added to each end of an interval, since the author can also change inside a sentence.
WIDE = 0.5  # A wider interval spans most of the scale.
NEGLIGIBLE = 0.1  # An LLM share below this can be reported as none.
BARS = 21
ENCODER_WEIGHT, NGRAM_WEIGHT = 0.6, 0.6
# How-to guides by people read most like an LLM's. Undiscounted, they would set the threshold for all writing.
HOW_TO_DISCOUNT, HOW_TO_SENTENCES = 2.5, 9

LlmRole = Literal["written", "edited", "unclear"]


@dataclass(frozen=True)
class Evidence:
    """What the encoder and the n-gram model say of each sentence."""

    lengths: Array
    llm: Array  # The log-odds that an LLM produced it.
    edited: Array  # If one did, the log-odds that it was rewording a person's sentence.

    @classmethod
    def of(cls, sentences: Sequence[str], outputs: Sequence[Sequence[float]], ngrams: Regressions) -> "Evidence":
        llm, edited = np.transpose(outputs)
        llm = ENCODER_WEIGHT * llm + NGRAM_WEIGHT * np.array(ngrams.author.log_odds(sentences))
        lengths = np.array([len(sentence) for sentence in sentences], float)
        llm -= HOW_TO_DISCOUNT * _how_to_probabilities(np.array(ngrams.how_to.log_odds(sentences)), lengths)
        return cls(lengths, llm.round(3), edited.round(3))

    @property
    def level(self) -> float:
        return float(np.average(self.llm, weights=self.lengths))

    @cached_property
    def score(self) -> float:
        return text_score(self.llm, self.lengths)


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    role: LlmRole | None
    share: float
    interval: tuple[float, float]
    distribution: list[float]
    chance: float
    text_score: float
    threshold: float
    humans_as_high: Rate
    scores: list[float]
    flagged: list[bool]


class Detector(BaseModel):
    """The parameters that are fitted after the encoder, on texts that it was not trained on."""

    adapter: str  # The digest of the weights.
    authors: AuthorModel
    width_cost: float  # The highest cost of width at which 95% of the intervals held the true share.
    odds: Probe  # From a text's score to the log-odds that it holds any LLM text.
    written_below: float  # Bounds on the flagged sentences' mean log-odds of editing, which decide the role.
    edited_above: float
    human_level: float
    human_scores: dict[str, list[float]]  # By genre.

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    @cached_property
    def all_human_scores(self) -> list[float]:
        return [score for scores in self.human_scores.values() for score in scores]

    def read(
        self, evidence: Evidence, rate: float = FALSE_ALARM_RATE, calibration: Calibration | None = None
    ) -> Assessment:
        """Judge a text. The threshold decides whether an LLM had any part, and the share and highlights follow that."""
        # If the calibration's texts score higher than usual, move the human/LLM boundary up by half the excess.
        shift = max(0, calibration.level - self.human_level) / 2 if calibration else 0
        by_llm, shares, no_llm = self.authors.posterior(evidence.llm - shift, evidence.lengths)
        threshold, flagged = self.threshold(rate, calibration), np.zeros(len(by_llm), bool)

        if evidence.score > threshold:
            shares[0] = max(0, shares[0] - no_llm)
            by_llm, shares = (by_llm / shares.sum()).clip(max=1), shares / shares.sum()
            flagged = by_llm >= min(0.5, by_llm.max())
            verdict: Verdict = "all" if flagged.all() else "some"
            share = float(np.average(flagged, weights=evidence.lengths))
            share = share if flagged.all() else min(max(share, 0.001), 0.999)
            low, high = self._interval(shares)
            low, high = min(max(low, 0.01), share), max(high, share)
        else:
            share = float(SHARES[np.searchsorted(np.cumsum(shares), 0.5)])
            low, high = 0, max(self._interval(shares)[1], share)
            verdict, share = ("none", 0) if high <= WIDE and share < NEGLIGIBLE else ("cannot tell", share)

        humans = calibration.scores if calibration else self.all_human_scores
        return Assessment(
            verdict=verdict,
            role=self._role(evidence, flagged) if flagged.any() else None,
            share=round(share, 3),
            interval=(round(low, 3), round(high, 3)),
            distribution=np.bincount(np.rint(SHARES * (BARS - 1)).astype(int), shares).round(4).tolist(),
            chance=round(float(np.exp(-np.logaddexp(0, -self.odds.log_odds([evidence.score])))), 4),
            text_score=evidence.score,
            threshold=threshold,
            humans_as_high=Rate(count=sum(each >= evidence.score for each in humans), total=len(humans)),
            scores=by_llm.round(6).tolist(),
            flagged=flagged.tolist(),
        )

    def threshold(self, rate: float, calibration: Calibration | None = None) -> float:
        """The score above which a text is flagged. A calibration with too few texts for `rate` can only raise it."""
        by_genre = [float(np.quantile(scores, 1 - WORST_GENRE * rate)) for scores in self.human_scores.values()]
        built_in = max(threshold_for(self.all_human_scores, rate), *by_genre)
        if calibration is None:
            return built_in
        own = threshold_for(calibration.scores, rate)
        return own if len(calibration.scores) >= texts_needed(rate) else max(own, built_in)

    def _interval(self, shares: Array) -> tuple[float, float]:
        low, high = best_interval(shares, self.width_cost)
        return max(0, low - RESOLUTION), min(1, high + RESOLUTION)

    def _role(self, evidence: Evidence, flagged: Array) -> LlmRole:
        edited = np.average(evidence.edited, weights=evidence.lengths * flagged)
        return "edited" if edited > self.edited_above else "written" if edited < self.written_below else "unclear"


@cache
def shipped() -> Detector:
    return Detector.model_validate_json((adapter_folder(DETECTOR.source) / FILE).read_bytes())


@cache
def shipped_ngrams() -> Regressions:
    return Regressions.load(adapter_folder(DETECTOR.source))


async def read_evidence(
    sentences: Sequence[str], engine: "Engine", advanced: Callable[[float], None] = lambda part: None
) -> Evidence:
    outputs: list[list[float]] = []
    for passage in passages(sentences):
        outputs += await engine.classify(passage)
        advanced(len(outputs) / len(sentences))
    return await asyncio.to_thread(Evidence.of, sentences, outputs, shipped_ngrams())


def _how_to_probabilities(log_odds: Array, lengths: Array) -> Array:
    """The probability that each sentence is part of a how-to guide, judged from it and its neighbours."""
    places, sums = np.arange(len(lengths)), np.cumsum([[0, *(log_odds * lengths)], [0, *lengths]], axis=1)
    first, end = (places - HOW_TO_SENTENCES // 2).clip(0), (places + HOW_TO_SENTENCES // 2 + 1).clip(max=len(lengths))
    weighted, characters = sums[:, end] - sums[:, first]
    return (1 + np.tanh(weighted / characters)) / 2  # A logistic curve, twice as steep as for a lone sentence.


def passages(sentences: Sequence[str]) -> list[Sequence[str]]:
    """Split sentences into passages of about equal length, so that none is too short to have context."""
    ends = np.cumsum([len(sentence) for sentence in sentences])
    count = -(-ends[-1] // PASSAGE_CHARACTERS)
    edges = [0, *np.searchsorted(ends, ends[-1] * np.arange(1, count) / count).tolist(), len(sentences)]
    return [sentences[start:end] for start, end in pairwise(edges) if start < end]
