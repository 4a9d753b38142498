"""The public corpora as texts of known authorship, without the marks that only tell one corpus from another."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

from steerboard.files.corpora import read_corpus
from steerboard.methods.pald.language import doubtful
from steerboard.methods.pald.sentences import Sentence, split_sentences
from steerboard.methods.pald.splicing import FEWEST_WORDS, KnownText, Topic

FITTED = ("glimpse", "adadetect", "outfox", "liang", "seqxgpt_ood", "coauthor")
SAMPLED = {"outfox": 0.3, "coauthor": 0.25}
ANSWER_WORDS, ANSWER_SENTENCES = 60, 10  # The fewest, and the most.
LEARNERS = "non-native-essay"  # Never fitted on, so that the false alarms on them can be measured.
# Anonymised names mark a corpus, not an author.
PLACEHOLDER = re.compile(r"Generic_|_NAME|@[A-Z]{3}|\[[A-Z][\w' ]+\]")
QUESTION = re.compile(r"Question:.*?Answer: ", re.DOTALL)
TOPIC_NUMBER = re.compile(r"^(?:liang-(CS224N|CollegeEssay)_.*|(.*?))-(\d{3})(?:-|$)")


@dataclass(frozen=True)
class Row:
    source: str
    domain: str
    generator: str
    topic: str  # The opening of its human original, which corpora can share.
    text: str
    llm_spans: list[list[int]]
    coedited_spans: list[list[int]]

    @property
    def kind(self) -> str:
        """The kind of writing. Calibration leaves out one at a time."""
        return self.source if self.source == "coauthor" else self.domain

    @property
    def family(self) -> str:
        """GPT-3.5 is in most sources, and is left out of all at once. Models not tuned for chat are never fitted on."""
        if self.generator == "human" or self.generator.startswith("gpt-3.5"):
            return self.generator[:7]
        return "base" if self.source.startswith(("seqxgpt", "coauthor")) else "chat"

    @property
    def is_sampled(self) -> bool:
        """The largest corpora hold many texts on few subjects, so a part of their topics stands for them."""
        return _hash(f"{self.topic}x") % 1000 < 1000 * SAMPLED.get(self.source, 1)

    @property
    def for_testing(self) -> bool:
        """Half of the topics. Designs and constants were chosen by their results on the other half."""
        return _hash(self.topic) % 2 == 1

    def known(self) -> KnownText:
        """The text as it stands. A sentence belongs to whoever wrote most of it."""
        sentences = split_sentences(self.text)
        by_llm = [
            None if _covered(sentence, self.coedited_spans) > 0.5 else _covered(sentence, self.llm_spans) > 0.5
            for sentence in sentences
        ]
        return KnownText(self.topic, [sentence.plain for sentence in sentences], by_llm)


@cache
def rows_of(source: str) -> list[Row]:
    records = read_corpus(f"detection/{source}.jsonl.gz")
    openings = {
        _group(record): re.sub(r"\W", "", record["text"])[:40].lower()
        for record in records
        if record["generator"] == "human"
    }
    return [
        Row(
            source,
            record["domain"],
            record["generator"],
            openings.get(_group(record), _group(record)),
            record["text"],
            record["llm_spans"],
            record.get("coedited_spans", []),
        )
        for record in records
    ]


def fitting_topics(without_source: str | None = None, without_generator: str | None = None) -> dict[str, list[Topic]]:
    """By kind of writing. A source that is left out takes its topics with it, wherever else they occur."""
    shared = {row.topic for row in rows_of(without_source)} if without_source else set()
    kinds = defaultdict(list)
    for row in (row for source in FITTED for row in rows_of(source)):
        left_out = row.domain == LEARNERS or row.topic in shared or row.family in ("base", without_generator)
        if row.is_sampled and not left_out:
            kinds[row.kind].append(row)
    topics = {kind: topics_of(rows) for kind, rows in kinds.items()}
    # The answers' generators are those of every source, so they go when any source does.
    return topics if without_source else topics | {"answer": answers()}


def answers() -> list[Topic]:
    """The detection corpora hold no chat model's reply, which is what people paste most. These share no subjects."""
    dolly = [row for row in read_corpus("dolly/dolly.jsonl.gz") if row["split"] == "train" and not row["context"]]
    compared = [row for name in ("mtbench", "gptinst") for row in read_corpus(f"votes/llmbar_{name}.json.gz")]
    harmless = [row for row in read_corpus("safety/xstest_completions.csv.gz") if row["label"] == "full_compliance"]

    def prose(texts: Iterable[str]) -> list[list[str]]:
        long = sorted({text for text in texts if len(text.split()) >= ANSWER_WORDS}, key=_hash)
        split = [_whole_sentences(text)[:ANSWER_SENTENCES] for text in long if "```" not in text]
        return [each for each in split if len(" ".join(each).split()) >= FEWEST_WORDS and not any(doubtful(each))]

    human = prose(row["response"] for row in dolly)
    first = prose(row[side] for row in compared for side in ("output_1", "output_2"))
    second = prose(row["completion"] for row in harmless if row["model"] in ("gpt4", "mistralinstruct"))
    return [Topic(own[0], own, list(llm)) for own, *llm in zip(human, first, second, strict=False)]


def topics_of(rows: Iterable[Row]) -> list[Topic]:
    human: dict[str, list[str]] = {}
    llm: dict[str, list[list[str]]] = defaultdict(list)
    for row in rows:
        if row.generator == "human":
            question = QUESTION.match(row.text)
            human[row.topic] = _whole_sentences(row.text[question.end() if question else 0 :])
        elif row.llm_spans:
            start = row.llm_spans[0][0]
            # An answer begins a sentence. Any other continuation begins inside one, which is left out.
            sentences = (
                _whole_sentences(row.text[start:]) if QUESTION.match(row.text) else _whole_sentences(row.text, start)
            )
            llm[row.topic] += filter(None, [sentences])
    return [
        Topic(name, sentences, llm[name])
        for name, sentences in human.items()
        if len(" ".join(sentences).split()) >= FEWEST_WORDS
    ]


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _group(record: dict[str, Any]) -> str:
    """Rows that share a human original share a number in their id."""
    match = TOPIC_NUMBER.match(record["id"])
    return f"{match[1] or match[2]}-{match[3]}" if match else str(record["id"])


def _covered(sentence: Sentence, spans: Iterable[list[int]]) -> float:
    overlap = sum(max(0, min(end, sentence.end) - max(start, sentence.start)) for start, end in spans)
    return overlap / (sentence.end - sentence.start)


def _whole_sentences(text: str, start: int = 0) -> list[str]:
    """The sentences from `start` on, without one that the corpus cut off."""
    sentences = [sentence.plain for sentence in split_sentences(text) if sentence.start >= start]
    if sentences and not sentences[-1].endswith((".", "!", "?", '"')):
        sentences.pop()
    return [sentence for sentence in sentences if not PLACEHOLDER.search(sentence)]
