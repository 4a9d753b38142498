"""The detector on files and generators left out of its training: `python -m benchmarks.detect --cache FOLDER`.

The test half of those files' topics set no threshold and chose no design. `--split validation` reads the other half.
"""

import argparse
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from steerboard.detect.model import FILE, Assessment, Detector, Evidence
from steerboard.detect.prose import prose_of
from steerboard.detect.training import corpora, samples
from steerboard.detect.training.corpora import LabelledText
from steerboard.detect.training.reader import EvidenceReader
from steerboard.detect.training.samples import SHORT, WHOLE, Sample
from steerboard.files.corpora import read_corpus
from steerboard.lm.adapters import adapter_folder
from steerboard.measures.intervals import Rate, mean_interval
from steerboard.serving.models import DETECTOR

HUMANS_OF_A_GENRE, WHOLE_OF_A_SOURCE, CHAT_ANSWERS, SHORT_OF_A_SOURCE, SPLICED, NATURAL = 200, 70, 250, 100, 300, 100
PURE_FOR_EACH_MIXED = {"human": 30 / 55, "written": 15 / 55}  # In the set on which shares and sentences are scored.
LENGTHS = (50, 100, 200, 500)  # Words.


@dataclass(frozen=True)
class Tried:
    sample: Sample
    evidence: Evidence
    reading: Assessment

    @property
    def flagged(self) -> bool:
        return any(self.reading.flagged)


class Benchmark:
    def __init__(self, adapter: Path, cache: Path, split: str) -> None:
        self._read, self.detector = (
            EvidenceReader(adapter, cache),
            Detector.model_validate_json((adapter / FILE).read_bytes()),
        )
        texts = [text for text in corpora.load(cache) if text.split == split]
        self.kinds = samples.grouped(texts, lambda text: text.kind)
        self.unseen = [text for text in self.kinds["written"] if text.by_unseen_generator]

    def tried(self, chosen: Iterable[Sample]) -> list[Tried]:
        chosen = list(chosen)
        pairs = zip(chosen, self._read([sample.sentences for sample in chosen]), strict=True)
        return [Tried(sample, evidence, self.detector.read(evidence)) for sample, evidence in pairs]

    def each_source(self, texts: Sequence[LabelledText], count: int, length: tuple[int, int]) -> list[Tried]:
        sources = samples.grouped(texts, lambda text: text.source).values()
        return self.tried(sample for own in sources for sample in samples.excerpts(own, count, [length]))

    def humans(self) -> list[Tried]:
        genres = samples.grouped(self.kinds["human"], lambda text: text.genre).values()
        return self.tried(sample for own in genres for sample in samples.excerpts(own, HUMANS_OF_A_GENRE))

    def mixed(self) -> list[Tried]:
        spliced = self.tried(samples.spliced([*self.kinds["human"], *self.unseen], SPLICED))
        return spliced + self.each_source(self.kinds["mixed"], NATURAL // 2, WHOLE)


def flagged(name: str, tried: Sequence[Tried], *, by_source: bool = False) -> None:
    if tried:
        print(f"{name}: flagged {Rate.among(each.flagged for each in tried)}", flush=True)
    for source in sorted({each.sample.source for each in tried}) if by_source else []:
        flagged(f"  {source}", [each for each in tried if each.sample.source == source])


def shares(name: str, tried: Sequence[Tried]) -> None:
    errors = [abs(each.reading.share - each.sample.share) for each in tried]
    intervals = [(*each.reading.interval, each.sample.share) for each in tried]
    error_low, error_high = mean_interval(errors) or (0, 1)
    texts = [np.array([each.sample.by_llm, each.reading.scores]) for each in tried]
    draws = np.random.default_rng(0).integers(len(texts), size=(200, len(texts)))
    low, high = np.quantile([roc_auc_score(*np.hstack([texts[n] for n in draw])) for draw in draws], [0.025, 0.975])
    print(f"{name}: {len(tried)} texts")
    print(f"  sentence AUROC {roc_auc_score(*np.hstack(texts)):.3f} ({low:.3f} to {high:.3f})")
    print(f"  error of the share {np.mean(errors):.3f} ({error_low:.3f} to {error_high:.3f})")
    print(f"  interval covers {Rate.among(low <= share <= high for low, high, share in intervals)}")
    print(f"  its median width {np.median([high - low for low, high, _ in intervals]):.3f}", flush=True)


def roles(name: str, tried: Sequence[Tried]) -> None:
    named = [each.reading.role for each in tried if each.flagged]
    print(f"{name}, of {len(named)} flagged:", {role: named.count(role) for role in ("written", "unclear", "edited")})


def false_alarms(humans: Sequence[Tried], benchmark: Benchmark) -> None:
    flagged("Human texts", humans, by_source=True)
    for genre in sorted({each.sample.genre for each in humans}):
        flagged(f"  genre {genre}", [each for each in humans if each.sample.genre == genre])
    for fewest, most in zip((25, *LENGTHS), LENGTHS, strict=False):
        flagged(f"  {fewest} to {most} words", [each for each in humans if fewest <= each.sample.words < most])
    print(f"  cannot tell {Rate.among(each.reading.verdict == 'cannot tell' for each in humans)}")
    toefl = [text for text in benchmark.kinds["human"] if (text.source, text.genre) == ("liang", "learner essay")]
    flagged("TOEFL essays", benchmark.each_source(toefl, len(toefl), WHOLE))


def long_texts(benchmark: Benchmark, humans: Sequence[Tried]) -> None:
    """Several people's texts joined end to end, which is the harder case, and whole novels."""
    whole = [each for each in humans if each.sample.words >= 200 and not each.flagged]
    for joined in (4, 16):
        genres = [[each for each in whole if each.sample.genre == genre] for genre in {t.sample.genre for t in whole}]
        groups = [own[start : start + joined] for own in genres for start in range(0, len(own) - joined + 1, joined)]
        parts = [[vars(each.evidence) for each in group] for group in groups]
        evidence = [Evidence(*(np.hstack([e[n] for e in own]) for n in ("lengths", "llm", "edited"))) for own in parts]
        alarms = Rate.among(any(benchmark.detector.read(each).flagged) for each in evidence)
        print(f"{joined} human texts joined: flagged {alarms.count} of {alarms.total}")
    novel = prose_of(read_corpus("long_documents/books.jsonl.gz")[1]["text"]).readable
    flagged("A novel of 32,000 words", benchmark.tried([Sample("books", "fiction", novel, [0.0] * len(novel))]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="a folder that keeps texts and evidence")
    parser.add_argument("--adapter", type=Path, default=adapter_folder(DETECTOR.source))
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    benchmark = Benchmark(**vars(parser.parse_args()))

    long = [text for text in benchmark.unseen if len(text.words) >= 100]
    flagged("Whole LLM texts", whole := benchmark.each_source(long, WHOLE_OF_A_SOURCE, WHOLE), by_source=True)
    answers = [text for text in long if text.source == "alpaca_eval"]
    flagged("Chat answers", benchmark.each_source(answers, CHAT_ANSWERS, WHOLE))
    flagged(
        "25 to 50 words", short := benchmark.each_source(benchmark.unseen, SHORT_OF_A_SOURCE, SHORT), by_source=True
    )
    mixed = benchmark.mixed()
    flagged("Mixed, a third or more LLM", [each for each in mixed if each.sample.share >= 1 / 3], by_source=True)
    false_alarms(humans := benchmark.humans(), benchmark)

    rng, pure = random.Random(0), {"human": humans, "written": whole + short}
    added = [rng.sample(pure[kind], round(part * len(mixed))) for kind, part in PURE_FOR_EACH_MIXED.items()]
    shares("55% mixed, 30% human, 15% LLM", [*mixed, *added[0], *added[1]])
    shares("Mixed texts alone", mixed)

    flagged("Edited texts", edited := benchmark.each_source(benchmark.kinds["edited"], 100, WHOLE))
    roles("Edited texts", edited)
    roles("Written texts", whole)
    long_texts(benchmark, humans)


if __name__ == "__main__":
    main()
