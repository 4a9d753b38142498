"""Cutting a text into sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import regex
from sentencex import get_sentence_boundaries

from steerboard.detect.typography import ITEM_NUMBER, LINE_MARK, even_out, even_spacing

LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at spaces.

PARAGRAPH_GAP = regex.compile(
    rf"(?>\r\n?|\n)(?:[^\S\r\n]*[\r\n])+|\u2029|\n(?={LINE_MARK})|\n(?<=(?m:^)#{{1,6}} .{{1,200}}\n)"
)
TABLE_ROW = re.compile(r"(?m)^ {0,3}\|.*")
CELL_EDGE = re.compile(r"\|(?: ?:?-+:? ?(?=\|))?")  # With the rule under a table's head.
NO_SENTENCE = re.compile(rf"{ITEM_NUMBER}|\W+")  # An item's number in a list without line ends, or only punctuation.
CAPPED = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?!\S)|\S{{{LONGEST_SENTENCE}}}")


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    plain: str  # What the model reads.


def split_sentences(text: str) -> list[Sentence]:
    """A text's sentences, with offsets into `text`. Line ends, wrapping and typography do not affect the split."""
    sentences = []
    for paragraph in _paragraphs(text):
        plain, origins = even_out(text, paragraph)
        for boundary in get_sentence_boundaries("en", plain):
            for part in CAPPED.finditer(plain, boundary["start_index"], boundary["end_index"]):
                if NO_SENTENCE.fullmatch(words := part[0].rstrip()):
                    continue
                start, end = origins[part.start()], origins[part.start() + len(words) - 1] + 1
                sentences.append(Sentence(start, end, even_spacing(words)))
    return sentences


def _paragraphs(text: str) -> Iterator[range]:
    start = 0
    # Each cell of a table is a paragraph, as it is in a file.
    text = TABLE_ROW.sub(lambda row: CELL_EDGE.sub(lambda edge: "\u2029" * len(edge[0]), row[0]), text)
    for gap in PARAGRAPH_GAP.finditer(text):
        yield range(start, gap.start())
        start = gap.end()
    yield range(start, len(text))
