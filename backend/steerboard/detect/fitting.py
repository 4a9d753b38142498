"""Fitting the detector. Everything after the probe is calibrated on kinds of writing that the probe has not seen."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from steerboard.measures.intervals import Rate
from steerboard.methods.pald import detector
from steerboard.methods.pald.authorship import Habits, RunModel
from steerboard.methods.pald.share import Array
from steerboard.methods.pald.splicing import Topic, splice_many
from steerboard.training.probe import Probe

BLOCKS = [2, 14]
PENALTY = 0.01  # On the mean loss.
FULL_WEIGHT = 100  # Characters. A shorter sentence weighs less.
TEXTS_OF_A_KIND = 200
# Of the spread between texts. One writer drifts less, but a long text may quote others, or have several.
DRIFT = 0.5
MASSES = [percent / 100 for percent in range(80, 100)]
LONG_ENOUGH = 8  # Sentences, to measure how those of one text vary.

Kinds = Mapping[str, Sequence[Topic]]
States = Callable[[Sequence[str]], Array]  # A row for each sentence.
Weighed = tuple[Array, Array]  # One author's text: its sentences' evidence, and their lengths.


def fit_detector(kinds: Kinds, states: States, **about: Any) -> detector.Detector:
    unseen: dict[str, float] = {}
    for kind, topics in kinds.items():
        probe = fit_probe({other: kinds[other] for other in kinds if other != kind}, states)
        sentences = list(sentences_of(topics))
        unseen.update(zip(sentences, probe.log_odds(states(sentences)).tolist(), strict=True))
    return calibrated(fit_probe(kinds, states), kinds, unseen, **about)


def fit_probe(kinds: Kinds, states: States) -> Probe:
    """In each kind the two authors weigh the same, so that a kind's own words say nothing about either."""
    sentences: list[str] = []
    labels: list[bool] = []
    weights = []
    for topics in kinds.values():
        sides = {
            False: [s for topic in topics for s in topic.human],
            True: [s for t in topics for x in t.llm for s in x],
        }
        own = {side: np.minimum([len(each) for each in texts], FULL_WEIGHT) for side, texts in sides.items() if texts}
        for side, each in own.items():
            sentences += sides[side]
            labels += [side] * len(each)
            weights.append(each / each.sum() * min(part.sum() for part in own.values()) ** 0.5 * len(own))
    return Probe.fit(states(sentences), labels, penalty=PENALTY * len(labels), weights=np.concatenate(weights))


def calibrated(probe: Probe, kinds: Kinds, unseen: Mapping[str, float], **about: Any) -> detector.Detector:
    randomness = random.Random(0)
    samples = [randomness.sample(topics, min(len(topics), TEXTS_OF_A_KIND)) for topics in kinds.values()]

    def weighed(text: Sequence[str]) -> Weighed:
        return np.array([unseen[each] for each in text]), np.array([len(each) for each in text], float)

    def runs(text: Sequence[str]) -> RunModel:
        return detector.run_model(text, detector.as_evidence(text, [unseen[each] for each in text]), habits)

    habits = fit_habits([(weighed(each.human), list(map(weighed, each.llm))) for topics in samples for each in topics])
    paired = [own for topics in samples if (own := [topic for topic in topics if topic.llm])]
    spliced = [text for topics in paired for text in splice_many(topics, TEXTS_OF_A_KIND, randomness)]
    factors = [detector.text_scores(runs(text.sentences))[1:] for text in spliced]
    odds = Probe.fit(factors, [text.share > 0 for text in spliced], penalty=1)
    humans = sorted(detector.text_scores(runs(topic.human))[0] for topics in samples for topic in topics)
    fitted = detector.Detector(**about, blocks=BLOCKS, probe=probe, habits=habits, odds=odds, human_scores=humans)

    densities = [fitted.posterior(runs(text.sentences))[-1] for text in spliced]
    for mass in MASSES:
        bounds = (detector.interval(density, mass) for density in densities)
        if (
            Rate(
                count=sum(low <= text.share <= high for (low, high), text in zip(bounds, spliced, strict=True)),
                total=len(spliced),
            ).interval[0]
            >= 0.95
        ):
            break
    return fitted.model_copy(update={"interval_mass": mass})


def fit_habits(topics: Sequence[tuple[Weighed, Sequence[Weighed]]]) -> Habits:
    """By moments: a spread between texts is what is left when the noise within them is taken away."""
    human_noise = _noise(human for human, _ in topics)
    llm_noise = _noise(text for _, texts in topics for text in texts)
    levels = np.array([detector.level_of(*human, human_noise) for human, _ in topics])
    gaps = np.array(
        [
            np.add(detector.level_of(*text, llm_noise), [-level, doubt])
            for (level, doubt), (_, texts) in zip(levels, topics, strict=True)
            for text in texts
        ]
    )
    return Habits(
        level=levels[:, 0].mean(),
        level_spread=_spread(levels),
        drift=DRIFT * _spread(levels),
        gap=gaps[:, 0].mean(),
        gap_spread=_spread(gaps),
        human_noise=human_noise,
        llm_noise=llm_noise,
    )


def sentences_of(topics: Iterable[Topic]) -> Iterable[str]:
    return (sentence for topic in topics for text in (topic.human, *topic.llm) for sentence in text)


def _noise(texts: Iterable[Weighed]) -> tuple[float, float]:
    from scipy.optimize import nnls

    long = [text for text in texts if len(text[0]) >= LONG_ENOUGH]
    squares = np.concatenate([(own - own.mean()) ** 2 * len(own) / (len(own) - 1) for own, _ in long])
    lengths = np.concatenate([lengths for _, lengths in long])
    constant, falling = nnls(np.stack([np.ones(len(lengths)), lengths**-0.5], 1), squares)[0]
    return float(constant), float(falling)


def _spread(measured: Array) -> float:
    """Rows of a value and its variance."""
    return float(max(measured[:, 0].var() - measured[:, 1].mean(), 0) ** 0.5)
