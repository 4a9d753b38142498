"""A PDF's text as prose: without page numbers and running heads, and with words that a line end broke made whole."""

import io
import logging
import re
import time
from collections import Counter
from itertools import pairwise
from statistics import quantiles
from typing import Any

from steerboard.errors import InputError
from steerboard.files.grids import damage_named

MOST_PAGES = 2_000
MOST_SECONDS = 60
MOST_DRAWING = 5_000_000  # Bytes of one page's instructions, which cannot be interrupted while they are parsed.
FEWEST_LETTERS = 40  # A page with a picture and fewer is a scan, perhaps with a scanner's stamp.
PAGE_NUMBER = re.compile(r"[\s\-–]*(page )?\d{1,4}( ?(of|/) ?\d{1,4})?[\s\-–]*", re.IGNORECASE)
BROKEN_WORD = re.compile(r"\b([^\W\d_]+)[-\u00ad]\n([a-z]+)")


def read_pdf(name: str, content: bytes, most_characters: int) -> tuple[str, list[str]]:
    pages, scanned = _pages(name, content, most_characters)
    text = _mended(_paragraphs(_without_margins(pages)))
    if scanned == len(pages) or not text:
        raise InputError(f"{name} has no text to read: it may be a scan. Run text recognition (OCR) on it first.")
    if len(re.findall(r"[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]", text)) > len(text) / 10:
        raise InputError(f"{name} uses fonts that do not say which letters they draw. Save it as .docx or .txt.")
    warning = f"{scanned:,} of its {len(pages):,} pages are pictures with no text, and were not scored."
    return text.replace("\0", "").encode("utf-8", "replace").decode(), [warning] if scanned else []


def _pages(name: str, content: bytes, most_characters: int) -> tuple[list[list[str]], int]:
    """Each page's lines, and how many pages are scans."""
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it mends.
    deadline, pages, scanned, characters = time.monotonic() + MOST_SECONDS, [], 0, 0

    def in_time(*_: Any) -> None:
        if time.monotonic() > deadline:
            raise InputError(f"{name} takes more than {MOST_SECONDS} seconds to read. Save it as .docx or .txt.")

    with damage_named(name, "a PDF"):
        reader = PdfReader(io.BytesIO(content))
        if reader.is_encrypted and not reader.decrypt(""):
            raise InputError(f"{name} is encrypted. Save a copy with no password.")
        if len(reader.pages) > MOST_PAGES:
            raise InputError(f"{name} has {len(reader.pages):,} pages, and the limit is {MOST_PAGES:,}. Split it.")
        for page in reader.pages:
            if (drawing := page.get_contents()) is not None and len(drawing.get_data()) > MOST_DRAWING:
                raise InputError(f"{name} has a page that is too intricate to read. Save it as .docx or .txt.")
            text = page.extract_text(visitor_operand_before=in_time)
            in_time()
            if (characters := characters + len(text)) > 1.2 * most_characters:
                raise InputError(f"{name} has more than {most_characters:,} characters, which is the limit. Split it.")
            scanned += sum(map(str.isalpha, text)) < FEWEST_LETTERS and len(page.images) > 0
            pages.append([line.strip() for line in text.splitlines() if line.strip()])
    return pages, scanned


def _without_margins(pages: list[list[str]]) -> list[str]:
    def pattern(line: str) -> str:
        return re.sub(r"\d+", "0", line)

    at_edges = Counter(each for page in pages for each in {pattern(line) for line in page[:1] + page[-1:]})

    def in_margin(line: str) -> bool:
        repeated = len(line) < 80 and at_edges[pattern(line)] >= max(2, 0.6 * len(pages))
        return repeated or bool(PAGE_NUMBER.fullmatch(line))

    return [
        line for page in pages for place, line in enumerate(page) if 0 < place < len(page) - 1 or not in_margin(line)
    ]


def _paragraphs(lines: list[str]) -> str:
    """A line ends its paragraph if the next one's first word would easily have fitted on it."""
    full = quantiles(map(len, lines), n=5, method="inclusive")[-1] if len(lines) > 1 else 0
    ends = [
        "\n\n" if len(line) + len(following.split()[0]) < 0.8 * full and not following[0].islower() else "\n"
        for line, following in pairwise(lines)
    ]
    return "".join(line + end for line, end in zip(lines, [*ends, ""], strict=False))


def _mended(text: str) -> str:
    """The document's own spellings say whether a hyphen at a line's end belongs to the word."""
    words = set(re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)?", text.lower()))
    hyphenates = any((first + second).lower() in words for first, second in BROKEN_WORD.findall(text))

    def mend(broken: re.Match[str]) -> str:
        own = "\u00ad" not in broken[0] and (not hyphenates or f"{broken[1]}-{broken[2]}".lower() in words)
        return broken[1] + "-" * own + broken[2]

    return re.sub(r"(?<!\n)\n(?!\n)", " ", BROKEN_WORD.sub(mend, text))
