"""Texts of known authorship, spliced from public corpora so that position says nothing about the author."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from steerboard.detect.sentences import PASSAGE_CHARACTERS, split_sentences

FEWEST_WORDS = 30
# Anonymised names and question labels mark a corpus, not an author.
PLACEHOLDER = re.compile(r"Generic_|_NAME|@[A-Z]{3}|^(Question|Answer):")


@dataclass
class Topic:
    """A human text, and what LLMs wrote on the same subject."""

    human: list[str] = field(default_factory=list)
    llm: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class KnownText:
    topic: str  # The human text's opening, which corpora can share.
    sentences: list[str]
    by_llm: list[bool]

    @property
    def share(self) -> float:
        lengths = [len(sentence) for sentence in self.sentences]
        return sum(length for length, by_llm in zip(lengths, self.by_llm, strict=True) if by_llm) / sum(lengths)


def group_topics(rows: Iterable[dict[str, Any]]) -> list[Topic]:
    """Rows whose ids agree up to their number share a topic."""
    groups = defaultdict(list)
    for row in rows:
        groups[re.sub(r"(-\d{3})-.*", r"\1", row["id"])].append(row)
    topics = []
    for group in groups.values():
        topic = Topic()
        for row in group:
            if row["generator"] == "human":
                topic.human = _whole_sentences(row["text"], 0)
            elif row["llm_spans"] and (written := _whole_sentences(row["text"], row["llm_spans"][0][0])):
                topic.llm.append(written)
        if topic.human and topic.llm:
            topics.append(topic)
    return topics


def splice(topic: Topic, randomness: random.Random) -> KnownText | None:
    """A wholly human text, a wholly LLM one, or runs of both in any order. None if it comes out too short."""
    sources = {False: topic.human, True: randomness.choice(topic.llm)}
    kind = randomness.choices(["human", "llm", "mixed"], [0.32, 0.13, 0.55])[0]
    share = {"human": 0.0, "llm": 1.0, "mixed": randomness.uniform(0.05, 0.95)}[kind]
    weights = {False: 1 - share, True: share}

    room = PASSAGE_CHARACTERS * randomness.uniform(0.2, 1.4)
    room = min(room, PASSAGE_CHARACTERS, *(sum(map(len, sources[a])) / weights[a] for a in sources if weights[a]))
    parts = {author: _excerpt(sources[author], room * weights[author], randomness) for author in sources}

    runs = [(author, run) for author, part in parts.items() for run in _cut(part, randomness)]
    order = [author for author, _ in runs]
    randomness.shuffle(order)
    waiting = {author: [run for who, run in runs if who == author] for author in sources}
    spliced = [(sentence, author) for author in order for sentence in waiting[author].pop(0)]
    if sum(len(sentence.split()) for sentence, _ in spliced) < FEWEST_WORDS:
        return None
    return KnownText(topic.human[0], [sentence for sentence, _ in spliced], [author for _, author in spliced])


def splice_many(topics: list[Topic], count: int, randomness: random.Random) -> list[KnownText]:
    """Uses every topic once before it uses any twice."""
    texts: list[KnownText] = []
    while len(texts) < count:
        texts += filter(None, (splice(topic, randomness) for topic in randomness.sample(topics, len(topics))))
    return texts[:count]


def _whole_sentences(text: str, start: int) -> list[str]:
    """The sentences from `start` on, without one that the corpus cut off."""
    sentences = [sentence.plain for sentence in split_sentences(text) if sentence.start >= start]
    if sentences and not sentences[-1].endswith((".", "!", "?", '"')):
        sentences.pop()
    return [sentence for sentence in sentences if not PLACEHOLDER.search(sentence)]


def _excerpt(sentences: list[str], characters: float, randomness: random.Random) -> list[str]:
    """Consecutive sentences of about that length, from a random place."""
    if not characters:
        return []
    count = min(len(sentences), max(1, round(len(sentences) * characters / sum(map(len, sentences)))))
    start = randomness.choice([0, randomness.randint(0, len(sentences) - count)])
    return sentences[start : start + count]


def _cut(sentences: list[str], randomness: random.Random) -> list[list[str]]:
    if len(sentences) < 2 or randomness.random() < 0.5:
        return [sentences]
    place = randomness.randrange(1, len(sentences))
    return [sentences[:place], sentences[place:]]
