"""Texts of known authorship, spliced so that neither position nor length says anything about the author."""

import random
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from steerboard.detect.prose import FEWEST_WORDS

PASSAGE_CHARACTERS = 2000  # The default limit on a spliced text's length.


@dataclass
class Topic:
    """A human text, and what LLMs wrote on the same subject."""

    name: str
    human: list[str]
    llm: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class KnownText:
    topic: str
    sentences: list[str]
    by_llm: list[bool | None]  # For each sentence. None if both authors wrote it.

    @property
    def joined(self) -> str:
        return " ".join(self.sentences)

    @property
    def llm_spans(self) -> list[tuple[int, int]]:
        ends = accumulate(length + 1 for length in self.lengths)
        indices = zip(ends, self.lengths, self.by_llm, strict=True)
        return [(end - 1 - length, end - 1) for end, length, by_llm in indices if by_llm]

    @property
    def lengths(self) -> list[int]:
        return [len(sentence) for sentence in self.sentences]

    @property
    def share(self) -> float:
        return sum(end - start for start, end in self.llm_spans) / sum(self.lengths)


def splice(
    topic: Topic, share: float, rng: random.Random, most_characters: int = PASSAGE_CHARACTERS
) -> KnownText | None:
    """Splice a text with about that LLM-written share, in runs of any order. None if it comes out too short."""
    sources = {False: topic.human, True: rng.choice(topic.llm) if share else []}
    weights = {False: 1 - share, True: share}
    room = most_characters * rng.uniform(0.15, 1.5)
    room = min(room, most_characters, *(sum(map(len, sources[a])) / weights[a] for a in sources if weights[a]))

    runs = [
        (author, run) for author in sources for run in _cut(_excerpt(sources[author], room * weights[author], rng), rng)
    ]
    rng.shuffle(runs)
    if rng.random() < 0.7:  # Otherwise an author's runs stay shuffled, so that a jump marks no change of author.
        in_order = {author: sorted(run for who, run in runs if who == author) for author in sources}
        runs = [(author, in_order[author].pop(0)) for author, _ in runs]
    spliced = [(sentence, author) for author, (_, run) in runs for sentence in run]
    if sum(len(sentence.split()) for sentence, _ in spliced) < FEWEST_WORDS:
        return None
    return KnownText(topic.name, [sentence for sentence, _ in spliced], [author for _, author in spliced])


def _excerpt(sentences: list[str], characters: float, rng: random.Random) -> list[str]:
    """Consecutive sentences of about that length, from a random place."""
    if not characters:
        return []
    count = min(len(sentences), max(1, round(len(sentences) * characters / sum(map(len, sentences)))))
    start = rng.randint(0, len(sentences) - count) if rng.random() < 0.7 else 0
    return sentences[start : start + count]


def _cut(sentences: list[str], rng: random.Random) -> list[tuple[int, list[str]]]:
    """Cut sentences into one to three runs, each with the index at which it began."""
    if not sentences:
        return []
    cuts = min(len(sentences) - 1, rng.choice([0, 0, 0, 1, 1, 2]))
    edges = [0, *sorted(rng.sample(range(1, len(sentences)), cuts)), len(sentences)]
    return [(start, sentences[start:end]) for start, end in pairwise(edges)]
