"""Files that analysts take away. No cell can run as a formula, and our reader gets each back as it was."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

# Text that a spreadsheet may run, after any apostrophes that it already begins with.
RISKY = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


def guarded(text: str) -> str:
    return f"'{text}" if RISKY.match(text) else text


def unguarded(text: str) -> str:
    if quoted := re.fullmatch(r'="([^"]*)"', text):  # How programs keep a spreadsheet from dropping leading zeros.
        return quoted[1]
    return text[1:] if text.startswith("'") and RISKY.match(text) else text


def csv_of(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # Quoted, so that a semicolon in text parts nothing.
    writer.writerow(map(_cell, columns))
    writer.writerows(map(_cell, row) for row in rows)
    content = text.getvalue()
    return content.encode("ascii" if content.isascii() else "utf-8-sig")  # Without the mark, Excel garbles accents.


def csv_of_records(records: Sequence[Mapping[str, Any]]) -> bytes:
    columns = list(dict.fromkeys(name for record in records for name in record))
    return csv_of(columns, ([record.get(name) for name in columns] for record in records))


def zip_of(files: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    """Undated, so that the same files give the same bytes."""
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
    return guarded(value) if isinstance(value, str) else value
