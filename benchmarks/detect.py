"""The detector on texts left out of its fitting: `python -m benchmarks.detect`."""

import random
from collections.abc import Sequence

import numpy as np
from scipy.stats import bootstrap

import steerboard
from benchmarks.machine import scratch_home
from steerboard.detect.refit import LEFT_OUT
from steerboard.detect.splicing import group_topics, splice_many
from steerboard.files.corpora import read_corpus
from steerboard.measures.intervals import Rate

SAMPLE = 60


def text_sets() -> dict[str, list[tuple[str, float]]]:
    """Texts with their true shares."""
    randomness = random.Random(0)
    outfox = [row for row in read_corpus("detection/outfox.jsonl.gz") if row["id"].startswith(LEFT_OUT)]
    liang = read_corpus("detection/liang.jsonl.gz")
    whole = {
        "outfox, students": [row for row in outfox if not row["llm_spans"]],
        "outfox, GPT-3.5": [row for row in outfox if row["llm_spans"]],
        "liang, TOEFL essays": [row for row in liang if row["domain"] == "non-native-essay"],
        "liang, human abstracts": [row for row in liang if row["domain"] == "abstract" and not row["llm_spans"]],
        "liang, GPT-3.5": [row for row in liang if row["llm_spans"]],
    }
    sets = {
        name: [(row["text"], float(bool(row["llm_spans"]))) for row in randomness.sample(rows, SAMPLE)]
        for name, rows in whole.items()
    }
    spliced = [text for text in splice_many(group_topics(outfox), 3 * SAMPLE, randomness) if 0 < text.share < 1]
    return sets | {"outfox, spliced": [(" ".join(text.sentences), text.share) for text in spliced[:SAMPLE]]}


def mean(values: Sequence[float]) -> str:
    low, high = bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    return f"{np.mean(values):.3f} ({low:.3f} to {high:.3f})"


def main() -> None:
    with scratch_home():
        for name, texts in text_sets().items():
            shares, errors, flagged, covered = [], [], 0, 0
            documents = steerboard.detect_text([text for text, _ in texts]).documents
            for found, (_, truth) in zip(documents, texts, strict=True):
                if found.share is not None and found.interval:
                    shares.append(found.share)
                    errors.append(abs(found.share - truth))
                    flagged += any(sentence.flagged for sentence in found.sentences)
                    covered += found.interval[0] <= truth <= found.interval[1]
            print(f"{name}: mean share {mean(shares)}; mean error {mean(errors)}")
            print(f"  any flag {Rate(count=flagged, total=len(shares))}")
            print(f"  interval holds the truth {Rate(count=covered, total=len(shares))}", flush=True)


if __name__ == "__main__":
    main()
