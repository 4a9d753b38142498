"""Plain text files, gzipped or not, in the encodings that people save them in."""

import codecs
import gzip
import io
import re
import zlib
from pathlib import Path

from charset_normalizer import from_bytes

from steerboard.core.errors import InputError

MAX_BYTES = 50_000_000
MAX_LARGE_BYTES = 250_000_000  # Of a file that `columns` reads.
MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
ZIP, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
OTHER_FORMATS = (b"%PDF", ZIP, OLD_OFFICE, b"{\\rtf", b"PAR1")


def suffix(name: str | Path) -> str:
    """The file's kind by name, looking past a .gz."""
    return Path(str(name).lower().removesuffix(".gz")).suffix


def read_text(path: Path) -> str:
    """The file's text, with its line ends as they are, so that offsets match the original."""
    return as_text(str(path), unpacked(str(path), read_bytes(path)))


def read_bytes(path: Path, most: int | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            return within_limit(str(path), file.read((most or MAX_BYTES) + 1), most)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def unpacked(name: str, content: bytes, most: int | None = None) -> bytes:
    try:
        if content.startswith(b"\x1f\x8b"):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read((most or MAX_BYTES) + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file.") from error
    return within_limit(name, content, most)


def within_limit(name: str, content: bytes, most: int | None = None) -> bytes:
    if len(content) > (most := most or MAX_BYTES):
        raise InputError(f"{name} holds more than {most // 10**6} MB. Split it.")
    return content


def as_text(name: str, content: bytes) -> str:
    text = None if content.startswith(OTHER_FORMATS) else _decode(content)
    if text is None or "\0" in text:
        raise InputError(f"{name} is not plain text. Save it as a .txt or .csv file.")
    return text


def _decode(content: bytes) -> str | None:
    encoding = next((name for mark, name in MARKS if content.startswith(mark)), "utf-8-sig")
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        pass
    # Mostly ASCII is Windows' Western code page far more often than a detector guesses from so few other bytes.
    if len(re.findall(rb"[\x80-\xff]", content)) < len(content) / 5:
        return content.decode("cp1252", "replace")
    guess = from_bytes(content).best()
    return str(guess) if guess else None
