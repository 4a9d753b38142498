"""The method's settings and data: labelled texts, read as topics and spliced to calibrate on and to test on."""

import json
import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from typing import Literal

from pydantic import Field

from steerboard.core.errors import InputError
from steerboard.detect.labels import LABEL, TEXT, authors_of
from steerboard.detect.prose import FEWEST_WORDS
from steerboard.detect.sentences import split_sentences
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, folded
from steerboard.methods import contract
from steerboard.methods.contract import RARE, ModelName, Weights
from steerboard.methods.pald.splicing import KnownText, Topic, splice
from steerboard.serving.models import SMALL

ScorerName = Literal["fast_detectgpt", "binoculars", "classifier", "log_rank", "encoder"]
ROLES = (TEXT, LABEL, Role("llm_spans", "LLM spans"), Role("topic", "Topic", ("prompt", "question", "assignment")))
FEWEST_TOPICS = 6
MOST_CHARACTERS = 20_000_000
SENTENCE_CHARACTERS = 150  # Enough for a long sentence.
OPENING = 40  # With no topic column, texts that share this many opening characters share a topic.
TRIES = 50


class Settings(contract.Settings):
    scorer: ScorerName = Field(
        "fast_detectgpt", description="The score that PaLD and its baselines are built on. The others stand beside it."
    )
    model: ModelName = Field(SMALL.name, title="Scoring model", description="A vLLM server can serve log_rank only.")
    classifier: Weights = Field(
        "", title="Text classifier", description="A Hugging Face id. Left blank, that scorer is left out."
    )
    llm_label: str = Field(
        "", max_length=200, title="Classifier's LLM label", description="Needed unless its name says so.", **RARE
    )
    observer: Weights = Field(
        "HuggingFaceTB/SmolLM2-135M",
        title="Binoculars' second model",
        description="A Hugging Face id with the scoring model's tokenizer. Left blank, that scorer is left out.",
    )
    prior: Literal["uniform", "beta"] = Field(
        "uniform", description="Beta(2, 2) rules out a text by one author.", **RARE
    )
    calibration_texts: int = Field(300, ge=12, le=20_000, description="Spliced at known shares.", **RARE)
    test_texts: int = Field(100, ge=4, le=5_000, description="Spliced from other topics.", **RARE)
    searched_texts: int = Field(30, ge=2, le=5_000, description="Mixed test texts whose sentences are sought.", **RARE)
    levels: int = Field(11, ge=3, le=21, description="Known shares, from 0 to 1.", **RARE)
    sentences: int = Field(8, ge=3, le=40, description="The most in a text.", **RARE)
    exact_up_to: int = Field(6, ge=2, le=10, description="Sentences. A longer text is searched greedily.", **RARE)


def read_topics(tables: Iterable[Table]) -> list[Topic]:
    """One Topic for each row, named after the row's topic. It may lack either author's text."""
    topics = []
    for table in tables:
        if sum(map(len, table.column("text"))) > MOST_CHARACTERS:
            raise InputError(f"{table.title} holds more than {MOST_CHARACTERS:,} characters. Use a sample of it.")
        names = table.column("topic") if "topic" in table.roles else [""] * len(table.rows)
        for name, text, spans in zip(names, table.column("text"), _spans(table), strict=True):
            parts: dict[bool, list[str]] = {False: [], True: []}
            for sentence in split_sentences(text) if spans is not None else []:
                inside = [start < sentence.end and sentence.start < end for start, end in spans or []]
                whole = [start <= sentence.start and sentence.end <= end for start, end in spans or []]
                if any(whole) or not any(inside):  # A sentence that both wrote is left out.
                    parts[any(whole)].append(sentence.plain)
            name = folded(name) or folded(text[:OPENING])
            human, llm = (part if len(" ".join(part).split()) >= FEWEST_WORDS else [] for part in parts.values())
            topics.append(Topic(name, human, [llm] if llm else []))

    human_count, llm_count = (len({each.name for each in topics if getattr(each, who)}) for who in ("human", "llm"))
    if min(human_count, llm_count) < FEWEST_TOPICS:
        raise InputError(
            f"It takes human and LLM texts of {FEWEST_WORDS} words or more on {FEWEST_TOPICS} topics each, and there "
            f"are {human_count} and {llm_count}. With no topic column, each text is a topic of its own."
        )
    return topics


def split_topics(rows: Sequence[Topic], rng: random.Random) -> tuple[list[Topic], list[Topic]]:
    """Two thirds of the topics to calibrate on, and a third to test on.

    Each human text is given the LLM texts of its topic or, if there are none, all those on its side.
    """
    shuffled = rng.sample(rows, len(rows))
    llm: dict[str, list[list[str]]] = {}
    for row in shuffled:
        llm.setdefault(row.name, []).extend(row.llm)
    with_human = {row.name for row in rows if row.human}
    tested = set(sorted(llm, key=lambda name: (name in with_human, bool(llm[name]) == (name in with_human)))[::3])

    def side(testing: bool) -> list[Topic]:
        spare = [text for name in llm if (name in tested) == testing for text in llm[name]]
        own = [row for row in shuffled if row.human and (row.name in tested) == testing]
        return [Topic(row.name, row.human, llm[row.name] or spare) for row in own]

    return side(False), side(True)


def texts_at(shares: Iterable[float], topics: Sequence[Topic], sentences: int, seed: str) -> list[KnownText]:
    """A text of about each share, with at most so many sentences. It is of one author only if the share says so."""
    rng, texts = random.Random(seed), []
    waiting = cycle(topics)
    for share in shares:
        for topic in islice(waiting, TRIES + len(topics)):
            if whole := splice(topic, share, rng, sentences * SENTENCE_CHARACTERS):
                text = KnownText(whole.topic, whole.sentences[:sentences], whole.by_llm[:sentences])
                if (0 < text.share < 1) == (0 < share < 1):
                    texts.append(text)
                    break
        else:
            raise InputError(f"These texts cannot be spliced into {sentences} sentences. Allow more, or add texts.")
    return texts


def _spans(table: Table) -> list[list[tuple[int, int]] | None]:
    """Each row's LLM-written spans, or None where it has no label."""
    if "llm_spans" in table.roles:
        return [_parsed(table, row, cell) for row, cell in enumerate(table.column("llm_spans"))]
    if "label" not in table.roles:
        raise InputError(f"{table.title} needs a 'label' column of human and llm, or an 'llm_spans' column.")
    labels, spans = labels_in(table), list[list[tuple[int, int]] | None]()
    for row, (label, author, text) in enumerate(zip(labels, authors_of(labels), table.column("text"), strict=True)):
        if label.strip() and author not in ("human", "llm"):
            problem = f"'{label[:40]}' is not human or llm. A mixed text needs an 'llm_spans' column."
            raise table.fault(row, table.roles["label"], problem)
        spans.append(None if author is None else [(0, len(text))] if author == "llm" else [])
    return spans


def _parsed(table: Table, row: int, cell: str) -> list[tuple[int, int]] | None:
    if not cell.strip():
        return None
    try:
        spans = [(int(start), int(end)) for start, end in json.loads(cell)]
        if all(0 <= start <= end <= len(table.rows[row][table.roles["text"]]) for start, end in spans):
            return spans
    except (ValueError, TypeError, OverflowError, RecursionError):
        pass
    raise table.fault(row, table.roles["llm_spans"], "it must list offsets inside the text, such as [[120, 480]].")
