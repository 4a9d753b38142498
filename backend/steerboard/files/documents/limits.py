"""Bounds on a document's markup. They are checked before it is parsed, as a small file can unpack to gigabytes."""

import io
import zipfile

from steerboard.core.errors import InputError
from steerboard.files.text import MAX_BYTES

MOST_CHARACTERS = 500_000  # The most that the detector scores, and that is read from a PDF.
MOST_READ = 5_000_000  # Characters from other formats. Training takes longer documents than the detector does.
MOST_MARKUP = 500_000  # Elements and attributes, of about 200 bytes each once parsed.
MOST_PARAGRAPHS = 50_000  # Only those with text count, and a table's cell counts as one.
MOST_DEPTH = 100
MOST_INFLATED = 2 * MAX_BYTES
MOST_SECONDS = 60


def check_count(name: str, count: int, most: int, things: str) -> None:
    if count > most:
        raise InputError(f"{name} has more than {most:,} {things}, which is the limit. Split it, or save it as .txt.")


def check_markup(name: str, count: int) -> None:
    check_count(name, count, MOST_MARKUP, "elements and attributes in its markup")


def check_depth(name: str, depth: int) -> None:
    check_count(name, depth, MOST_DEPTH, "levels of nesting")


def check_package(name: str, content: bytes) -> None:
    """Check the size and the markup of a DOCX or an ODT, which is a zip of XML and pictures."""
    archive, markup = zipfile.ZipFile(io.BytesIO(content)), 0
    if sum(part.file_size for part in archive.infolist()) > MOST_INFLATED:
        raise InputError(f"{name} unpacks to more than {MOST_INFLATED // 10**6} MB, which is the limit. Split it.")
    for part in archive.infolist():
        with archive.open(part) as file:
            is_xml = file.read(100).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"<", b"")
            file.seek(0)
            while is_xml and (chunk := file.read(2**20)):
                markup += chunk.count(b"<") - chunk.count(b"</") + chunk.count(b"=") + chunk.count(b"&")
                check_markup(name, markup)
