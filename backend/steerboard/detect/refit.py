"""Fit the detector: `python -m steerboard.detect.refit`."""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from steerboard import settings
from steerboard.detect import detector
from steerboard.detect.splicing import KnownText, group_topics, splice_many
from steerboard.files.corpora import read_corpus
from steerboard.methods import pald
from steerboard.serving.embedded.features import score_sentences
from steerboard.serving.embedded.hardware import use_threads
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.tuning import tune
from steerboard.serving.models import SMALL
from steerboard.serving.protocol import SentenceFeatures
from steerboard.serving.weights import fetch
from steerboard.training.probe import Probe

TEXTS_FROM = {"outfox": 400, "glimpse": 450, "adadetect": 650}
LEFT_OUT = "outfox-test"
BLOCK = 14
PENALTY = 100.0
LEVELS = 11

Features = Sequence[SentenceFeatures]


def fitting_texts() -> list[KnownText]:
    randomness, texts = random.Random(0), []
    for corpus, count in TEXTS_FROM.items():
        rows = [row for row in read_corpus(f"detection/{corpus}.jsonl.gz") if not row["id"].startswith(LEFT_OUT)]
        texts += splice_many(group_topics(rows), count, randomness)
    return texts


def fit_probe(texts: Sequence[KnownText], features: Sequence[Features]) -> Probe:
    rows = [detector.feature_row(sentence) for text in features for sentence in text]
    return Probe.fit(rows, [by_llm for text in texts for by_llm in text.by_llm], penalty=PENALTY)


def fit_detector(texts: Sequence[KnownText], features: Sequence[Features], revision: str | None) -> detector.Detector:
    # Calibrating on texts that the probe has seen would promise too much, so each is scored by a probe that has not.
    evidence: dict[int, pald.Array] = {}
    for seen, unseen in GroupKFold(5).split(texts, groups=[text.topic for text in texts]):
        probe = fit_probe([texts[place] for place in seen], [features[place] for place in seen])
        evidence |= {place: detector.sentence_evidence(probe, features[place]) for place in unseen}

    short: list[list[float]] = [[] for _ in range(LEVELS)]
    long: list[list[float]] = [[] for _ in range(LEVELS)]
    for place, text in enumerate(texts):
        score = detector.text_score(detector.sentence_scores(evidence[place]), list(map(len, text.sentences)))
        levels = short if len(text.sentences) < detector.SHORT_TEXT else long
        levels[round(text.share * (LEVELS - 1))].append(round(score, 4))

    human = [pald.run_evidence(evidence[place]) for place, text in enumerate(texts) if text.share == 0]
    return detector.Detector(
        model=SMALL.source,
        revision=revision,
        block=BLOCK,
        probe=fit_probe(texts, features),
        threshold=float(np.quantile(human, 1 - detector.FALSE_ALARM_RATE, method="higher")),
        short_levels=short,
        long_levels=long,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=detector.PATH, help="the file to write (default: the package's own)"
    )
    options = parser.parse_args()

    texts = fitting_texts()
    use_threads(settings.threads())
    model = LocalModel(fetch(SMALL.source))
    reader = tune(model)
    features = [next(reader.run(score_sentences(model, text.sentences, BLOCK))) for text in tqdm(texts, "Reading")]
    options.out.write_text(fit_detector(texts, features, model.revision).model_dump_json() + "\n", encoding="utf-8")
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
