"""The numbers, fractions and times of day in a text, however they are written. Each is read whole."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

UNITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
UNITS += ["thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"]
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
SMALL = {word: value for value, word in enumerate(UNITS)} | {word: 10 * value for value, word in enumerate(TENS, 2)}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "bn": 10**9, "trillion": 10**12}
SCALES |= {"dozen": 12}
PARTS = {"half": 2, "halves": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
MONEY = {"dollar": "$", "usd": "$", "euro": "€", "eur": "€", "gbp": "£", "cent": "¢"}

_UNIT, _SCALE = "|".join(UNITS), "|".join(SCALES)
_BELOW_100 = rf"(?:(?:{'|'.join(TENS)})(?:[ -](?:{_UNIT}))?|{_UNIT})\b"
_DIGITS = r"""
    \d{1,3}(?:,\d\d)*(?:,\d{3})+(?![.,]?\d{3})(?:\.\d+)?(?!\d)   # 1,234.5 and 1,00,000
  | \d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?(?![\d/])                   # 1 234,5
  | \d{1,3}(?:\.\d{3})+,\d+ | \d{1,3}(?:\.\d{3}){2,}(?!\.?\d)    # 1.234,5
  | (?<![(\[,])\d+,\d+(?![.,]?\d)                                # 2,5, but not (2,5) or 2,5,7
  | \d+(?:\.\d+)? | \.\d+
"""
QUANTITY = re.compile(
    rf"""
    (?<![a-z\d_^])(?<!\^-) (?:
        (?P<hour>[012]?\d) (?:[:h](?P<minute>[0-5]\d) (?::(?P<second>[0-5]\d))? (?![:.]?\d) | (?=[.\d]*[ ]?[ap]\.?m\b))
        (?: (?:\.(?P<dotted>[0-5]\d))? [ ]? (?P<half>[ap])\.?m\b )?
      | (?P<code> \d{{4}}-\d\d?-\d\d? | \d+(?:/\d+){{2,}} | \d+(?::\d+)+(?:\.\d+)? | \d*√\d+ | \d+π
                | (?!\d{{1,3}}(?:\.\d{{3}})+(?!\.?\d)) \d+(?:\.\d+){{2,}} )
      | (?P<sign>(?<![)%\]-])-|(?:minus|negative)[ ])? (?:(?P<currency>[$€£¥₹])[ ]?(?P<later_sign>-)?)?
        (?:
            (?:(?P<whole>\d+)[ ])? (?P<above>\d+)[ ]?/[ ]?(?P<below>\d+)(?![.,]?\d)
          | (?P<digits>{_DIGITS})
            (?: (?:e|[ ]?[x×*·][ ]?10\^)(?P<exponent>[+-]?\d{{1,3}})(?!\d) | \^(?P<power>-?\d\d?)(?!\d) )?
            (?: [ -]?(?P<scale>{_SCALE})\b | (?P<k>k)\b | (?(currency)(?P<short>[mb])\b|(?!)) | (?:st|nd|rd|th)\b )?
          | (?P<words> (?:{_BELOW_100}|an?(?=[ ](?:{_SCALE})\b))
                     (?:(?:[ ](?:{_SCALE})\b)+(?:[ ](?:and[ ])?{_BELOW_100})?)*)
            (?: [ -](?P<part>{"|".join(PARTS)})s?\b | [ ]point(?P<decimals>(?:[ ](?:{_UNIT})\b)+) )?
        )
        (?P<and_half>[ ]and[ ]a[ ]half\b)?
        (?: [ ]?(?P<percent>%|per[ ]?cent\b) | [ ]?(?P<later_currency>[€£¥₹¢](?![ ]?\d)|(?:{"|".join(MONEY)})s?\b) )?
    )
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Quantity:
    text: str
    values: frozenset[object]  # Every value that the text can mean.
    unit: str = ""  # A currency, "%", or "a" or "p" for a.m. or p.m.

    def equals(self, other: "Quantity") -> bool:
        if {self.unit, other.unit} in ({"¢", "$"}, {"¢", "€"}):
            cents, money = (self, other) if self.unit == "¢" else (other, self)
            return cents.values == {
                each * scale for each in money.values if isinstance(each, Fraction) for scale in (1, 100)
            }
        if self.unit and other.unit:  # So that 25% is not 0.25%, although both can stand for 0.25.
            same = self.values == other.values if self.unit == "%" else bool(self.values & other.values)
            return self.unit == other.unit and same
        return bool(self.values & other.values)


def quantities(text: str) -> Iterator[tuple[int, int, Quantity]]:
    """Each quantity with its start and end. The text must be in lower case and singly spaced."""
    for found in QUANTITY.finditer(text):
        values: set[object] = {found[0]}  # A date, a version or a ratio equals only itself.
        with suppress(ValueError, ZeroDivisionError):
            values = _times(found) if found["hour"] else values if found["code"] else _amounts(found)
        unit = "%" if found["percent"] else found["half"] or found["currency"] or found["later_currency"] or ""
        if (unit := MONEY.get(unit.removesuffix("s"), unit)) == "¢":
            values |= {each / 100 for each in values if isinstance(each, Fraction)}
        yield found.start(), found.end(), Quantity(found[0], frozenset(values), unit)


def _times(found: re.Match[str]) -> set[object]:
    """2:30 pm is 14:30, and also matches a plain 2:30."""
    hour, minute = int(found["hour"]), found["minute"] or found["dotted"]
    hours = {hour, hour % 12 + 12 * (found["half"] == "p")} if found["half"] else {hour}
    return {(each, int(minute or 0), int(found["second"] or 0)) for each in hours}


def _amounts(found: re.Match[str]) -> set[object]:
    if found["above"]:
        value = int(found["whole"] or 0) + Fraction(int(found["above"]), int(found["below"]))
    elif found["words"]:
        decimals = "".join(str(SMALL[word]) for word in (found["decimals"] or "").split())
        value = Fraction(f"{_spelt(found['words'])}.{decimals}0") / PARTS.get(found["part"], 1)
    else:
        value = _written(found["digits"]) ** int(found["power"] or 1) * Fraction(10) ** int(found["exponent"] or 0)
        value *= SCALES.get(found["scale"], 1) * {"m": 10**6, "b": 10**9}.get(found["short"], 1)
    value += Fraction(bool(found["and_half"]), 2)
    value = -value if found["sign"] or found["later_sign"] else value
    if found["k"] and found["currency"]:
        return {value * 1000}
    return {value, value / 100 if found["percent"] else value * 1000 if found["k"] else value}  # K is also kelvin.


def _written(digits: str) -> Fraction:
    """A lone comma before three digits groups thousands, and a lone point never does."""
    digits = re.sub("[ ']", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}(,\d\d)*(,\d{3})+(\.\d+)?", digits):
        return Fraction(digits.replace(",", ""))
    return Fraction(digits.replace(".", "").replace(",", ".") if "," in digits or digits.count(".") > 1 else digits)


def _spelt(words: str) -> int:
    total = group = 0
    for word in re.split("[ -]", words):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in SCALES:
            total, group = total + (group or 1) * SCALES[word], 0
        else:
            group += SMALL.get(word, 0)
    return total + group
