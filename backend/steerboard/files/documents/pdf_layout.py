"""Paragraphs from where a PDF draws its text, without page numbers, running heads and footnotes."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import quantiles

from steerboard.files.documents.writer import BULLET, MONOSPACED, Writer, margin_of

PAGE_NUMBER = re.compile(r"[\s\-–]*(page )?\d{1,4}( ?(of|/) ?\d{1,4})?[\s\-–]*", re.IGNORECASE)
BULLETED = re.compile(rf"{BULLET}|[-–*o§\ufffd]\t")
# A wrapped line can start with these too.
MAYBE_ITEM = re.compile(r"(?:[-–*\ufffd]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]|\[\d{1,3}\])\s")
LIST_MARK = re.compile(rf"\s*(?:{BULLET}|[-–*o§\ufffd]|\(?(?:\d{{1,3}}|[a-z]|[ivx]{{1,4}})[.)]|\[\d+\]|[\d.]+)\s*")
SENTENCE_END = re.compile(r"[.!?:][\"'”’)]*\d{0,3}$")
WIDEST_LETTERS = 0.62  # A line's mean width of character, as a part of the font's size. pypdf gives no widths.


@dataclass(slots=True)
class Span:
    """Text in one font, and where it starts, in points from the bottom left."""

    text: str
    x: float
    y: float
    size: float
    font: str


@dataclass
class Line:
    spans: list[Span]
    page: int
    is_cell: bool = False  # Whether it stands beside the line before, in a table.

    @cached_property
    def text(self) -> str:
        return "".join(span.text for span in self.spans).strip()

    @cached_property
    def main(self) -> Span:
        return max(self.spans, key=lambda span: len(span.text.strip()) * span.size**2)

    @property
    def x(self) -> float:
        return self.spans[0].x

    @property
    def y(self) -> float:
        return self.main.y

    @cached_property
    def is_monospaced(self) -> bool:
        return all(MONOSPACED.search(span.font) for span in self.spans if span.text.strip())

    @cached_property
    def is_bold(self) -> bool:
        return all(re.search("Bold|BX", span.font) for span in self.spans if span.text.strip())

    def is_raised(self, span: Span) -> bool:
        return span.size < 0.85 * self.main.size and span.y > self.y + 0.1 * self.main.size


def write_pages(pages: Sequence[Sequence[Span]], writer: Writer) -> None:
    paged = _without_margins([_lines(spans, page) for page, spans in enumerate(pages)])
    paged = [_without_footnotes(page) for page in paged]
    margins = [margin_of((round(line.x), line.text) for line in page) for page in paged]
    paragraphs = list(_paragraphs([line for page in paged for line in page]))
    indents = [0, *(round(min(line.x - margins[line.page] for line in each)) for each in paragraphs), 0]
    for number, paragraph in enumerate(paragraphs):
        for line in paragraph:
            writer.add("" if line is paragraph[0] else "\n")
            for span in line.spans:
                raised = line.is_raised(span)  # pypdf takes the rise for a space.
                writer.add(span.text.lstrip() if raised else span.text, raised=raised, font=span.font)
        # Indented paragraphs in a row may be a list whose bullets are drawn as shapes, as browsers draw them.
        above, indent, below = indents[number : number + 3]
        is_quotation = number > 0 and max(above, below) < indent - 3 and _is_block(paragraph, paragraphs[number - 1])
        writer.end_paragraph(indent=indent if is_quotation else 0)


def _is_block(paragraph: Sequence[Line], before: Sequence[Line]) -> bool:
    """Whether the lines are whole sentences with an even left edge. A lone line needs a colon before it."""
    edges = [line.x for line in paragraph]
    is_even = max(edges) - min(edges) < 3 if len(paragraph) > 1 else before[-1].text.endswith(":")
    return is_even and not paragraph[0].is_cell and paragraph[-1].text.endswith(tuple('.!?"”)]'))


def _lines(spans: Sequence[Span], page: int) -> list[Line]:
    lines: list[Line] = []
    last, may_break = None, False
    for span in spans:
        may_break |= span.text.startswith("\n")
        ends_line, span.text = span.text.endswith("\n"), span.text.strip("\n").replace("\n", " ")
        if span.text.strip():
            size = max(span.size, last.size if last else 0)
            if last is None or abs(span.y - last.y) > (0.6 if may_break else 1) * size:
                lines.append(Line([], page))
            elif len(lines[-1].spans) == 1 and span.x > last.x and LIST_MARK.fullmatch(last.text):
                if span.size < 1.15 * last.size and (span.text[0] == " " or last.text[-1] == " " or may_break):
                    last.text, span.text = f"{last.text.strip()}\t", span.text.lstrip()
            elif _is_apart(last, span):
                lines.append(Line([], page, is_cell=True))
            lines[-1].spans.append(span)
            last, may_break = span, False
        elif last:
            last.text += span.text
        may_break |= ends_line
    return lines


def _is_apart(left: Span, right: Span) -> bool:
    gap = right.x - left.x - WIDEST_LETTERS * left.size * len(left.text)
    return left.size > 3 and gap > 1.5 * left.size  # A bitmap font's size says nothing of its letters.


def _without_margins(pages: list[list[Line]]) -> list[list[Line]]:
    def at_edges(page: list[Line]) -> list[Line]:
        heights = sorted({round(line.y) for line in page})
        edges = heights[:2] + heights[-2:] if len(heights) > 10 else heights[:1] + heights[-1:]
        return [line for line in page if round(line.y) in edges]

    def pattern(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.y)

    seen = Counter(each for page in pages for each in set(map(pattern, at_edges(page))))

    def in_margin(line: Line) -> bool:
        # Left and right pages may have heads of their own.
        is_repeated = len(line.text) < 120 and seen[pattern(line)] >= max(2, 0.4 * len(pages))
        is_name_and_page = line.x > 400 and re.fullmatch(rf"\S+ {line.page + 1}", line.text)  # As MLA asks.
        return is_repeated or bool(is_name_and_page or PAGE_NUMBER.fullmatch(line.text))

    unwanted = {id(line) for page in pages for line in at_edges(page) if in_margin(line)}
    return [[line for line in page if id(line) not in unwanted] for page in pages]


def _without_footnotes(page: list[Line]) -> list[Line]:
    """Footnotes run to the page's end, from a line that opens with a raised mark which the page has used before."""
    marks: set[str] = set()
    for number, line in enumerate(page):
        first = line.spans[0]
        if first.size < 0.85 * line.main.size and first.text.strip() in marks:
            is_last = all(each.y <= line.y + 1 and each.main.size < 1.05 * line.main.size for each in page[number:])
            return page[:number] if is_last else page
        marks |= {span.text.strip() for span in line.spans[1:] if line.is_raised(span)}
    return page


def _paragraphs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    if not lines:
        return
    full = quantiles([len(line.text) for line in [lines[0], *lines]], n=5, method="inclusive")[-1]
    steps = Counter(
        round(first.y - second.y)
        for first, second in pairwise(lines)
        if first.y > second.y and len(first.text) > 0.8 * full and not SENTENCE_END.search(first.text[-10:])
    )
    leading = max(steps, key=steps.__getitem__, default=float("inf"))
    paragraph = [lines[0]]
    for line in lines[1:]:
        if _starts_paragraph(line, paragraph, full, leading):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    yield paragraph


def _starts_paragraph(line: Line, paragraph: Sequence[Line], full: float, leading: float) -> bool:
    """`full` is the characters in a full line, and `leading` the usual step from one line down to the next."""
    last, size = paragraph[-1], paragraph[-1].main.size
    ended, runs_on = bool(SENTENCE_END.search(last.text[-10:])), line.text[0].islower()
    step = last.y - line.y if line.page == last.page else -float("inf")
    in_list = BULLETED.match(paragraph[0].text) or MAYBE_ITEM.match(paragraph[0].text)
    # Had the paragraph gone on, the next word would have fitted on the last line.
    room = (len(last.text) + len(line.text.split()[0])) * (size / line.main.size if line.main.size else 1) / full
    if line.is_cell or BULLETED.match(line.text):
        return True
    if MAYBE_ITEM.match(line.text) and (ended or room < 0.8 or "\t" in line.text or (in_list and line.x <= last.x)):
        return True
    if line.is_monospaced != last.is_monospaced and (ended or room < 0.8 or not runs_on):
        return True
    if step > 1.15 * max(leading, 1.2 * size) + 1 and (ended or not runs_on or room < 0.8):
        return True
    if runs_on or re.search(r"\w[-\u00ad]$", last.text[-2:]):
        return False
    if abs(line.main.size - size) > 0.08 * size or (paragraph[0].is_bold and last.is_bold and not line.is_bold):
        return True
    if step <= 0:  # A new page, column or cell.
        return ended or room < 0.8
    shift = line.x - last.x
    # The second line of a paragraph may stand either side of the first: after an indent, or hanging.
    if abs(shift) > 0.8 * size and (len(paragraph) > 1 or (shift > 0 and last.text.endswith(":"))):
        return ended or room < 0.8 or shift < 0
    return room < (0.85 if ended else 0.75)
