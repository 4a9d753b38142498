"""A typed value as text, and as a spreadsheet displays it under its number format."""

import datetime
import json
import re
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from typing import Any

LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
DATE_PART = re.compile(rf"(?i)\[(?:h+|m+)\]|{LITERAL}|am/pm|y+|m+|d+|h+|s+|\.0+")
DIGITS = re.compile(rf"{LITERAL}|(?P<digits>[#0?.][#0?.,]*(?:[Ee][+-]0+)?)")
CONDITION = re.compile(r"\[([<>=]{1,2})(-?\d+(?:\.\d+)?)\]")
GENERAL_WIDTH = 11  # The most characters that a number with no format shows.
SHORT_DATE = "mm-dd-yy"  # Excel shows this in the computer's own date format, which the file does not hold.


class Formatted(str):
    """A cell's value as text, together with what the cell shows."""

    shown: str


def value_text(value: Any) -> str:
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-8", "replace").decode()  # JSON allows lone surrogates.
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min and not value.tzinfo:
        return value.date().isoformat()
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, bool | list) else str(value)


def cell_text(value: Any, number_format: str) -> str:
    text = value_text(value)
    if value is None or isinstance(value, str | bool) or (number_format == "General" and len(text) <= GENERAL_WIDTH):
        return text
    cell = Formatted(text)
    cell.shown = _rendered(value, number_format) or text
    return cell


def shown(cell: str) -> str:
    return cell.shown if isinstance(cell, Formatted) else cell


def _rendered(value: Any, number_format: str) -> str | None:
    """The text that the cell displays, or None if that is just its value."""
    sections = re.findall(rf"(?:{LITERAL}|[^;])+", number_format)
    if not sections or "@" in sections[0] or sections[0] == SHORT_DATE:
        return None
    if "general" in sections[0].lower():
        rounds = isinstance(value, float) and 0.001 <= abs(value) < 1e9
        return f"{round(value, GENERAL_WIDTH - 1 - len(str(int(abs(value))))):.15g}" if rounds else None
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _date_or_time(value, sections[0])
    if CONDITION.search(number_format):
        sections = [each for each in sections if _meets(value, each)][:1] or ["0"]
    if value < 0 and len(sections) > 1:
        return _number(-value, sections[1])
    return ("-" if value < 0 else "") + (_fraction if "?/" in sections[0] else _number)(abs(value), sections[0])


def _meets(value: float, section: str) -> bool:
    if (condition := CONDITION.search(section)) is None:
        return True
    sign, bound = condition[1], float(condition[2])
    return ("<" in sign and value < bound) or (">" in sign and value > bound) or ("=" in sign and value == bound)


def _fraction(value: float, section: str) -> str:
    below = re.findall(r"/(\d+|\?*)", section)[0]
    if below.isdigit() and int(below):
        nearest = Fraction(round(value * int(below)), int(below))
    else:
        nearest = Fraction(value).limit_denominator(10 ** max(1, len(below)) - 1)
    return " ".join(str(part) for part in divmod(nearest, 1) if part) or "0"


def _number(value: float, section: str) -> str:
    percents = re.sub(LITERAL, "", section).count("%")
    amount = Decimal(f"{value:.15g}") * 100**percents
    runs = [found["digits"] for found in DIGITS.finditer(section) if found["digits"]]
    if len(runs) > 1:  # A postcode or a telephone number, whose digits fill the groups from the right.
        digits, parts = f"{round(amount):0{''.join(runs).count('0')}d}", list[str]()
        for run in runs[:0:-1]:
            digits, parts = digits[: -len(run)], [digits[-len(run) :], *parts]
        filled = iter([digits, *parts])
    else:
        filled = iter([_digits(amount, run) for run in runs])
    return DIGITS.sub(lambda found: next(filled) if found["digits"] else _literal(found[0]), section).strip()


def _digits(amount: Decimal, run: str) -> str:
    mantissa, scientific, _ = run.upper().partition("E")
    whole, _, decimals = mantissa.rstrip(",").partition(".")
    if scientific:
        return f"{float(amount):.{len(decimals)}E}"
    amount = amount / 1000 ** (len(mantissa) - len(mantissa.rstrip(",")))  # Each comma at the end means thousands.
    rounded = amount.scaleb(len(decimals)).to_integral_value(ROUND_HALF_UP).scaleb(-len(decimals))
    before, _, after = f"{rounded:{',' if ',' in whole else ''}.{len(decimals)}f}".partition(".")
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return before.zfill(whole.count("0")) + (f".{after}" if after else "")


def _date_or_time(value: datetime.date | datetime.time | datetime.timedelta, section: str) -> str:
    elapsed = round(value.total_seconds()) if isinstance(value, datetime.timedelta) else 0
    if isinstance(value, datetime.timedelta):
        value = datetime.datetime(1900, 1, 1) + datetime.timedelta(seconds=round(value.total_seconds(), 3))
    moment, twelve = value, "am/pm" in section.lower()

    def part(found: re.Match[str]) -> str:
        code, around = found[0].lower(), (section[: found.start()].lower(), section[found.end() :].lower())
        if re.fullmatch(r"\[(h+|m+)\]", code):
            return str(elapsed // (3600 if code[1] == "h" else 60))
        if code[0] == ".":
            return f".{moment:%f}"[: len(code)]
        if code[0] not in "aymdhs":
            return _literal(found[0])
        minutes = re.search(r"h\]?\W*$", around[0]) or re.match(r"\W*s", around[1])
        named = {"am/pm": "%p", "yy": "%y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
        usual = {"y": "%Y", "m": "%M" if minutes else "%m", "d": "%d", "h": "%I" if twelve else "%H", "s": "%S"}
        text = moment.strftime(named.get(code) or usual[code[0]])
        return str(int(text)) if len(code) == 1 else text

    return DATE_PART.sub(part, section).strip()


def _literal(code: str) -> str:
    if code.startswith("[$"):  # A currency, and then a locale.
        return code[2:-1].partition("-")[0]
    return code[1:-1] if code[0] == '"' else code[1:] if code[0] == "\\" else ""
