"""Reading labelled texts as topics, and splicing those into texts to calibrate on and to test on."""

import json
import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice

from steerboard.core.errors import InputError
from steerboard.detect.labels import LABEL, TEXT, authors_of
from steerboard.detect.prose import FEWEST_WORDS
from steerboard.detect.sentences import split_sentences
from steerboard.files.numbers import labels_in
from steerboard.files.tables import Role, Table, folded
from steerboard.methods.pald.splicing import KnownText, Topic, splice

ROLES = (TEXT, LABEL, Role("llm_spans", "LLM spans"), Role("topic", "Topic", ("prompt", "question", "assignment")))
FEWEST_TOPICS = 6
MOST_CHARACTERS = 20_000_000
SENTENCE_CHARACTERS = 150  # Enough for a long sentence.
OPENING = 40  # With no topic column, texts that share this many opening characters share a topic.
TRIES = 50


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
