"""The part of a text that the detector reads: its author's English sentences. Short, common words show the language."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from steerboard.detect.exclusions import Exclusion, find_exclusions
from steerboard.detect.sentences import Sentence, split_sentences
from steerboard.files.documents.spelling import is_word

FEWEST_WORDS = 25
UNBROKEN = re.compile(r"(?<!\S)\S{400,}")  # Longer than any word or link: encoded data, or text that lost its spaces.
LONGEST_MEAN_WORD = 30  # Characters. English has five.
MOSTLY = 0.6
WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*|\d+")
# Neither list holds a word that is common in the other's languages. Accents have been stripped by now.
ENGLISH = frozenset(
    WORD.findall(
        "the of and to that is it for with are this be have you not they we my on by from he she at can were had has "
        "or but which their his her its been would there what when who our your these than then into about more also"
    )
)
OTHER = frozenset(
    WORD.findall(
        "de la el los las que y en un una por con para del se es le les des du et est une pour dans qui pas sur au "
        "der das und ist nicht ein eine zu mit den von ich sie auf il di che non della e da em um uma nao os het een "
        "van niet dat op zijn och att det som ar pa jag og ikke w z na sie nie jest je ze bir ve bu icin yang dan ini "
        "untuk dengan ja ei oli az egy hogy si cu care va cua khong ang ng mga kwa ya wa"
    )
)
FEWEST_ENGLISH = 0.08  # The share of words that are in ENGLISH. English prose has three or four times as many.
FEWEST_KNOWN = 0.7


@dataclass(frozen=True)
class Prose:
    sentences: list[Sentence]
    english: list[bool]  # For each sentence.
    excluded: list[Exclusion]

    @property
    def words(self) -> int:
        return sum(max(len(WORD.findall(each.plain)), len(each.plain.split())) for each in self.sentences)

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
    doubts = doubtful([sentence.plain for sentence in sentences])
    return Prose(sentences, [not each for each in doubts], _merged([*blobs, *found]))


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


def is_foreign(plain: str) -> bool:
    """Whether a text is surely not English: it has another script, or far more foreign than English common words."""
    if not (words := _words(plain)):
        return True
    english, other = (sum(word in common for word in words) for common in (ENGLISH, OTHER))
    unspaced = sum(letter.isalpha() and letter > "\u0e00" for letter in plain) > len(plain) / 2
    if unspaced or sum(map(str.isascii, words)) < len(words) / 2:
        return True
    # English borrows some of those, as in "non-fiction" and "Los Angeles", but the words around them are English.
    known = (is_word(word) and word not in OTHER for word in words)
    return other > max(0.1 * len(words), 3 * english) and sum(known) < FEWEST_KNOWN * len(words)


def doubtful(sentences: Sequence[str]) -> list[bool]:
    """For each sentence, whether it may not be English prose. A short one is judged with its neighbours."""
    words = [_words(sentence) for sentence in sentences]
    marks = []
    for place, own in enumerate(words):
        around = [word for each in words[max(0, place - 3) : place + 4] for word in each]
        few_english = sum(word in ENGLISH for word in around) < FEWEST_ENGLISH * len(around)
        # Lists and headings lack the common words too, but their other words are in the dictionary.
        unknown = few_english and sum(map(is_word, around)) < FEWEST_KNOWN * len(around)
        tells = len(own) >= 8 or not all(map(str.isascii, own))  # Some scripts have no spaces.
        marks.append(unknown or not around or (tells and is_foreign(sentences[place])))
    return marks


def _words(plain: str) -> list[str]:
    return [word.partition("'")[0] for word in WORD.findall(plain.lower()) if not word.isdigit()]
