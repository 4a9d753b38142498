"""The text of a document: plain text, Markdown, DOCX or PDF."""

import io
import zipfile
from contextlib import suppress
from typing import Any

from steerboard.errors import InputError
from steerboard.files.grids import damage_named
from steerboard.files.pdf import read_pdf
from steerboard.files.text import MAX_BYTES, OLD_OFFICE, ZIP, as_text, suffix, unpacked

MOST_CHARACTERS = 500_000
MOST_INFLATED = 2 * MAX_BYTES
WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
# What the author deleted or moved away, and the second copy that Word keeps of each text box.
UNREAD = {f"{WORD}del", f"{WORD}moveFrom", "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"}
MARKS = {f"{WORD}tab": "\t", f"{WORD}br": "\n", f"{WORD}cr": "\n", f"{WORD}noBreakHyphen": "-"}


def read_document(name: str, content: bytes) -> tuple[str, list[str]]:
    """Its text, and warnings about what could not be read. The content decides the format, before the name does."""
    content = unpacked(name, content)
    if content.startswith(b"%PDF") or (suffix(name) == ".pdf" and b"%PDF-" in content[:1024]):
        return read_pdf(name, content, MOST_CHARACTERS)
    if content.startswith(OLD_OFFICE):
        raise InputError(f"{name} is an old or password-protected Office file. Save it as .docx with no password.")
    if content.startswith(ZIP) and (suffix(name) == ".docx" or "word/document.xml" in zip_names(content)):
        return _read_docx(name, content), []
    if content and suffix(name) in (".pdf", ".docx"):
        raise InputError(f"{name} is damaged: it is not a {suffix(name)} file inside.")
    try:
        return as_text(name, content), []
    except InputError:
        raise InputError(f"{name} is not plain text, Markdown, DOCX or PDF. Save it as one of those.") from None


def zip_names(content: bytes) -> list[str]:
    with suppress(Exception):  # A damaged one is named by the reader that its suffix chooses.
        return zipfile.ZipFile(io.BytesIO(content)).namelist()
    return []


def _read_docx(name: str, content: bytes) -> str:
    """python-docx's own text leaves out tracked insertions, content controls and text boxes."""
    import docx

    with damage_named(name, "a .docx document"):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        largest_markup = max(part.file_size for part in parts if part.filename.endswith(".xml"))
        if sum(part.file_size for part in parts) > MOST_INFLATED or largest_markup > MAX_BYTES:
            raise InputError(f"{name} unpacks to more than a document can hold. Split it.")
        waiting, pieces = [docx.Document(io.BytesIO(content)).element.body], []
        while waiting:
            element = waiting.pop()
            if element.tag in UNREAD or element.tag == f"{WORD}pPr" or _is_hidden(element):
                continue
            written = (element.text or "") if element.tag == f"{WORD}t" else MARKS.get(element.tag, "")
            pieces.append("\0" if element.tag == f"{WORD}p" else written)
            waiting += reversed(element)
    text = "\n\n".join(filter(str.strip, "".join(pieces).split("\0")))
    if not text and any(part.filename.startswith("word/media/") for part in parts):
        raise InputError(f"{name} holds only pictures. Run text recognition (OCR) on them first.")
    return text


def _is_hidden(element: Any) -> bool:
    mark = element.find(f"{WORD}rPr/{WORD}vanish") if element.tag == f"{WORD}r" else None
    return mark is not None and mark.get(f"{WORD}val", "1") in ("1", "true", "on")
