"""What the detector reads from sentences, in this process, for fitting and benchmarks."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from tqdm import tqdm

from steerboard import settings
from steerboard.detect.fitting import BLOCKS
from steerboard.methods.pald.detector import likelihoods
from steerboard.methods.pald.share import Array
from steerboard.serving import weights
from steerboard.serving.embedded import hardware
from steerboard.serving.embedded.features import read_alone
from steerboard.serving.embedded.model import LocalModel
from steerboard.serving.embedded.passage import Passage, Span
from steerboard.serving.embedded.readers import Reader
from steerboard.serving.embedded.tuning import tune
from steerboard.serving.models import SMALL, UNTUNED
from steerboard.serving.protocol import SentenceAlone

TOGETHER = 16  # Sentences in one pass.
SAVED_EVERY = 200  # Passes.


@cache
def reader_of(source: str) -> Reader:
    hardware.use_threads(settings.threads())
    device = hardware.pick_device()
    return tune(LocalModel(weights.fetch(source, chat=False), device, hardware.pick_dtype(device, parameters=0)))


class Readings:
    """A cache file spares later fits and benchmarks the reading."""

    def __init__(self, cache: Path | None = None) -> None:
        self.revision, self.untuned_revision = (
            weights.revision_of(weights.fetch(model.source, chat=False)) for model in (SMALL, UNTUNED)
        )
        self._cache, self._known = cache, load_file(cache) if cache and cache.exists() else {}

    def states(self, sentences: Sequence[str]) -> Array:
        def read(part: Sequence[str]) -> list[list[float]]:
            return [each.state for each in _read(SMALL.source, part, BLOCKS, predicts=False)]

        return self._remembered(f"{self.revision} {BLOCKS} ", sentences, read)

    def contrasts(self, sentences: Sequence[str]) -> Array:
        def read(part: Sequence[str]) -> list[list[float]]:
            return (likelihoods(_read(SMALL.source, part)) - likelihoods(_read(UNTUNED.source, part))).tolist()

        return self._remembered(f"{self.revision} {self.untuned_revision} ", sentences, read)

    def _remembered(
        self, prefix: str, sentences: Sequence[str], read: Callable[[Sequence[str]], list[list[float]]]
    ) -> Array:
        new = [each for each in dict.fromkeys(sentences) if prefix + each not in self._known]
        parts = [new[start : start + TOGETHER] for start in range(0, len(new), TOGETHER)]
        for number, part in enumerate(tqdm(parts, "Reading", disable=len(parts) < SAVED_EVERY), start=1):
            self._known.update(zip([prefix + each for each in part], np.array(read(part), np.float16), strict=True))
            if self._cache and (number == len(parts) > 1 or number % SAVED_EVERY == 0):
                save_file(self._known, self._cache)
        return np.array([self._known[prefix + each] for each in sentences], np.float32)


def _read(
    source: str, sentences: Sequence[str], blocks: Sequence[int] = (), *, predicts: bool = True
) -> list[SentenceAlone]:
    reader = reader_of(source)
    steps = [read_alone(reader.model, each, blocks, predicts=predicts) for each in sentences]
    reader.read([Span(passage, passage.unread) for passage in map(next, steps) if isinstance(passage, Passage)])
    return [next(reader.run(each)) for each in steps]
