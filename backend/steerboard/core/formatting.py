"""Counts, durations, times, prices and lists as text, so that every front end writes them alike."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

MOST_NAMED = 5  # Names in one sentence.


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """A length of time, rounded as suits an estimate."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    return count(round(seconds / 60), "minute") if seconds < 5400 else f"{seconds / 3600:.1f} hours"


def when(timestamp: float) -> str:
    return f"{datetime.fromtimestamp(timestamp, UTC):%d %b %Y, %H:%M} UTC"


def name_list(names: Sequence[str]) -> str:
    if len(names) > MOST_NAMED:
        return f"{', '.join(names[:MOST_NAMED])} and {len(names) - MOST_NAMED:,} more"
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def money(amount: float) -> str:
    size = abs(amount)
    digits = 2 if size >= 0.1 or not size else min(10, 1 - int(f"{size:e}".partition("e")[2]))
    return f"{'−' if amount < 0 else ''}${size:,.{digits}f}"


def format_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:,.5g}"
    return "–" if value is None else ", ".join(map(format_value, value)) if isinstance(value, list) else str(value)


def quoted_list(texts: Iterable[str], most: int = 3) -> str:
    """The first few distinct texts, shortened and in quotation marks, and how many more there are."""
    distinct = list(dict.fromkeys(texts))
    named = ", ".join(f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”" for text in distinct[:most])
    return f"{named} and {len(distinct) - most:,} more" if len(distinct) > most else named
