"""Validation and test samples, made from the corpora that are held out from training."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from steerboard.detect.prose import FEWEST_WORDS
from steerboard.detect.training.corpora import LabelledText, Piece
from steerboard.detect.training.windows import count_words, excerpt

SHORT, WHOLE = (FEWEST_WORDS, 50), (10_000, 10_000)  # Ranges of words.
ANY_LENGTH = (SHORT, (50, 100), (100, 200), WHOLE)


@dataclass(frozen=True)
class Sample:
    source: str
    genre: str
    sentences: list[str]
    llm_parts: list[float]  # The share of each sentence that an LLM wrote.

    @classmethod
    def of(cls, text: LabelledText, pieces: Iterable[Piece]) -> "Sample":
        sentences: list[list[Piece]] = []
        for piece in pieces:
            if not (piece.continues and sentences):
                sentences.append([])
            sentences[-1].append(piece)
        parts = [
            np.average([p.author != "human" for p in own], weights=[len(p.plain) for p in own]) for own in sentences
        ]
        joined = [" ".join(piece.plain for piece in own) for own in sentences]
        return cls(text.source, text.genre, joined, list(map(float, parts)))

    @property
    def by_llm(self) -> list[bool]:
        """For each sentence, whether an LLM wrote most of it."""
        return [part > 0.5 for part in self.llm_parts]

    @property
    def share(self) -> float:
        return float(np.average(self.llm_parts, weights=[len(sentence) for sentence in self.sentences]))

    @property
    def words(self) -> int:
        return sum(len(sentence.split()) for sentence in self.sentences)


def grouped(texts: Iterable[LabelledText], key: Callable[[LabelledText], str]) -> dict[str, list[LabelledText]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return dict(sorted(groups.items()))


def excerpts(
    texts: Sequence[LabelledText], count: int, lengths: Sequence[tuple[int, int]] = ANY_LENGTH
) -> list[Sample]:
    """Excerpts of whole sentences from up to `count` texts. Their word counts cycle through the ranges in `lengths`."""
    rng, samples, ranges = random.Random(0), list[Sample](), cycle(lengths)
    fewest, most = next(ranges)
    for text in rng.sample(texts, len(texts)):
        pieces = excerpt(text.pieces, rng.randint(fewest, (fewest + most) // 2), rng, mid_sentence=0)
        if len(samples) < count and FEWEST_WORDS <= count_words(pieces) <= most:
            samples.append(Sample.of(text, pieces))
            fewest, most = next(ranges)
    return samples


def spliced(texts: Sequence[LabelledText], count: int) -> list[Sample]:
    """Texts of two to five runs, by a person and an LLM in turn. Genres that have both authors are used equally."""
    rng, samples = random.Random(0), list[Sample]()
    genres = [grouped(own, lambda text: text.kind) for own in grouped(texts, lambda text: text.genre).values()]
    for kinds in islice(cycle(own for own in genres if {"human", "written"} <= set(own)), count):
        both, words, share = [rng.choice(kinds[k]) for k in ("human", "written")], rng.randint(70, 320), rng.random()
        sides = [
            excerpt(text.pieces, max(8, round(words * part)), rng, mid_sentence=0)
            for text, part in zip(both, (1 - share, share), strict=True)
        ]
        rng.shuffle(sides)
        runs = min(rng.choice([2, 2, 3, 3, 4, 5]), 2 * len(sides[0]), 2 * len(sides[1]) + 1)
        first, second = _cut(sides[0], (runs + 1) // 2, rng), _cut(sides[1], runs // 2, rng)
        pieces = [piece for turn in range(runs) for piece in (first, second)[turn % 2][turn // 2]]
        if count_words(pieces) >= FEWEST_WORDS:
            samples.append(Sample.of(both[1], pieces))
    return samples


def _cut(pieces: Sequence[Piece], runs: int, rng: random.Random) -> list[Sequence[Piece]]:
    edges = [0, *sorted(rng.sample(range(1, len(pieces)), runs - 1)), len(pieces)]
    return [pieces[edges[run] : edges[run + 1]] for run in range(runs)]
