"""Example texts: passages that people wrote for Python's manual, and a model-written paragraph on each subject."""

import re
from functools import cache
from pathlib import Path

from steerboard.detect.sentences import split_sentences
from steerboard.files.tables import Table

MODEL_WRITTEN = Path(__file__).with_name("example.txt")
PROSE = re.compile(r"[A-Z][A-Za-z ,;'()-]{45,170}\.")  # Code in a sentence would give its author away.
SENTENCES = 7  # The number of sentences in one example passage.


def example_table() -> Table:
    rows, manual = [], _manual()
    for part in MODEL_WRITTEN.read_text(encoding="utf-8").strip().split("\n\n"):
        subject, written = part.split("\n")
        if prose := manual.get(subject):
            rows += [[subject, "human", " ".join(prose[:SENTENCES])], [subject, "llm", written]]
    return Table("texts.csv", ["topic", "label", "text"], rows, roles={"topic": 0, "label": 1, "text": 2})


def manual_passages() -> list[str]:
    return [
        " ".join(prose[start : start + SENTENCES])
        for prose in _manual().values()
        for start in range(0, len(prose) - SENTENCES + 1, SENTENCES)
    ]


@cache
def _manual() -> dict[str, list[str]]:
    """The manual's sentences of plain prose, by subject. A repeated sentence goes to the shortest subject only."""
    from pydoc_data.topics import topics

    subjects: dict[str, list[str]] = {}
    seen = set[str]()
    for subject in sorted(topics, key=lambda subject: len(topics[subject])):
        paragraphs = [each for each in topics[subject].split("\n\n") if not each.startswith(" ")]
        sentences = dict.fromkeys(sentence.plain for each in paragraphs for sentence in split_sentences(each))
        subjects[subject] = [each for each in sentences if PROSE.fullmatch(each) and each not in seen]
        seen.update(sentences)
    return subjects
