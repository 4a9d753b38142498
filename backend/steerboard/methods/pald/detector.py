"""Steerboard's detector: each sentence's evidence from one forward pass, a model of authorship runs, and a gate."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from steerboard.measures.intervals import Rate
from steerboard.methods.pald import language, share
from steerboard.methods.pald.authorship import Habits, RunModel
from steerboard.methods.pald.gate import FALSE_ALARM_RATE, Calibration, Verdict, texts_needed, threshold_for
from steerboard.methods.pald.kinds import Kind, likeliest
from steerboard.methods.pald.share import GRID, Array
from steerboard.training.probe import Probe

if TYPE_CHECKING:
    from steerboard.serving.client import Engine

PATH = Path(__file__).with_name("detector.json")
BUILT_IN = "Built-in"
TOGETHER = 32  # Sentences in one request.
SHORTEST, USUAL, WINDOW = 4, 12, 24  # Sentences.
RESOLUTION = 0.02  # Authors change inside sentences too, so no interval claims to be surer than this.
BARS = 21
FULL_WEIGHT = 100  # Characters. A shorter sentence weighs less.
UNLIKELY = 1 / 3  # A chance below which an unflagged text has "no clear sign".
ENOUGH_WORDS = 50  # With fewer, no sign means little.
LEAST_SPREAD = 0.5

Evidence = Sequence[float | None]  # Each sentence's own log-odds. None where it is not English prose.


@dataclass(frozen=True)
class Signs:
    """What one forward pass says about a text."""

    evidence: Evidence
    resemblances: Array | None = None  # To each known kind of writing.


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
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
    model: str
    revision: str | None
    blocks: list[int]
    probe: Probe
    habits: Habits
    kinds: list[Kind]
    familiar: Probe  # From how plainly a text is of one of those, to the log-odds that it is.
    odds: Probe  # From a text's log Bayes factor to the log-odds that it holds any LLM text.
    human_scores: list[float]
    interval_mass: float = 0.95  # How much of the distribution held the truth in 95% of the calibration's texts.

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    async def weigh(
        self, sentences: Sequence[str], engine: "Engine", advanced: Callable[[float], None] = lambda part: None
    ) -> Signs:
        """Each sentence is read by itself, so its place in the text and its neighbours cannot count."""
        probed = []
        for start in range(0, len(sentences), TOGETHER):
            probed.append(self.probed(await engine.states(sentences[start : start + TOGETHER], self.blocks)))
            advanced(min(1, (start + TOGETHER) / len(sentences)))
        return await asyncio.to_thread(signs_of, sentences, np.concatenate(probed))

    def probed(self, states: ArrayLike) -> Array:
        """For each sentence: its evidence, and then its resemblance to each kind."""
        states = np.asarray(states, float)
        return np.stack([each.log_odds(states) for each in (self.probe, *(kind.resemblance for kind in self.kinds))], 1)

    def read(
        self,
        sentences: Sequence[str],
        signs: Signs,
        rate: float = FALSE_ALARM_RATE,
        calibration: Calibration | None = None,
    ) -> Reading:
        runs = self.run_model(sentences, signs, calibration)
        (score, chance, by_llm, density), threshold = self.posterior(runs), self.threshold(rate, calibration)
        weighed = ~np.isnan(runs.evidence)
        flagged = (score > threshold) & weighed & (by_llm >= by_llm.max(where=weighed, initial=0).clip(max=0.5))
        estimate = share.median(density) if weighed.any() else share.mean(density)
        low, high = interval(density, self.interval_mass) if weighed.any() else (0, 1)
        humans = calibration.scores if calibration else self.human_scores
        return Reading(
            verdict=_verdict(flagged.tolist(), chance, high, sum(len(each.split()) for each in sentences)),
            share=round(estimate, 3),
            interval=(low, high),
            distribution=np.bincount(np.rint(GRID * (BARS - 1)).astype(int), density).round(4).tolist(),
            chance=round(chance, 4),
            text_score=score,
            threshold=threshold,
            humans_as_high=Rate(count=sum(each >= score for each in humans), total=len(humans)),
            scores=(chance * by_llm).tolist(),
            flagged=flagged.tolist(),
        )

    def run_model(self, sentences: Sequence[str], signs: Signs, calibration: Calibration | None = None) -> RunModel:
        voices = [(1.0, self.habits.voices)]
        if calibration:
            voices = [
                (1, self.habits.voices.model_copy(update=calibration.model_dump(include={"level", "level_spread"})))
            ]
        elif signs.resemblances is not None:
            chance, own = likeliest(self.kinds, self.familiar, signs.resemblances, len(sentences))
            voices = [(chance, own), (1 - chance, self.habits.voices)]
        return RunModel(np.array(signs.evidence, float), lengths_of(sentences), self.habits, voices)

    def posterior(self, runs: RunModel) -> tuple[float, float, Array, Array]:
        """The text's score; the chance of any LLM text; each sentence's, given some; and the share's distribution."""
        (score, log_factor), (by_llm, shares) = text_scores(runs), runs.given_any()
        log_odds = 0 if np.isnan(runs.evidence).all() else self.odds.log_odds([log_factor])
        chance = float(np.exp(-np.logaddexp(0, -log_odds)))
        return score, chance, by_llm, chance * shares + (1 - chance) * (GRID == 0)

    def threshold(self, rate: float, calibration: Calibration | None = None) -> float:
        """Too few texts of one's own to vouch for a rate can raise the threshold, and never lower it."""
        built_in = threshold_for(self.human_scores, rate)
        if calibration is None:
            return built_in
        own = threshold_for(calibration.scores, rate)
        return own if len(calibration.scores) >= texts_needed(rate) else max(own, built_in)

    def calibrate(self, name: str, texts: Sequence[Sequence[str]], evidence: Sequence[Evidence]) -> Calibration:
        """Each human text is scored at the level that the others give, as a new one would be."""
        models = [self.run_model(text, Signs(own)) for text, own in zip(texts, evidence, strict=True)]
        models = [model for model in models if not np.isnan(model.evidence).all()]
        levels, doubts = np.array(
            [level_of(model.evidence, model.lengths, self.habits.human_noise) for model in models]
        ).T

        def learnt_from(own: Array, doubt: Array) -> dict[str, float]:
            spread = max(LEAST_SPREAD**2, own.var(ddof=1) - doubt.mean()) + self.habits.voices.level_spread**2 / len(
                own
            )
            return {"level": round(float(own.mean()), 4), "level_spread": round(float(spread**0.5), 4)}

        scores = []
        for place, model in enumerate(models):
            voices = self.habits.voices.model_copy(
                update=learnt_from(np.delete(levels, place), np.delete(doubts, place))
            )
            scores.append(text_scores(replace(model, voices=[(1, voices)]))[0])
        return Calibration(name=name, detector=self.fingerprint, scores=sorted(scores), **learnt_from(levels, doubts))


def signs_of(sentences: Sequence[str], probed: Array) -> Signs:
    return Signs(as_evidence(sentences, probed[:, 0].tolist()), np.average(probed[:, 1:], 0, weights_of(sentences)))


def as_evidence(sentences: Sequence[str], log_odds: Sequence[float]) -> Evidence:
    return [None if doubt else round(own, 3) for own, doubt in zip(log_odds, language.doubtful(sentences), strict=True)]


def lengths_of(sentences: Sequence[str]) -> Array:
    return np.array([len(sentence) for sentence in sentences], float)


def weights_of(sentences: Sequence[str]) -> Array:
    return np.minimum(lengths_of(sentences), FULL_WEIGHT)


def level_of(evidence: Array, lengths: Array, noise: tuple[float, float]) -> tuple[float, float]:
    """The mean evidence of one author's text, and that mean's variance."""
    precisions = np.isfinite(evidence) / (noise[0] + noise[1] / np.sqrt(lengths))
    return float(np.average(np.nan_to_num(evidence), weights=precisions)), float(1 / precisions.sum())


def text_scores(runs: RunModel) -> tuple[float, float]:
    """The score that the gate tests, and the log Bayes factor that the chance comes from.

    Both begin as the mean factor of the text's windows. No model of people is exact, so high factors still grow more
    common with length. The score is therefore per sentence, and so is the factor of a long text.
    """
    windows = np.array_split(np.arange(len(runs.evidence)), -(-len(runs.evidence) // WINDOW))
    factors = [
        replace(runs, evidence=runs.evidence[each], lengths=runs.lengths[each]).log_bayes_factor() for each in windows
    ]
    log_factor = float(np.logaddexp.reduce(factors) - np.log(len(factors)))
    score = log_factor - float(np.log(max(len(runs.evidence), SHORTEST) / USUAL))
    return round(score, 3), min(score, log_factor)


def interval(density: Array, mass: float) -> tuple[float, float]:
    low, high = share.shortest_interval(density, mass)
    return round(max(0, low - RESOLUTION), 3), round(min(1, high + RESOLUTION), 3)


def _verdict(flagged: Sequence[bool], chance: float, highest_share: float, words: int) -> Verdict:
    if any(flagged):
        return "all" if all(flagged) else "some"
    return "none" if chance < UNLIKELY and highest_share < 1 and words >= ENOUGH_WORDS else "cannot tell"


@cache
def shipped() -> Detector:
    return Detector.model_validate_json(PATH.read_bytes())
