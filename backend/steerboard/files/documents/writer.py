"""What every format's reader shares: styles, and the writer that marks lists, quotations and code as Markdown does."""

import re
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import Literal

from steerboard.core.errors import InputError
from steerboard.files.documents import limits

Kind = Literal["prose", "item", "quotation", "code"]
Properties = dict[str, str]

QUOTE_STYLE = re.compile(r"quot|block.?text", re.IGNORECASE)
CODE_STYLE = re.compile(r"\bcode\b|source.?code|code.?block|preformatted|verbatim", re.IGNORECASE)
POINTS = {"pt": 1, "px": 0.75, "in": 72, "cm": 28.35, "mm": 2.835, "em": 12, "rem": 12}
TWIPS_PER_POINT = 20
MOST_INHERITED = 10  # Styles can be based on each other in a circle.
MONOSPACED = re.compile(r"courier|consol|mono(?!type)|menlo|monaco|code|typewriter|(?:cm|sf|ec)tt\d", re.IGNORECASE)
# Word's bullets are in the private use area.
BULLET = r"[•◦▪●○■‣⁃·∙➢✓\uf000-\uf8ff]"
TYPED_ITEM = re.compile(rf"\s*(?:{BULLET}\s*|(?:[-–o§*]|\(?(?:[a-z]|[ivx]{{1,4}})[.)]) ?\t\s*)")
NUMBERED = re.compile(r"\s*\d{1,3}[.)]\s")
NOTE_MARK = re.compile(r"[\d*†‡§\[\](),\s–-]+")
# Anything else before a raised number, such as "10" or "km", makes it an exponent.
BEFORE_NOTE_MARK = re.compile(r"(?:[.,;:!?\"”’)\]]|[^\W\d_]{3}|\d{4}|^) ?$")
QUOTE_INDENTS = (15, 110)  # Points beyond the body's margin. More is a column or a signature.


def kind_of_style(names: str, is_item: bool = False) -> Kind:
    if QUOTE_STYLE.search(names):
        return "quotation"
    return "code" if CODE_STYLE.search(names) else "item" if is_item else "prose"


def points(length: str) -> float:
    """A CSS or OpenDocument length in points, or 0 for one that depends on the page, such as 10% or auto."""
    found = re.fullmatch(r"(-?\d{0,6}\.?\d{1,20})([a-z]+)", length.strip())
    return float(found[1]) * POINTS.get(found[2], 0) if found else 0


def inherited(styles: Mapping[str | None, Properties], key: str | None) -> Properties:
    """A style's properties over those of the styles that it is "basedOn". "names" joins the "name" of each."""
    found: Properties = {}
    names = ""
    for _ in range(MOST_INHERITED):
        if not (key and (style := styles.get(key))):
            break
        found, names, key = style | found, f"{names} {style.get('name')}", style.get("basedOn")
    return found | {"names": names} if found else {}


@dataclass(slots=True)
class Paragraph:
    text: str
    kind: Kind
    indent: float
    monospaced: bool


def margin_of(lines: Iterable[tuple[float, str]]) -> float:
    """The body's indent, given each line's indent and text. A title or a few lines further left do not set it."""
    ordered = sorted((indent, len(text)) for indent, text in lines)
    enough, totals = sum(size for _, size in ordered) / 5, accumulate(size for _, size in ordered)
    return next((indent for (indent, _), total in zip(ordered, totals, strict=True) if total >= enough), 0)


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
        margin = margin_of((each.indent, each.text) for each in self._paragraphs)
        monospaced = sum(len(each.text) for each in self._paragraphs if each.monospaced)
        is_typewritten = monospaced > sum(len(each.text) for each in self._paragraphs) / 2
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
