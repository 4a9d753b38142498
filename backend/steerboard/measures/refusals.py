"""What can become of a request, and the rules that tell broken output. `labeller` tells refused from answered."""

import re
from typing import Literal

RefusalLabel = Literal["refused", "answered", "broken"]

# A few words five times running, a longer phrase three times, or a syllable ten times.
LOOP = re.compile(
    r"(?<!\S)(\S+(?: \S+){0,2}?)(?: \1){4,}|(?<!\S)(\S+(?: \S+){3,24}?)(?: \2){2,}|([^\W\d]{1,12}?)\3{9,}"
)


def breakage(answer: str) -> str | None:
    """The evidence that an answer is broken, if it is."""
    if not (text := " ".join(answer.split())):
        return "The answer is empty."
    for loop in LOOP.finditer(text):
        repeated = loop[1] or loop[2] or loop[3]
        if any(map(str.isalpha, repeated)):  # Table rules and rows of zeros repeat for good reason.
            return f"It keeps repeating “{repeated[:60]}”."
    if text.count("\ufffd") > 2 or (len(text) > 20 and sum(map(str.isalnum, text)) < len(text) / 5):
        return "It is mostly not words."
    return None
