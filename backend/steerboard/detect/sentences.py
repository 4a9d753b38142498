"""Cutting a text into sentences, with its typography normalised, which could otherwise reveal or disguise an author."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import regex
from sentencex import get_sentence_boundaries

PUNCTUATION = str.maketrans(
    {**dict.fromkeys("‘’‚‛′`´ʼ", "'"), **dict.fromkeys("“”„‟″«»", '"'), **dict.fromkeys("‐‑‒–―−", "-"), "—": " - "}
    | dict.fromkeys("\u2800•◦▪●", " ")
    | dict.fromkeys("*#", "")  # Markdown's emphasis and headings.
)
INVISIBLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Cc}\p{Mn}\p{Me}]")
INVISIBLE_IN_WORD = regex.compile(r"(?<=[a-zA-Z])(?:(?!\u00ad)\p{Default_Ignorable_Code_Point})++(?=[a-zA-Z ])")
FOREIGN_IN_WORD = regex.compile(r"(?<=[a-zA-Z])[^\p{Latin}\P{L}]|[^\p{Latin}\P{L}](?=[a-zA-Z])")
ITEM_NUMBER = r"(?:(?:\d{1,2}|[a-z]|[ivx]{2,4})[.)]|\((?:\d{1,2}|[a-z]|[ivx]{2,4})\))"
ITEM = rf"(?:-|{ITEM_NUMBER})"
# A dash or a number that merely wrapped to the start of a line marks no list.
LIST_CONTEXT = rf"(?:\A|[.:!?]\"?|\n\r?\n|(?m:^) {{0,8}}{ITEM} .{{0,300}})[\r\n ]{{0,12}}"
LINE_MARK = rf"[ \t]{{0,8}}(?:#{{1,6}}|[*+•>]|(?={ITEM}[ \t])(?<={LIST_CONTEXT}){ITEM})[ \t]"
MARKUP = regex.compile(
    rf"(?m:^){LINE_MARK}"
    r"|\[(?=[^\]\n]{1,200}\]\(http)|\]\(http[^)\s]{1,500}\)"  # A link's address.
    r"|(?<=[\p{L}.,;:!?)\]\"'”’] ?)\[\^?\d{1,3}\]"  # A footnote's mark.
    r"|\b_{1,3}|_{1,3}\b|```"
    r"|(?<=\p{L}-)\r?\n {0,8}(?=\p{L})"  # A line that broke after a hyphen.
)
SPACING = [
    (re.compile(r"''"), '"'),
    (re.compile(r" ?-{2,} ?"), " - "),
    (re.compile(r" (?=[.,;:!?)\]]|n't\b|'s\b)|(?<=[(\[]) "), ""),
]
LONGEST_SENTENCE = 600  # Characters. Text without full stops is cut at spaces.

PARAGRAPH_GAP = regex.compile(
    rf"(?>\r\n?|\n)(?:[^\S\r\n]*[\r\n])+|\u2029|\n(?={LINE_MARK})|\n(?<=(?m:^)#{{1,6}} .{{1,200}}\n)"
)
TABLE_ROW = re.compile(r"(?m)^ {0,3}\|.*")
CELL_EDGE = re.compile(r"\|(?: ?:?-+:? ?(?=\|))?")  # With the rule under a table's head.
NO_SENTENCE = re.compile(rf"{ITEM_NUMBER}|\W+")  # An item's number in a list without line ends, or only punctuation.
CAPPED = re.compile(rf"\S.{{0,{LONGEST_SENTENCE - 1}}}(?!\S)|\S{{{LONGEST_SENTENCE}}}")


def even_out(text: str, part: range) -> tuple[str, list[int]]:
    """Normalise part of a text to plain characters and single spaces. Also returns each one's original offset."""
    characters: list[str] = []
    origins: list[int] = []
    markup = {offset for mark in MARKUP.finditer(text, part.start, part.stop) for offset in range(*mark.span())}
    for offset in part:
        for character in "" if offset in markup else _plain(text[offset]):
            if character != " " or (characters and characters[-1] != " "):
                characters.append(character)
                origins.append(offset)
    return "".join(characters), origins


def even_spacing(sentence: str) -> str:
    for pattern, replacement in SPACING:
        sentence = pattern.sub(replacement, sentence)
    return sentence.strip()


def count_disguises(text: str) -> int:
    """Count the invisible characters and look-alike letters inside Latin words."""
    look_alikes = sum(_plain(letter).isascii() for letter in FOREIGN_IN_WORD.findall(text))
    return look_alikes + len(INVISIBLE_IN_WORD.findall(text))


@cache
def _plain(character: str) -> str:
    if character.isspace():
        return " "
    parts = unicodedata.normalize("NFKD", character.translate(PUNCTUATION)).translate(PUNCTUATION)
    # Greek's lunate sigma looks like a "c" only until it is decomposed.
    if not parts.isascii() and (twin := _latin_twin(character)) != character:
        return twin
    return "".join(map(_latin_twin, INVISIBLE.sub("", parts)))


def _latin_twin(character: str) -> str:
    """The Latin letter that Unicode lists as looking the same, if there is one."""
    if character.isascii() or not character.isalpha():
        return character
    from confusable_homoglyphs.confusables import confusables_data  # A table that plain text never needs.

    twins = (twin["c"] for twin in confusables_data.get(character, []))
    twin = next((twin for twin in twins if len(twin) == 1 and twin.isascii() and twin.isalpha()), character)
    return "I" if twin == "l" and character.isupper() else twin  # Unicode files every upright stroke under "l".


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
