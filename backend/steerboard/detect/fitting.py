"""Fitting the detector. Its threshold and intervals are set on kinds of writing that were left out of all the rest."""

import random
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from steerboard.measures.intervals import Rate
from steerboard.methods.pald import detector
from steerboard.methods.pald.authorship import Habits, RunModel, Voices
from steerboard.methods.pald.kinds import Kind, plainness
from steerboard.methods.pald.share import Array
from steerboard.methods.pald.splicing import KnownText, Topic, splice_many
from steerboard.training.probe import Probe

BLOCKS = [2, 14]
PENALTY, KIND_PENALTY = 0.01, 0.3  # On the mean loss.
TEXTS_OF_A_KIND = 200
FOLDS = 3
LONG_ENOUGH = 8  # Sentences, to measure how those of one text vary.
# These two are shares of the spread between all texts.
DRIFT = 0.5  # One writer drifts less, but a long text may quote others, or have several.
NEW_SOURCE = 0.4  # How far other people's writing of a known kind may lie from the corpus.
MASSES = [percent / 100 for percent in range(80, 100)]

Kinds = Mapping[str, Sequence[Topic]]
States = Callable[[Sequence[str]], Array]  # A row for each sentence.
Evidence = Mapping[str, float]  # By sentence.


def fit_detector(kinds: Kinds, states: States, **about: Any) -> detector.Detector:
    randomness = random.Random(0)
    samples = {name: randomness.sample(own, min(len(own), TEXTS_OF_A_KIND)) for name, own in kinds.items()}
    paired = {name: own for name in kinds if (own := [topic for topic in samples[name] if topic.llm])}
    spliced = {name: splice_many(topics, TEXTS_OF_A_KIND, randomness) for name, topics in paired.items()}

    unseen, seen = left_out_evidence(kinds, states)
    habits = fit_habits([topic for topics in samples.values() for topic in topics], unseen)
    voices = {
        name: fit_voices(topics, seen, habits, NEW_SOURCE * habits.voices.level_spread)
        for name, topics in paired.items()
    }
    means = {name: np.array([_mean_state(text.sentences, states) for text in texts]) for name, texts in spliced.items()}

    def known_kinds(without: str | None = None, fold: int | None = None) -> list[Kind]:
        rows = {
            name: means[name][[_fold(text.topic) != fold for text in texts]]
            for name, texts in spliced.items()
            if name != without
        }
        return [Kind(name=name, resemblance=each, voices=voices[name]) for name, each in _resemblances(rows).items()]

    strangers = {name: known_kinds(without=name) for name in kinds}
    familiar = fit_familiarity(spliced, means, strangers, [known_kinds(fold=fold) for fold in range(FOLDS)])
    fitted = detector.Detector(
        **about,
        blocks=BLOCKS,
        probe=fit_probe(kinds, states),
        habits=habits,
        kinds=known_kinds(),
        familiar=familiar,
        odds=Probe(weights=[1], bias=0),
        human_scores=[],
    )

    def as_stranger(name: str, text: Sequence[str]) -> RunModel:
        resemblances = np.array([kind.resemblance.log_odds(_mean_state(text, states)) for kind in strangers[name]])
        signs = detector.Signs(detector.as_evidence(text, [unseen[each] for each in text]), resemblances)
        return fitted.model_copy(update={"kinds": strangers[name]}).run_model(text, signs)

    humans = [as_stranger(name, topic.human) for name, topics in samples.items() for topic in topics]
    return calibrated(
        fitted, humans, [(as_stranger(name, t.sentences), t.share) for name in spliced for t in spliced[name]]
    )


def left_out_evidence(kinds: Kinds, states: States) -> tuple[Evidence, Evidence]:
    """From a probe that has not seen a sentence's kind, and from one that has seen its kind but not its topic."""

    def by_turns(turns: Iterable[Any], turn_of: Callable[[str, Topic], Any]) -> Evidence:
        evidence: dict[str, float] = {}
        for turn in turns:
            rest = {name: [topic for topic in own if turn_of(name, topic) != turn] for name, own in kinds.items()}
            held = list(sentences_of(t for name, own in kinds.items() for t in own if turn_of(name, t) == turn))
            evidence.update(zip(held, fit_probe(rest, states).log_odds(states(held)).tolist(), strict=True))
        return evidence

    return by_turns(kinds, lambda name, _: name), by_turns(range(FOLDS), lambda _, topic: _fold(topic.name))


def fit_probe(kinds: Kinds, states: States) -> Probe:
    """In each kind the two authors weigh the same, so that a kind's own words say nothing about either."""
    sentences: list[str] = []
    labels: list[bool] = []
    weights = []
    for topics in kinds.values():
        human, llm = [s for t in topics for s in t.human], [s for t in topics for text in t.llm for s in text]
        own = {by_llm: side for by_llm, side in ((False, human), (True, llm)) if side}
        for by_llm, side in own.items():
            sentences += side
            labels += [by_llm] * len(side)
            size = min(detector.weights_of(each).sum() for each in own.values()) ** 0.5 * len(own)
            weights.append(size * detector.weights_of(side) / detector.weights_of(side).sum())
    return Probe.fit(states(sentences), labels, penalty=PENALTY * len(labels), weights=np.concatenate(weights))


def fit_habits(topics: Sequence[Topic], evidence: Evidence) -> Habits:
    habits = Habits(
        voices=Voices(level=0, level_spread=0, gap=0, gap_spread=0),
        drift=0,
        human_noise=_noise((topic.human for topic in topics), evidence),
        llm_noise=_noise((text for topic in topics for text in topic.llm), evidence),
    )
    voices = fit_voices(topics, evidence, habits)
    return habits.model_copy(update={"voices": voices, "drift": DRIFT * voices.level_spread})


def fit_voices(topics: Sequence[Topic], evidence: Evidence, habits: Habits, doubt: float = 0) -> Voices:
    """By moments: a spread between texts is what is left when the noise within them is taken away."""

    def level(text: Sequence[str], noise: tuple[float, float]) -> Array:
        return np.array(
            detector.level_of(np.array([evidence[each] for each in text]), detector.lengths_of(text), noise)
        )

    def spread(measured: Array) -> float:
        return float(max(measured[:, 0].var() - measured[:, 1].mean(), 0) + doubt**2) ** 0.5

    levels = np.array([level(topic.human, habits.human_noise) for topic in topics])
    pairs = zip(topics, levels, strict=True)
    gaps = np.array([level(text, habits.llm_noise) + human * [-1, 1] for topic, human in pairs for text in topic.llm])
    return Voices(
        level=levels[:, 0].mean(), level_spread=spread(levels), gap=gaps[:, 0].mean(), gap_spread=spread(gaps)
    )


def fit_familiarity(
    spliced: Mapping[str, Sequence[KnownText]],
    means: Mapping[str, Array],
    without_kind: Mapping[str, Sequence[Kind]],
    without_fold: Sequence[Sequence[Kind]],
) -> Probe:
    """Each text is met twice: as a new kind, and as a new topic of a known kind."""
    rows = [
        plainness(np.array([kind.resemblance.log_odds(mean) for kind in known]), len(text.sentences))
        for name, texts in spliced.items()
        for text, mean in zip(texts, means[name], strict=True)
        for known in (without_kind[name], without_fold[_fold(text.topic)])
    ]
    return Probe.fit(rows, [False, True] * (len(rows) // 2), penalty=1)


def calibrated(
    fitted: detector.Detector, humans: Sequence[RunModel], spliced: Sequence[tuple[RunModel, float]]
) -> detector.Detector:
    factors = [detector.text_scores(runs)[1:] for runs, _ in spliced]
    fitted.odds = Probe.fit(factors, [share > 0 for _, share in spliced], penalty=1)
    fitted.human_scores = sorted(detector.text_scores(runs)[0] for runs in humans)

    densities = [(fitted.posterior(runs)[-1], share) for runs, share in spliced]
    for fitted.interval_mass in MASSES:
        bounds = [(*detector.interval(density, fitted.interval_mass), share) for density, share in densities]
        if Rate(count=sum(low <= share <= high for low, high, share in bounds), total=len(bounds)).interval[0] >= 0.95:
            break
    return fitted


def sentences_of(topics: Iterable[Topic]) -> Iterable[str]:
    return (sentence for topic in topics for text in (topic.human, *topic.llm) for sentence in text)


def _resemblances(means: Mapping[str, Array]) -> dict[str, Probe]:
    from sklearn.linear_model import Ridge

    rows = np.concatenate(list(means.values()))
    own = np.repeat(np.eye(len(means)), [len(each) for each in means.values()], axis=0)
    centre, spread = rows.mean(0), rows.std(0) + 1e-9
    ridge = Ridge(KIND_PENALTY * len(rows)).fit((rows - centre) / spread, own)
    return {
        name: Probe.unscaled(slopes, bias, centre, spread)
        for name, slopes, bias in zip(means, ridge.coef_, ridge.intercept_, strict=True)
    }


def _noise(texts: Iterable[Sequence[str]], evidence: Evidence) -> tuple[float, float]:
    from scipy.optimize import nnls

    long = [text for text in texts if len(text) >= LONG_ENOUGH]
    own = [np.array([evidence[each] for each in text]) for text in long]
    squares = np.concatenate([(each - each.mean()) ** 2 * len(each) / (len(each) - 1) for each in own])
    lengths = np.concatenate([detector.lengths_of(text) for text in long])
    constant, falling = nnls(np.stack([np.ones(len(lengths)), lengths**-0.5], 1), squares)[0]
    return float(constant), float(falling)


def _mean_state(text: Sequence[str], states: States) -> Array:
    return np.average(states(text), 0, detector.weights_of(text))


def _fold(topic: str) -> int:
    return zlib.crc32(topic.encode()) % FOLDS
