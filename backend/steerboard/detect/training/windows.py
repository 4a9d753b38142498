"""Training windows, drawn so that genre, length, position, a change of subject and typing errors predict no author."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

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
