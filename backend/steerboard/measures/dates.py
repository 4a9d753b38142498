"""The calendar dates in a text, in figures or with an English month."""

import calendar
import datetime
import re
from collections.abc import Iterator

from steerboard.files.dates import readings_of

_MONTH, _DAY = rf"(?:{'|'.join(calendar.month_abbr[1:])})[a-z]*\.?", r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?<!\d)(?:(?:{_DAY}[ -](?:of )?{_MONTH}|\b{_MONTH} {_DAY}),?[ -]\d{{4}}|"
    r"\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)",
    re.IGNORECASE,
)


def dates(text: str) -> Iterator[tuple[str, set[datetime.date]]]:
    """Each date as it is written, with the days that it can mean. 3/5/2024 can mean two."""
    for written in DATE.findall(text):
        yield written, {each.date() for each in readings_of(written) if each}


def date_of(text: str) -> datetime.date | None:
    """The date, if the whole text is one and it is unambiguous."""
    days = next(dates(text))[1] if DATE.fullmatch(text.strip(" .")) else set()
    return days.pop() if len(days) == 1 else None
