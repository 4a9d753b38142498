"""Encoders for the detector, each fine-tuned for the same processor time, on short validation passages."""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from steerboard.detect.training import corpora
from steerboard.detect.training.finetune import SHAPES, Trainer, TrainingConfig
from steerboard.detect.training.samples import excerpt
from steerboard.lm.weights import fetch

ENCODERS = {
    "distilroberta": TrainingConfig("distilbert/distilroberta-base", steps=0),
    "granite": TrainingConfig("ibm-granite/granite-embedding-30m-english", steps=0, learning_rate=1.5e-3),
    "modernbert": TrainingConfig("answerdotai/ModernBERT-base", steps=0, layers=7),
}
WORDS, OF_A_SOURCE = 40, 70


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoders", nargs="*", default=list(ENCODERS), help=f"any of {', '.join(ENCODERS)}")
    parser.add_argument("--minutes", type=float, default=6, help="of one core, for each")
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps the prepared texts")
    options = parser.parse_args()

    texts, rng = corpora.load(options.cache), random.Random(0)
    sources = defaultdict(list)
    for text in texts:
        if text.split == "validation" and text.kind in ("human", "written"):
            sources[text.source, text.kind].append(text)
    tried = [text for own in sources.values() for text in rng.sample(own, min(len(own), OF_A_SOURCE))]
    passages = [excerpt(text.pieces, WORDS, rng, mid_sentence=0) for text in tried]
    by_llm = np.array([text.kind == "written" for text in tried])

    print("| Encoder | Tokens seen | AUROC | Caught at 5% false alarms |\n|---|---|---|---|")
    for name in options.encoders:
        recipe = ENCODERS[name]
        trainer = Trainer(recipe, fetch(recipe.encoder, chat=False), [t for t in texts if t.split == "train"], 1)
        began = time.process_time()
        while (progress := (time.process_time() - began) / (60 * options.minutes)) < 1:
            trainer.take_step(progress)
        scores = np.array(trainer.log_odds(passages))
        caught = np.mean(scores[by_llm] > np.quantile(scores[~by_llm], 0.95))
        tokens = trainer.step * sum(count * length for count, length in SHAPES)
        print(f"| {name} | {tokens:,} | {roc_auc_score(by_llm, scores):.3f} | {caught:.0%} |", flush=True)


if __name__ == "__main__":
    main()
