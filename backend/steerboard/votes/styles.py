"""How two answers differ in length and layout, as the Arena's style control counts it."""

import re

import numpy as np
import pandas as pd

from steerboard.files.columns import values
from steerboard.votes.battles import column_of
from steerboard.votes.ratings import Array

STYLES = {
    "Length": re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s\u3040-\u30ff\u3400-\u9fff]+"),  # CJK has no spaces.
    "Headings": re.compile(r"^#{1,6} ", re.MULTILINE),
    "List items": re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) ", re.MULTILINE),
    "Bold": re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__"),
}


def word_count(text: str) -> int:
    return len(STYLES["Length"].findall(text))


def with_answers(battles: pd.DataFrame) -> Array:
    """Whether each battle has its answers' text. One is enough, since an answer can be empty."""
    return (column_of(battles, "answer_a") != "") | (column_of(battles, "answer_b") != "")


def differences(battles: pd.DataFrame) -> tuple[list[str], Array]:
    """The styles that vary, and (a - b) / (a + b + 1) in each, at a standard deviation of 1 over both orders.

    Unlike the Arena, this does not subtract the mean, which would hide length if the longer answer always came second.
    """
    a, b = (
        values(column_of(battles, role), lambda text: [len(mark.findall(text)) for mark in STYLES.values()])
        for role in ("answer_a", "answer_b")
    )
    found = (a - b) / (a + b + 1)
    spread = np.sqrt((found**2).mean(0)).round(12)  # Rounded, so that the order of the rows cannot move it.
    return [name for name, each in zip(STYLES, spread, strict=True) if each], found[:, spread > 0] / spread[spread > 0]
