"""A PDF's text as prose, with the words that typesetting broke made whole."""

import io
import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from pypdf import PageObject, PdfReader, apply_configuration, mult
from pypdf.errors import LimitReachedError

from steerboard.core.errors import InputError
from steerboard.files.documents import limits
from steerboard.files.documents.pdf_layout import Span, write_pages
from steerboard.files.documents.spelling import UNKNOWN, mend_hyphens, mend_ligatures
from steerboard.files.documents.writer import Writer
from steerboard.files.grids import damage_named

MOST_PAGES = 2_000
# One page's instructions cannot be interrupted while they are parsed.
MOST_DRAWING_BYTES, MOST_DRAWING_STEPS = 10_000_000, 500_000
# Thousandths of the font's size. TeX's fonts have no space, and pypdf's guess for it loses the gaps in a tight line.
SPACE_WIDTH = 250
FEWEST_LETTERS = 40  # A page with a picture and fewer is a scan, perhaps with a scanner's stamp.
UNNAMED_GLYPH = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ue000-\uefff]|(?<=\w)[\uf000-\uf8ff]|[\uf001\uf002]")
LIGATURE_LETTERS = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})


def read_pdf(name: str, content: bytes) -> tuple[str, list[str]]:
    writer = Writer(name)
    with damage_named(name, "a PDF"):
        try:
            pages, scanned = _pages(name, content, writer.check_time)
        except LimitReachedError as error:
            raise InputError(
                f"{name} has a page that is too intricate to read: the limit is {MOST_DRAWING_STEPS:,} drawing steps "
                f"or {MOST_DRAWING_BYTES // 10**6} MB. Save it as .docx or .txt."
            ) from error
        write_pages(pages, writer)
    text = writer.text()
    if scanned == len(pages) or not text:
        raise InputError(f"{name} has no text to read: it may be a scan. Run text recognition (OCR) on it first.")
    if len(re.findall(rf"[{UNKNOWN}\ue000-\uf8ff]", text)) > len(text) / 10:
        raise InputError(f"{name} uses fonts that do not say which letters they draw. Save it as .docx or .txt.")
    text, warnings = mend_ligatures(mend_hyphens(text))
    if scanned:
        warnings.append(f"{scanned:,} of its {len(pages):,} pages are pictures with no text, and were not scored.")
    return _unwrapped(text), warnings


def _pages(name: str, content: bytes, check_time: Callable[[], None]) -> tuple[list[list[Span]], int]:
    """Each page's spans of text, and how many pages are scans."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it mends.
    pages, scanned, characters, drawn, lines = [], 0, 0, 0, 0
    unpacking = [f"{method}_maximum_output_length" for method in ("zlib", "lzw", "run_length", "array_based_stream")]
    bounds = dict.fromkeys(unpacking, MOST_DRAWING_BYTES) | {"stream_parsing_work_maximum_count": MOST_DRAWING_STEPS}
    with apply_configuration(None, **bounds):
        reader = PdfReader(io.BytesIO(content))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{name} is encrypted. Save a copy with no password.")
        if len(reader.pages) > MOST_PAGES:
            raise InputError(f"{name} has {len(reader.pages):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
        for page in reader.pages:
            drawn += 0 if (drawing := page.get_contents()) is None else len(drawing.get_data())
            limits.check_count(name, drawn, limits.MOST_INFLATED, "bytes of drawing instructions")
            pages.append(_spans(page, check_time))
            text = "".join(span.text for span in pages[-1])
            limits.check_count(name, lines := lines + text.count("\n"), limits.MOST_PARAGRAPHS, "lines")
            if (characters := characters + len(text)) > 1.2 * limits.MOST_CHARACTERS:  # Margins are still in it.
                limits.check_count(name, characters, limits.MOST_CHARACTERS, "characters")
            scanned += sum(map(str.isalpha, text)) < FEWEST_LETTERS and len(page.images) > 0
    return pages, scanned


def _spans(page: PageObject, check_time: Callable[[], None]) -> list[Span]:
    """The page's text in drawing order, without tagged headers and footers, or slanted text such as a watermark."""
    found: list[tuple[int, Span]] = []
    in_margin = [False]  # For each tag that is open.

    def follow_tags(operator: bytes, operands: list[Any], *_: Any) -> None:
        check_time()
        if operator in (b"BMC", b"BDC"):
            tag = operands[-1] if operands and isinstance(operands[-1], dict) else {}
            in_margin.append(in_margin[-1] or tag.get("/Type") == "/Pagination")
        elif operator == b"EMC" and len(in_margin) > 1:
            in_margin.pop()

    def keep(text: str, page_matrix: Sequence[float], text_matrix: Sequence[float], font: Any, size: float) -> None:
        a, b, c, d, x, y = mult(list(text_matrix), list(page_matrix))
        angle = math.atan2(b, a)
        along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
        text = UNNAMED_GLYPH.sub(UNKNOWN, text).translate(LIGATURE_LETTERS)
        if text and not in_margin[-1]:
            font_name = str(font.get("/BaseFont", "")) if font else ""
            found.append((round(math.degrees(angle)), Span(text, along, across, size * math.hypot(c, d), font_name)))

    page.extract_text(space_width=SPACE_WIDTH, visitor_operand_before=follow_tags, visitor_text=keep)
    check_time()
    angles = Counter[int]()
    for angle, span in found:
        angles[angle] += len(span.text)
    usual = max(angles, key=angles.__getitem__, default=0)
    # The lines of a scan that was recognised are slightly askew.
    return [span for angle, span in found if abs(angle - usual) < 5 or span.text.isspace()]


def _unwrapped(text: str) -> str:
    """The text with each paragraph on one line. Code keeps its lines."""
    parts = re.split(r"(?ms)(^```+$.*?^```+$)", text)
    for place in range(0, len(parts), 2):
        # "Pre- and post-war" keeps its space.
        joined = re.sub(r"(?<=\w[-‐–])\n(?:> )?(?!(?:and|or) )(?=\w)", "", parts[place])
        parts[place] = re.sub(r"(?<=.)\n(?:> )?(?=.)", " ", joined)
    return "".join(parts)
