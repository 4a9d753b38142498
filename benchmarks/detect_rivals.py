"""PaLD, Fast-DetectGPT and Binoculars on texts of `benchmarks.detect`: `python -m benchmarks.detect_rivals`.

All read with SmolLM2-135M-Instruct, and are calibrated without the source and generators that they are tried on.
"""

import random
from collections.abc import Sequence
from itertools import cycle, islice

import numpy as np

from benchmarks.detect import FOR_RIVALS, LEFT_OUT, Tried, report, spliced
from steerboard.detect.corpora import fitting_topics
from steerboard.detect.refit import States
from steerboard.methods.pald import changepoints, scorers, search
from steerboard.methods.pald.networks import Binoculars
from steerboard.methods.pald.published import Calibrated
from steerboard.methods.pald.search import Scorer
from steerboard.methods.pald.settings import Settings
from steerboard.methods.pald.splicing import KnownText, splice
from steerboard.serving.embedded.features import score_sentences
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.models import SMALL

SEARCHED = 4  # Of each source.
SHARES = (0, 0.25, 0, 0.5, 0, 0.75, 1)
CALIBRATION, THRESHOLD_TEXTS = 105, 28
MOST_SEARCHED = 8  # Sentences.


def fast_detectgpt(reader: Reader) -> Scorer:
    return lambda texts: [
        scorers.curvature(next(reader.run(score_sentences(reader.model, [text], 0)))[0]) for text in texts
    ]


def calibration_without(source: str) -> list[KnownText]:
    """A topic gives the same text whichever source is left out, so that most are scored only once."""
    topics = [topic for topics in fitting_topics(source, LEFT_OUT[source]).values() for topic in topics if topic.llm]
    topics.sort(key=lambda topic: random.Random(topic.name).random())
    texts = (
        splice(topic, (randomness := random.Random(f"{topic.name}.")).choice(SHARES), randomness)
        for topic in cycle(topics)
    )
    return list(islice(filter(None, texts), CALIBRATION))


def rivals(name: str, scorer: Scorer, known: Sequence[KnownText], tests: Sequence[KnownText]) -> dict[str, list[Tried]]:
    pald = Calibrated(known, scorer([text.joined for text in known]), levels=5)
    sample = [pair for text in known[:THRESHOLD_TEXTS] for pair in zip(text.sentences, text.by_llm, strict=True)]
    threshold = changepoints.best_threshold(np.array(scorer([s for s, _ in sample])), np.array([y for _, y in sample]))
    short = [text for text in tests if 0 < text.share < 1 and len(text.sentences) <= MOST_SEARCHED]

    alone, within_pald = [], []
    for text in tests:
        [whole], scores = scorer([text.joined]), scorer(text.sentences)
        share = float(np.average(np.greater(scores, threshold), weights=text.lengths))
        alone.append(Tried(text, text.share, share, None, whole > pald.gate, scores))
        labels = None
        if name == "Fast-DetectGPT" and text in short[:SEARCHED]:
            labels = list(map(float, search.in_windows(text.sentences, scorer, 5, MOST_SEARCHED)))
        estimate = pald.estimate(whole, text.share)
        within_pald.append(Tried(text, text.share, estimate.mode, estimate.covers, whole > pald.gate, labels))
    return {name: alone, f"PaLD on {name}": within_pald}


def main() -> None:
    each_scorer = {
        "Fast-DetectGPT": scorers.remembering(fast_detectgpt(States().reader)),
        "Binoculars": scorers.remembering(Binoculars(SMALL.source, Settings().observer)),
    }
    pooled: dict[str, list[Tried]] = {}
    for source in LEFT_OUT:
        known, tests = calibration_without(source), spliced(source, FOR_RIVALS)
        for name, scorer in each_scorer.items():
            for approach, tried in rivals(name, scorer, known, tests).items():
                pooled.setdefault(approach, []).extend(tried)
        print(f"{source} is done", flush=True)
    for name, tried in pooled.items():
        report(name, tried)


if __name__ == "__main__":
    main()
