"""Writes the files that analysts download. No CSV cell can run as a formula, and each is read back unchanged."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Text that a spreadsheet may run, after any apostrophes that it already begins with.
RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def unguarded(text: str) -> str:
    """The text without an apostrophe that stops a formula, or a wrapper such as ="007" that keeps leading zeros."""
    if quoted := re.fullmatch(r'="([^"]*)"', text):
        return quoted[1]
    return text[1:] if text.startswith("'") and RISKY.match(text) else text


def csv_of(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # Quoted, so that a semicolon in text splits no cell.
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Without the mark, Excel garbles accents.


def csv_of_records(records: Sequence[Mapping[str, Any]]) -> bytes:
    columns = list(dict.fromkeys(name for record in records for name in record))
    return csv_of(columns, ([record.get(name) for name in columns] for record in records))


def zip_of(files: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    """A zip without dates, so that the same files give the same bytes."""
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, file in files.items():
            archive.writestr(zipfile.ZipInfo(name), file, compression)
    return content.getvalue()


def png_of(pixels: Any) -> bytes:
    from PIL import Image

    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def npz_of(**arrays: Any) -> bytes:
    import numpy as np

    np.savez_compressed(content := io.BytesIO(), allow_pickle=False, **arrays)
    return content.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False)
    return f"'{value}" if isinstance(value, str) and RISKY.match(value) else value
