"""The encoder in this process, for fitting and benchmarks."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from steerboard.core import settings
from steerboard.detect.model import Evidence, passages
from steerboard.detect.ngrams import Regressions
from steerboard.lm import adapters, hardware, weights
from steerboard.lm.adapters import base_of
from steerboard.serving.encoder.classifier import TokenClassifier


def digest_of(adapter: Path) -> str:
    return hashlib.sha256((adapter / adapters.WEIGHTS).read_bytes()).hexdigest()[:16]


class EvidenceReader:
    """Computes texts' evidence, and caches it in the folder `cache` so that an interrupted or repeated run is quick."""

    def __init__(self, adapter: Path, cache: Path) -> None:
        self._adapter, self._folder = adapter, cache / f"evidence-{digest_of(adapter)}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._ngrams = Regressions.load(adapter)

    @cached_property
    def _classifier(self) -> TokenClassifier:
        source, revision = base_of(self._adapter)
        hardware.use_threads(1)
        base = weights.fetch(source, chat=False, revision=revision)
        return TokenClassifier(base, self._adapter, hardware.pick_device())

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[Evidence]:
        paths = [self._folder / hashlib.sha256(json.dumps(text).encode()).hexdigest() for text in texts]
        if new := {path: text for path, text in zip(paths, texts, strict=True) if not path.exists()}:
            classifier = self._classifier

            def read(path: Path) -> None:
                hardware.use_threads(1)
                outputs = [row for passage in passages(new[path]) for row in classifier.read(passage)]
                path.with_suffix(".part").write_text(json.dumps(outputs))
                path.with_suffix(".part").replace(path)

            with ThreadPoolExecutor(settings.threads()) as workers:
                list(tqdm(workers.map(read, new), "Reading", len(new), disable=None, leave=False))
        found = (json.loads(path.read_text()) for path in paths)
        return [Evidence.of(text, outputs, self._ngrams) for text, outputs in zip(texts, found, strict=True)]
