"""The calendar dates in a text, in figures or with an English month."""

import calendar
import datetime
import re
from collections.abc import Iterator
from contextlib import suppress

MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}
_MONTH, _DAY = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?", r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<!\d)(?:(?:{_DAY}[ -](?:of )?{_MONTH}|\b{_MONTH} {_DAY}),?[ -]\d{{4}}|"
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)",
    re.IGNORECASE,
)


def dates(text: str) -> Iterator[tuple[str, set[datetime.date]]]:
    """Each as it is written, with the days that it can mean. 3/5/2024 can mean two."""
    for written in DATE.findall(text):
        parts, days = re.findall(r"\d+", written), set()
        year = parts.pop(0 if (year_first := len(parts[0]) == 4) else -1)
        if month := re.search("|".join(MONTHS), written.lower()):
            readings = [[str(MONTHS[month[0]]), *parts]]
        else:
            readings = [parts] if year_first else [parts, parts[::-1]]
        for reading in readings:
            with suppress(ValueError):
                days.add(datetime.date(int(year), *map(int, reading)))
        yield written, days


def date_of(text: str) -> datetime.date | None:
    """If the whole text is a date, with one meaning."""
    days = next(dates(text))[1] if DATE.fullmatch(text.strip(" .")) else set()
    return days.pop() if len(days) == 1 else None
