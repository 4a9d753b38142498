"""The public data sets that refitting and benchmarks read."""

import csv
import gzip
import json
from typing import Any

from steerboard.core import settings
from steerboard.core.errors import InputError


def read_corpus(name: str) -> list[dict[str, Any]]:
    """The rows of a gzipped CSV, JSON or JSONL file in the data folder."""
    path = settings.data_folder() / name
    if not path.is_file():
        raise InputError(f"{path} is missing. Set STEERBOARD_DATA to the folder of public data.")
    with gzip.open(path, "rt", encoding="utf-8", newline="") as lines:
        if name.endswith(".json.gz"):
            return list(json.load(lines))
        return list(csv.DictReader(lines)) if name.endswith(".csv.gz") else [json.loads(line) for line in lines]
