"""The paragraphs that a reader finds, written as one text that marks lists, quotations and code as Markdown does."""

import re
import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from steerboard.core.errors import InputError
from steerboard.files.documents import limits
from steerboard.files.documents.styles import Kind

MONOSPACED = re.compile(r"courier|consol|mono(?!type)|menlo|monaco|code|typewriter|(?:cm|sf|ec)tt\d", re.IGNORECASE)
# Word's bullets are in the private use area.
BULLET = r"[•◦▪●○■‣⁃·∙➢✓\uf000-\uf8ff]"
TYPED_ITEM = re.compile(rf"\s*(?:{BULLET}\s*|(?:[-–o§*]|\(?(?:[a-z]|[ivx]{{1,4}})[.)]) ?\t\s*)")
NUMBERED = re.compile(r"\s*\d{1,3}[.)]\s")
NOTE_MARK = re.compile(r"[\d*†‡§\[\](),\s–-]+")
# Anything else before a raised number, such as "10" or "km", makes it an exponent.
BEFORE_NOTE_MARK = re.compile(r"(?:[.,;:!?\"”’)\]]|[^\W\d_]{3}|\d{4}|^) ?$")
QUOTE_INDENTS = (15, 110)  # Points beyond the body's margin. More is a column or a signature.


@dataclass(slots=True)
class Paragraph:
    text: str
    kind: Kind
    indent: float
    monospaced: bool


def margin_of(characters: Counter[float]) -> float:
    """The body's indent, given the characters at each indent. A few lines further left do not set it."""
    indents, enough = sorted(characters), characters.total() / 5
    totals = accumulate(characters[indent] for indent in indents)
    return next((indent for indent, total in zip(indents, totals, strict=True) if total >= enough), 0)


class Writer:
    def __init__(self, name: str) -> None:
        self.name = name
        self._deadline = time.monotonic() + limits.MOST_SECONDS
        self._paragraphs: list[Paragraph] = []
        self._parts: list[str] = []
        self._monospaced = True
        self._characters = 0

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise InputError(f"{self.name} takes more than {limits.MOST_SECONDS} seconds to read. Save it as .txt.")

    def add(self, text: str, *, raised: bool = False, font: str = "") -> None:
        """Append text to the current paragraph. A raised footnote mark is left out."""
        self._characters += len(text)
        limits.check_count(self.name, self._characters, limits.MOST_READ, "characters")
        if raised and NOTE_MARK.fullmatch(text) and BEFORE_NOTE_MARK.search("".join(self._parts[-5:])[-5:]):
            text = " " if text[-1].isspace() else ""
        if text:
            self._parts.append(text)
            self._monospaced &= text.isspace() or bool(MONOSPACED.search(font[:100]))

    def end_paragraph(self, kind: Kind = "prose", indent: float = 0) -> None:
        """`indent` is that of the whole paragraph, in points. A first-line or hanging indent does not count."""
        self.check_time()
        text = "".join(self._parts)
        if text.strip():
            if kind in ("prose", "item") and (mark := TYPED_ITEM.match(text)):
                text, kind = text[mark.end() :], "item"
            self._paragraphs.append(Paragraph(text, kind, indent, self._monospaced))
            limits.check_count(self.name, len(self._paragraphs), limits.MOST_PARAGRAPHS, "paragraphs")
        self._parts, self._monospaced = [], True

    def text(self) -> str:
        blocks = []
        for is_code, group in groupby(self._classified(), lambda paragraph: paragraph.kind == "code"):
            if is_code:
                code = "\n".join(paragraph.text.replace("\xa0", " ").strip("\n").rstrip() for paragraph in group)
                fence = "`" * max(3, 1 + max(map(len, re.findall("`+", code)), default=0))
                blocks.append(f"{fence}\n{code}\n{fence}")
            else:
                blocks += map(_written, group)
        # Halves of a surrogate pair are joined, and a lone one could not be stored.
        return "\n\n".join(blocks).replace("\0", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _classified(self) -> list[Paragraph]:
        """Most authors set a quotation off by indenting it, and code by its font, and use no style for either."""
        indents, monospaced = Counter[float](), 0
        for paragraph in self._paragraphs:
            indents[paragraph.indent] += len(paragraph.text)
            monospaced += len(paragraph.text) if paragraph.monospaced else 0
        margin, is_typewritten = margin_of(indents), monospaced > indents.total() / 2
        classified: list[Paragraph] = []
        for paragraph in self._paragraphs:
            if paragraph.kind == "prose" and paragraph.monospaced and not is_typewritten:
                paragraph = replace(paragraph, kind="code")
            elif classified and _is_set_off(paragraph, classified[-1], margin):
                paragraph = replace(paragraph, kind="quotation")
            classified.append(paragraph)
        return classified


def _is_set_off(paragraph: Paragraph, before: Paragraph, margin: float) -> bool:
    """Whether an indented paragraph is a quotation. Under a heading or a list item, the indent is only layout."""
    least, most = QUOTE_INDENTS
    if paragraph.kind != "prose" or NUMBERED.match(paragraph.text) or not least <= paragraph.indent - margin <= most:
        return False
    ending = before.text.rstrip()
    follows_prose = before.kind == "prose" and before.indent - margin < least and not NUMBERED.match(before.text)
    introduced = ending.endswith(":") or (ending.endswith(tuple('.,?!"”)')) and len(paragraph.text) > 80)
    return before.kind == "quotation" or (follows_prose and introduced)


def _written(paragraph: Paragraph) -> str:
    lines = [re.sub(r"[ \t]{2,}|\t", " ", line.strip()) for line in paragraph.text.strip().split("\n")]
    if paragraph.kind == "quotation":
        return "\n".join(f"> {line}".rstrip() for line in lines)
    return ("- " if paragraph.kind == "item" and not NUMBERED.match(lines[0]) else "") + "\n".join(lines)
