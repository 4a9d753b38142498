"""Cutting a text into sentences, and evening out the typography that would give an author away."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sentencex import get_sentence_boundaries

LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at spaces.
PASSAGE_CHARACTERS = 2000  # What the model reads at once; the detector was fitted on passages up to this size.

PLAIN = str.maketrans(
    {**dict.fromkeys("‘’‚‛′`´", "'"), **dict.fromkeys("“”„‟″«»", '"'), **dict.fromkeys("‐‑‒–—―−", "-")}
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
        plain, origins = _even_out(text, paragraph)
        for boundary in get_sentence_boundaries("en", plain):
            for piece in PIECE.finditer(plain, boundary["start_index"], boundary["end_index"]):
                words = piece[0].rstrip()
                start, end = origins[piece.start()], origins[piece.start() + len(words) - 1] + 1
                sentences.append(Sentence(start, end, re.sub(r" (?=[.,;:!?])", "", words)))
    return sentences


def passages(sentences: Sequence[str]) -> Iterator[list[str]]:
    """Every sentence once, in order, in passages of about equal length."""
    total = sum(map(len, sentences))
    count = -(-total // PASSAGE_CHARACTERS)
    passage: list[str] = []
    read, done = 0, 0
    for sentence in sentences:
        passage.append(sentence)
        read += len(sentence)
        if read * count >= total * (done + 1):
            yield passage
            passage, done = [], done + 1


def _paragraphs(text: str) -> Iterator[range]:
    start = 0
    for gap in re.finditer(r"(?:\r\n|\r(?!\n)|\n)[^\S\r\n]*[\r\n]\s*|\u2029", text):
        yield range(start, gap.start())
        start = gap.end()
    yield range(start, len(text))


def _even_out(text: str, paragraph: range) -> tuple[str, list[int]]:
    """The paragraph in plain characters and single spaces, with the offset that each came from."""
    characters: list[str] = []
    origins: list[int] = []
    for offset in paragraph:
        for character in unicodedata.normalize("NFKC", text[offset].translate(PLAIN)):
            if character.isspace():
                if not characters or characters[-1] == " ":
                    continue
                character = " "
            elif unicodedata.category(character) in ("Cc", "Cf"):
                continue
            characters.append(character)
            origins.append(offset)
    return "".join(characters), origins
