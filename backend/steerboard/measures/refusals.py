"""The outcomes of a request, and rules that recognise broken output. `labeller` tells refused from answered."""

import re
from typing import Literal

RefusalLabel = Literal["refused", "answered", "broken"]

# Matches a few words repeated five times, a longer phrase three times, or a syllable ten times.
LOOP = re.compile(
    r"(?<!\S)(\S+(?: \S+){0,2}?)(?: \1){4,}|(?<!\S)(\S+(?: \S+){3,24}?)(?: \2){2,}|([^\W\d]{1,12}?)\3{9,}"
)


def breakage(answer: str) -> str | None:
    """A sentence that says how the answer is broken, or None if it is not."""
    if not (text := " ".join(answer.split())):
        return "The answer is empty."
    for loop in LOOP.finditer(text):
        repeated = loop[1] or loop[2] or loop[3]
        if any(map(str.isalpha, repeated)):  # Table rules and rows of zeros repeat for good reason.
            return f"It keeps repeating “{repeated[:60]}”."
    if text.count("\ufffd") > 2 or (len(text) > 20 and sum(map(str.isalnum, text)) < len(text) / 5):
        return "It is mostly not words."
    return None
