"""The files in a zip. Nothing is written to disk, so their names are only labels."""

import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from steerboard.core.errors import InputError
from steerboard.files.grids import check_size, damage_named, parquet_size
from steerboard.files.text import MAX_BYTES, PARQUET, ZIP, suffix, within_limit

MOST_FILES = 10_000
# What operating systems and Office leave beside a person's files.
LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|Thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
# A zip with one of these is a single document, of Office, OpenDocument or Apple's Pages.
OFFICE_PARTS = {"[Content_Types].xml", "mimetype", "Index/Document.iwa"}
ENCRYPTED, UTF8_NAME = 0x1, 0x800


def zip_names(content: bytes) -> list[str]:
    with suppress(Exception):  # Damage is reported later, by the reader that the suffix chooses.
        return zipfile.ZipFile(io.BytesIO(content)).namelist()
    return []


def is_archive(name: str, content: bytes) -> bool:
    names = zip_names(content) if content.startswith(ZIP) else []
    is_document = suffix(name) == ".pages" or not OFFICE_PARTS.isdisjoint(names)
    return not is_document and (bool(names) or suffix(name) == ".zip")


def members(name: str, content: bytes) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """Each file's name, in the archive's order, and a function that reads it."""
    with damage_named(name, "a zip file"):
        archive = zipfile.ZipFile(io.BytesIO(content))
    files = [(_name_of(part), part) for part in archive.infolist() if not part.is_dir()]
    if not 0 < len(files := [file for file in files if not LITTER.search(file[0])]) <= MOST_FILES:
        raise InputError(f"{name} holds {len(files):,} files. A zip may hold 1 to {MOST_FILES:,}.")
    check_size(name, inflated=sum(min(part.file_size, MAX_BYTES) for _, part in files))
    for inner, part in files:
        yield inner, partial(_read, archive, part, inner)


def unpacked_size(content: bytes, most: int, depth: int = 3) -> int:
    """A file's size with everything inside it unpacked. Counting stops past `most`."""
    size = len(content)
    with suppress(Exception):  # Damage is reported later, by the file's own reader.
        if content.startswith(PARQUET):
            rows, columns, inflated = parquet_size("", content)
            return max(inflated, rows * columns)
        if depth and content.startswith(b"\x1f\x8b"):
            return unpacked_size(gzip.GzipFile(fileobj=io.BytesIO(content)).read(most + 1), most, depth - 1)
        if depth and content.startswith(ZIP):
            archive, size = zipfile.ZipFile(io.BytesIO(content)), 0
            for part in archive.infolist():
                with suppress(Exception), archive.open(part) as file:
                    size += unpacked_size(file.read(most + 1), most, depth - 1)
                if size > most:
                    break
    return size


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo, name: str) -> bytes:
    if part.flag_bits & ENCRYPTED:
        raise InputError(f"{name} is encrypted. Make the zip again with no password.")
    with damage_named(name, "part of a zip file"), archive.open(part) as file:
        return within_limit(name, file.read(MAX_BYTES + 1))


def _name_of(part: zipfile.ZipInfo) -> str:
    name = part.filename.replace("\\", "/")
    with suppress(UnicodeError):  # macOS writes UTF-8 without saying so.
        return name if part.flag_bits & UTF8_NAME else name.encode("cp437").decode()
    return name
