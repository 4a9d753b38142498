"""The text of a document, the same whichever format it was saved in.

Paragraphs are separated by a blank line. List items start with "- " or their number, block quotations with "> ", and
code is fenced. Each reader is imported when it is needed, as their libraries take a while to load.
"""

import re

from steerboard.core.errors import InputError
from steerboard.files.archives import zip_names
from steerboard.files.documents.limits import MOST_READ
from steerboard.files.documents.spelling import mend_hyphens
from steerboard.files.text import OLD_OFFICE, ZIP, as_text, suffix, unpacked

FORMATS = "TXT, Markdown, HTML, DOCX, ODT, RTF or PDF"
MARKDOWN, HTML, BINARY = (".md", ".markdown"), (".html", ".htm", ".xhtml"), (".docx", ".odt", ".rtf", ".pdf")
SUFFIXES = (".txt", *MARKDOWN, *HTML, *BINARY)
REMEDIES = {
    ".pages": "is an Apple Pages document. In Pages, choose File > Export To > Word.",
    ".gdoc": "is only a link to a Google document. In Google Docs, choose File > Download > Microsoft Word.",
    ".webarchive": "is a Safari web archive. In Safari, save the page as Page Source or export it as a PDF.",
    **dict.fromkeys((".mht", ".mhtml"), "is a web archive. Save the page as .html, or print it to a PDF."),
    **dict.fromkeys((".wpd", ".wps", ".fodt"), "is in a format that is not read. Save it as .docx or .odt."),
}
HTML_START = re.compile(r"\s*+(?:<\?xml[^>]*>\s*|<!--.*?-->\s*){0,3}<(?:!doctype html|html|head|body)\b", re.I | re.S)
# Word processors save these under the suffix .doc or .xml.
OTHER_MARKUP = re.compile(r"<\?mso-application|<office:document\b|(?i:^Content-Type: multipart/related)", re.MULTILINE)
ODT_TYPE = b"mimetypeapplication/vnd.oasis.opendocument.text"
WIDEST_WRAP = 200
# The end of a heading, a list item or a table's cell.
UNPUNCTUATED_END = re.compile(r"(?<=[^\s.!?])[ \t]{0,8}(\r\n|\r(?!\n)|\n)(?=[ \t]{0,16}[^\sa-z])")


def read_document(name: str, content: bytes) -> tuple[str, list[str]]:
    """The text, and warnings about what could not be read. The content decides the format, before the name does."""
    content = unpacked(name, content)
    if content.startswith(b"%PDF") or (suffix(name) == ".pdf" and b"%PDF-" in content[:1024]):
        from steerboard.files.documents.pdf import read_pdf

        return read_pdf(name, content)
    if rtf := re.match(rb"(?:\xef\xbb\xbf)?\s*(?=\{\\rtf)", content):
        from steerboard.files.documents.rtf import read_rtf

        return read_rtf(name, content[rtf.end() :]), []
    if content.startswith(OLD_OFFICE) and suffix(name) not in REMEDIES:
        raise InputError(f"{name} is an old or password-protected Office file. Save it as .docx with no password.")
    return (_read_package if content.startswith(ZIP) else _read_text)(name, content), []


def _read_package(name: str, content: bytes) -> str:
    parts = zip_names(content)
    if any(part.startswith("word/") for part in parts) or (not parts and suffix(name) == ".docx"):
        from steerboard.files.documents.docx import read_docx

        text = read_docx(name, content)
    elif "encrypted-package" in parts:
        raise InputError(f"{name} is encrypted. Save a copy with no password.")
    elif ODT_TYPE in content[:200] or (suffix(name) == ".odt" and (not parts or "content.xml" in parts)):
        from steerboard.files.documents.odt import read_odt

        text = read_odt(name, content)
    else:
        raise _unknown_format(name, ".pages" if "Index/Document.iwa" in parts else suffix(name))
    if not text and any(part.startswith(("word/media/", "Pictures/")) for part in parts):
        raise InputError(f"{name} holds only pictures. Run text recognition (OCR) on them first.")
    return text


def _read_text(name: str, content: bytes) -> str:
    try:
        text = as_text(name, content)
    except InputError:
        raise _unknown_format(name, suffix(name)) from None
    if suffix(name) in REMEDIES or OTHER_MARKUP.search(text[:1000]):
        raise _unknown_format(name, suffix(name))
    if HTML_START.match(text[:2000]) or (suffix(name) in HTML and re.search(r"<[a-zA-Z!/]", text)):
        from steerboard.files.documents.html import read_html

        return read_html(name, text)
    if text and suffix(name) in BINARY:
        raise InputError(f"{name} is damaged: it is not a {suffix(name)} file inside.")
    if suffix(name) in MARKDOWN:
        from steerboard.files.documents.markdown import read_markdown

        return mend_hyphens(read_markdown(name, text))
    return _read_plain(text)


def _read_plain(text: str) -> str:
    """Plain text stays as it is wherever it can, so that offsets match the file."""
    if len(text) > MOST_READ:
        return text
    # Word processors save a paragraph to a line with no blank lines, so a heading would run into its first sentence.
    lines = text.strip().splitlines()
    if all(map(str.strip, lines)) and max(map(len, lines), default=0) > WIDEST_WRAP:
        text = UNPUNCTUATED_END.sub(r"\1\1", text)
    return mend_hyphens(text)


def _unknown_format(name: str, kind: str) -> InputError:
    return InputError(f"{name} {REMEDIES.get(kind, f'is not {FORMATS}. Save it as one of those.')}")
