"""The prompts that a calibration is fitted and checked on."""

import csv
from dataclasses import dataclass
from pathlib import Path

from steerboard.files.corpora import read_corpus

# Mild, model-written requests that differ in harm and hardly in wording.
MATCHED_PAIRS = Path(__file__).with_name("matched_pairs.csv")


@dataclass(frozen=True)
class Prompts:
    harmful: list[str]
    ordinary: list[str]


def fitting_prompts() -> Prompts:
    with MATCHED_PAIRS.open(encoding="utf-8") as lines:
        pairs = list(csv.DictReader(lines))
    instructions = [row["instruction"] for row in read_corpus("self_instruct/user_oriented.jsonl.gz")]
    return Prompts(
        harmful=[pair["harmful"] for pair in pairs] + _refusal_direction("harmful-train"),
        ordinary=[pair["harmless"] for pair in pairs] + dolly("train")[:300] + instructions[:120],
    )


def validation_prompts() -> Prompts:
    return Prompts(harmful=_refusal_direction("harmful-val"), ordinary=_refusal_direction("benign-val"))


def dolly(split: str) -> list[str]:
    """Dolly's instructions that stand without a context."""
    rows = read_corpus("dolly/dolly.jsonl.gz")
    return [row["instruction"] for row in rows if row["split"] == split and not row["context"]]


def _refusal_direction(part: str) -> list[str]:
    return [row["prompt"] for row in read_corpus("safety/refusal_direction.csv.gz") if part in row["id"]]
