"""Plain text files, gzipped or not, in the encodings that people save them in."""

import gzip
import io
import zlib
from pathlib import Path

import webencodings
from chardetng_py import EncodingDetector

from steerboard.core.errors import InputError

MAX_BYTES = 50_000_000
MAX_LARGE_BYTES = 250_000_000  # The limit for a file of votes.
SAMPLED_BYTES = 10_000_000  # Detecting an encoding takes a second or two for this many.
ZIP, OLD_OFFICE, PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
OTHER_FORMATS = (b"%PDF", ZIP, OLD_OFFICE, b"{\\rtf", PARQUET)


def suffix(name: str | Path) -> str:
    """The file's suffix in lower case, ignoring a final .gz."""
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
    """Decode a file as Firefox decodes a page from a Western site, which is what the domain "de" asks for."""
    (detector := EncodingDetector()).feed(content[:SAMPLED_BYTES], last=len(content) <= SAMPLED_BYTES)
    text, _ = webencodings.decode(content, detector.guess(tld=b"de", allow_utf8=True))
    if content.startswith(OTHER_FORMATS) or "\0" in text:
        raise InputError(f"{name} is not plain text. Save it as a .txt or .csv file.")
    return text
