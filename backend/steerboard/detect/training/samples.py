"""Excerpts of the labelled texts: windows for training, and samples of the held-out corpora for validation and tests.

Windows are drawn so that genre, length, position, a change of subject and typing errors predict no author.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from steerboard.detect.prose import FEWEST_WORDS
from steerboard.detect.training.corpora import LabelledText, Piece

GENRE_WEIGHTS = {
    **{"answer": 15, "technical": 5, "how-to": 7, "essay": 18, "school essay": 5, "learner essay": 7, "academic": 14},
    **{"news": 8, "reference": 4, "fiction": 14, "review": 6, "debate": 5, "letters and posts": 6},
}
SPLICED, NATURAL = 0.36, 0.10  # Shares of windows. A natural one is a model's continuation of a person's opening.
SAME_AUTHOR = 0.2  # The share of joins in a spliced window at which the author stays the same.
MID_SENTENCE = 0.15  # The share of runs that begin or end inside a sentence.
EDITED = 0.25  # The weight of a source of edited texts, relative to a source of written ones.
MINED = 0.3  # The share of human runs that are drawn from mined hard negatives, once there are any.
CARELESS = 0.06  # The share of windows that get typing errors.
TYPO_RATE = 0.04

Pieces = Sequence[Piece]
Pool = dict[tuple[str, float], list[Pieces]]  # Passages, by their source and its weight.
SHORT, WHOLE = (FEWEST_WORDS, 50), (10_000, 10_000)  # Ranges of words.
ANY_LENGTH = (SHORT, (50, 100), (100, 200), WHOLE)


class Windows:
    def __init__(self, texts: Iterable[LabelledText]) -> None:
        self._pools: dict[tuple[str, bool], Pool] = defaultdict(lambda: defaultdict(list))
        self._natural: list[Pieces] = []
        self.mined: dict[str, list[Pieces]] = defaultdict(list)  # Hard human passages, by genre.
        for text in texts:
            pieces = text.pieces
            if text.kind == "mixed":
                self._natural.append(pieces)
                pieces = [piece for piece in pieces if piece.author != "human" and not piece.continues]
            weight = EDITED if text.kind == "edited" else 1
            if pieces:
                self._pools[text.genre, text.kind != "human"][text.source, weight].append(pieces)
        self._genres = [genre for genre in GENRE_WEIGHTS if {(genre, False), (genre, True)} <= set(self._pools)]

    def draw(self, words: int, rng: random.Random) -> list[Piece]:
        """A window of at least `words` words. Both authors are equally likely in every genre."""
        genre, choice = self.genre(rng), rng.random()
        by_llm, window = rng.random() < 0.5, list[Piece]()
        if choice < NATURAL and self._natural:
            window, by_llm = _around_boundary(rng.choice(self._natural), words, rng), rng.random() < 0.5
        spliced = NATURAL <= choice < NATURAL + SPLICED
        while (missing := words - count_words(window)) > 0:
            length = max(5, int(words * rng.uniform(0.15, 0.65))) if spliced else missing
            window += excerpt(self.passage(genre, by_llm, rng), length, rng)
            if spliced and rng.random() > SAME_AUTHOR:
                by_llm = not by_llm
        return [_mistyped(piece, rng) for piece in window] if rng.random() < CARELESS else window

    def genre(self, rng: random.Random) -> str:
        return rng.choices(self._genres, [GENRE_WEIGHTS[each] for each in self._genres])[0]

    def passage(self, genre: str, by_llm: bool, rng: random.Random) -> Pieces:
        if not by_llm and self.mined[genre] and rng.random() < MINED:
            return rng.choice(self.mined[genre])
        # A source is drawn by the square root of its size, so that large ones do not drown the rest.
        pool = self._pools[genre, by_llm]
        weights = [weight * len(passages) ** 0.5 for (_, weight), passages in pool.items()]
        return rng.choice(rng.choices(list(pool.values()), weights)[0])


def count_words(pieces: Pieces) -> int:
    return sum(piece.plain.count(" ") + 1 for piece in pieces)


def excerpt(pieces: Pieces, words: int, rng: random.Random, mid_sentence: float = MID_SENTENCE) -> list[Piece]:
    """Consecutive pieces from a random place, with that many words or a few more, if the passage has them."""
    lengths = [count_words([piece]) for piece in pieces]
    last = len(pieces) - 1
    while last and sum(lengths[last:]) < words:
        last -= 1
    start = 0 if rng.random() < 0.2 else rng.randint(0, last)
    end = start + 1
    while end < len(pieces) and sum(lengths[start:end]) < words:
        end += 1
    taken = list(pieces[start:end])
    if rng.random() < mid_sentence:
        taken[0] = taken[0]._replace(plain=taken[0].plain.split(" ", rng.randrange(lengths[start]))[-1])
    if rng.random() < mid_sentence:
        own = taken[-1].plain.split(" ")
        taken[-1] = taken[-1]._replace(plain=" ".join(own[: rng.randint(1, len(own))]))
    return taken


def _around_boundary(pieces: Pieces, words: int, rng: random.Random) -> list[Piece]:
    start = boundary = next(place for place, piece in enumerate(pieces) if piece.author != "human")
    before = words * rng.uniform(0.1, 0.7)
    while start and count_words(pieces[start:boundary]) < before:
        start -= 1
    return list(pieces[start:])


def _mistyped(piece: Piece, rng: random.Random) -> Piece:
    words = piece.plain.split(" ")
    for place, word in enumerate(words):
        if len(word) > 2 and rng.random() < TYPO_RATE:
            at = rng.randrange(1, len(word) - 1)
            swapped = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
            words[place] = rng.choice([word[:at] + word[at + 1 :], swapped, word.lower(), word.replace("'", "")])
    if rng.random() < 0.2:
        words[0] = words[0].lower()
    return piece._replace(plain=" ".join(words))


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
