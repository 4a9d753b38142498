"""Cutting a text into sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import regex
from sentencex import get_sentence_boundaries

from steerboard.methods.pald.typography import ITEM_NUMBER, LINE_MARK, even_out, even_spacing

LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at spaces.
PASSAGE_CHARACTERS = 2000  # The most in a spliced text, unless asked otherwise.

PARAGRAPH_GAP = regex.compile(
    rf"(?>\r\n?|\n)(?:[^\S\r\n]*[\r\n])+|\u2029|\n(?={LINE_MARK})|\n(?<=(?m:^)#{{1,6}} .{{1,200}}\n)"
)
PIECE = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?!\S)|\S{{{LONGEST_SENTENCE}}}")


@dataclass(frozen=True)
class Sentence:
    start: int
    end: int
    plain: str  # What the model reads.


def split_sentences(text: str) -> list[Sentence]:
    """Offsets index `text`. Line ends, hard wrapping and typography change neither the cuts nor the plain text."""
    sentences = []
    for paragraph in _paragraphs(text):
        plain, origins = even_out(text, paragraph)
        for boundary in get_sentence_boundaries("en", plain):
            for piece in PIECE.finditer(plain, boundary["start_index"], boundary["end_index"]):
                if re.fullmatch(ITEM_NUMBER, words := piece[0].rstrip()):  # A list that has lost its line ends.
                    continue
                start, end = origins[piece.start()], origins[piece.start() + len(words) - 1] + 1
                sentences.append(Sentence(start, end, even_spacing(words)))
    return sentences


def _paragraphs(text: str) -> Iterator[range]:
    start = 0
    for gap in PARAGRAPH_GAP.finditer(text):
        yield range(start, gap.start())
        start = gap.end()
    yield range(start, len(text))
