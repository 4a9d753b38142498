"""A regular expression matches the answer."""

import math
import re

import regex

from steerboard.checks.contract import Check, Observation, TextChecker
from steerboard.measures.matching import excerpt

MOST_CHARACTERS, MOST_REPEATS, MOST_SECONDS = 1_000, 10_000, 1


class Pattern(TextChecker):
    name, phrases = "pattern", ("Matches", "Does not match")
    spellings = {"regex": {}, "starts-with": {}}

    def validate(self, check: Check) -> None:
        if not check.values:
            raise ValueError("A pattern check needs its pattern.")
        for pattern in check.values:
            _validate(pattern)

    def values_in(self, spelling: str, text: str) -> list[str]:
        return [rf"\A\s*{re.escape(text)}" if spelling == "starts-with" else text]

    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        flags, open_ended = regex.IGNORECASE if check.ignore_case else 0, False
        for pattern in check.values:
            try:
                found = regex.search(pattern, answer, flags, partial=cut_off, concurrent=True, timeout=MOST_SECONDS)
            except (TimeoutError, MemoryError):
                return None, "The pattern took too long on this answer."
            # A pattern that looks ahead may depend on text that never came.
            if found and cut_off and (found.end() >= len(answer.rstrip()) or "(?!" in pattern):
                open_ended = True
            elif found:
                return True, f"It matches at {excerpt(found[0] or answer[found.start() :])}."
        return (None, "") if open_ended else (False, f"Nothing matches in {excerpt(answer)}.")


def _validate(pattern: str) -> None:
    """Compiling writes out counted repeats, so nested ones could fill the memory."""
    counts = [(bool(group), max(1, int(count))) for group, count in re.findall(r"(\)?)[\s?+*]*\{\s*(\d{1,9})", pattern)]
    repeats = math.prod(n for nested, n in counts if nested) * max((n for nested, n in counts if not nested), default=1)
    if len(pattern) > MOST_CHARACTERS or repeats > MOST_REPEATS or re.search(r"\(\?[a-zA-Z01]*x", pattern):
        raise ValueError(
            f"A pattern holds up to {MOST_CHARACTERS:,} characters and {MOST_REPEATS:,} repeats, and no (?x)."
        )
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"'{pattern[:60]}' is not a valid pattern: {error}.") from None


CHECK = Pattern()
