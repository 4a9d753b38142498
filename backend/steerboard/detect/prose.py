"""The part of a text that the detector reads: its author's English sentences."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from steerboard.detect import language
from steerboard.detect.exclusions import Exclusion, find_exclusions
from steerboard.detect.sentences import Sentence, split_sentences

FEWEST_WORDS = 25
UNBROKEN = re.compile(r"(?<!\S)\S{400,}")  # Longer than any word or link: encoded data, or text that lost its spaces.
LONGEST_MEAN_WORD = 30  # Characters. English has five.
MOSTLY = 0.6


@dataclass(frozen=True)
class Prose:
    sentences: list[Sentence]
    english: list[bool]  # For each sentence.
    excluded: list[Exclusion]

    @property
    def words(self) -> int:
        return sum(max(len(language.WORD.findall(each.plain)), len(each.plain.split())) for each in self.sentences)

    @property
    def readable(self) -> list[str]:
        return [sentence.plain for sentence, english in zip(self.sentences, self.english, strict=True) if english]


def lacks_spaces(text: str) -> bool:
    """Whether a text has too few spaces to be English prose."""
    words = UNBROKEN.sub("", text).split()
    if len(words) < FEWEST_WORDS and UNBROKEN.search(text):
        return True
    return sum(map(len, words)) > LONGEST_MEAN_WORD * max(len(words), FEWEST_WORDS / 5)


def prose_of(text: str) -> Prose:
    blobs = [Exclusion(start=blob.start(), end=blob.end(), kind="code") for blob in UNBROKEN.finditer(text)]
    found = find_exclusions(without_blobs := _blanked(text, blobs))
    # Chatbots often format a draft as a quotation or as code. Such prose is kept if it is most of the text.
    found = [each for each in found if not _is_the_text(each, without_blobs)]
    sentences = split_sentences(_blanked(without_blobs, found))
    doubtful = language.doubtful([sentence.plain for sentence in sentences])
    return Prose(sentences, [not each for each in doubtful], _merged([*blobs, *found]))


def _is_the_text(part: Exclusion, text: str) -> bool:
    if part.kind == "references" or part.end - part.start < MOSTLY * len(text.strip()):
        return False
    inside = text[part.start : part.end]
    return part.kind == "quotation" or not any(
        each.kind == "code" for each in find_exclusions(re.sub(r"(?m)^(?:\s*(?:```|~~~).*|[ \t]+)", "", inside))
    )


def _blanked(text: str, parts: Sequence[Exclusion]) -> str:
    """Replace the parts with line ends, so that offsets stay valid and no sentence runs across a part."""
    pieces, written = [], 0
    for part in parts:
        pieces += [text[written : part.start], "\n" * (part.end - part.start)]
        written = part.end
    return "".join(pieces) + text[written:]


def _merged(parts: Sequence[Exclusion]) -> list[Exclusion]:
    merged: list[Exclusion] = []
    for part in sorted(parts, key=lambda part: part.start):
        if not merged or part.start >= merged[-1].end:
            merged.append(part)
    return merged
