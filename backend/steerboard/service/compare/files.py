"""The fields of a request that files on this machine give."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from steerboard.compare.evaluate import example
from steerboard.compare.evaluate.intake import read_evaluation
from steerboard.compare.review.pairs import read_pairs
from steerboard.files.text import MAX_LARGE_BYTES, read_bytes


def prompts_in(
    path: Path | None, template: str = "", columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    """With no file, the built-in prompts."""
    if path is None:
        return read_evaluation(example.SOURCE, example.example_file(), template)
    return read_evaluation(str(path), read_bytes(path), template, columns, sheet)


def pairs_in(path: Path, columns: Mapping[str, str] | None = None, sheet: str | None = None) -> dict[str, Any]:
    return read_pairs(str(path), read_bytes(path), columns, sheet)


def votes_in(
    paths: Sequence[Path], columns: Mapping[str, str] | None = None, sheet: str | None = None
) -> dict[str, Any]:
    given = {"columns": columns or {}, "sheet": sheet}
    return {"files": [{"name": path.name, "content": read_bytes(path, MAX_LARGE_BYTES), **given} for path in paths]}
