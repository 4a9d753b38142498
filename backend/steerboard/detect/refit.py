"""Fit the detector: `python -m steerboard.detect.refit`."""

import argparse
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
from safetensors.numpy import load_file, save_file
from tqdm import tqdm

from steerboard import settings
from steerboard.detect.corpora import fitting_topics
from steerboard.detect.fitting import BLOCKS, fit_detector, sentences_of
from steerboard.methods.pald import detector
from steerboard.methods.pald.share import Array
from steerboard.serving.embedded import hardware
from steerboard.serving.embedded.features import sentence_state
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.passage import Passage, Span
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.embedded.tuning import tune
from steerboard.serving.models import SMALL
from steerboard.serving.weights import fetch, revision_of

TOGETHER = 12  # Sentences in one pass.
SAVED_EVERY = 5_000


class States:
    """Sentences' states, read in this process. A cache file spares later fits and benchmarks the reading."""

    def __init__(self, cache: Path | None = None) -> None:
        self.revision, self._cache = revision_of(fetch(SMALL.source)), cache
        self._prefix = f"{self.revision} {BLOCKS} "
        self._known = load_file(cache) if cache and cache.exists() else {}

    @cached_property
    def reader(self) -> Reader:
        hardware.use_threads(settings.threads())
        return tune(LocalModel(fetch(SMALL.source), hardware.pick_device()))

    def __call__(self, sentences: Sequence[str]) -> Array:
        new = [each for each in dict.fromkeys(sentences) if self._prefix + each not in self._known]
        for start in tqdm(range(0, len(new), TOGETHER), "Reading", disable=len(new) < SAVED_EVERY):
            self._read(new[start : start + TOGETHER])
            if self._cache and (start + TOGETHER >= len(new) > TOGETHER or (start + TOGETHER) % SAVED_EVERY < TOGETHER):
                save_file(self._known, self._cache)
        return np.array([self._known[self._prefix + each] for each in sentences], np.float32)

    def _read(self, sentences: Sequence[str]) -> None:
        steps = [sentence_state(self.reader.model, each, BLOCKS) for each in sentences]
        passages = [cast(Passage, next(each)) for each in steps]
        self.reader.read([Span(passage, passage.unread) for passage in passages])
        for sentence, each in zip(sentences, steps, strict=True):
            self._known[self._prefix + sentence] = np.array(next(each), np.float16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=detector.PATH, help="the file to write (default: the package's)")
    parser.add_argument("--cache", type=Path, help="a file that keeps the sentences' states for the next time")
    options = parser.parse_args()

    kinds, states = fitting_topics(), States(options.cache)
    states([sentence for topics in kinds.values() for sentence in sentences_of(topics)])
    fitted = fit_detector(kinds, states, model=SMALL.source, revision=states.revision)
    options.out.write_text(fitted.model_dump_json() + "\n", encoding="utf-8")
    print(f"Wrote {options.out}")


if __name__ == "__main__":
    main()
