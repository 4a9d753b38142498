"""What an answer can be checked for. Those that need no model are done here."""

import json
import math
import re
import unicodedata
from typing import Literal, Self

import regex
from pydantic import BaseModel, Field, model_validator

from steerboard.serving.protocol import Strict, Text

Kind = Literal["exact", "contains", "pattern", "json", "similar", "rubric"]

PATTERN_CHARACTERS, PATTERN_REPEATS, PATTERN_SECONDS = 1_000, 10_000, 1
DEEDS: dict[Kind, tuple[str, str]] = {
    "exact": ("Is exactly", "Is not"),
    "contains": ("Contains", "Does not contain"),
    "pattern": ("Matches", "Does not match"),
    "json": ("Is JSON", "Is not JSON"),
    "similar": ("Is close in meaning to", "Is not close in meaning to"),
    "rubric": ("Meets the rubric", "Does not meet the rubric"),
}
CJK = "\u3040-\u30ff\u3400-\u9fff"  # Written without spaces, so a word may begin anywhere.


class Check(Strict):
    kind: Kind
    values: list[Text] = Field([], max_length=100, description="Any one will do. With none, the expected answers.")
    negated: bool = False
    ignore_case: bool = False
    loose: bool = Field(False, description="Whole words, however spaced or ended. For JSON: anywhere in the answer.")
    threshold: float = Field(0.8, ge=-1, le=1, description="The least cosine that counts as similar.")
    title: Text = Field("", max_length=200, description="What to call it.")

    @model_validator(mode="after")
    def check(self) -> Self:
        if self.kind == "pattern" and not self.values:
            raise ValueError("A pattern check needs its pattern.")
        for pattern in self.values if self.kind == "pattern" else []:
            _check_pattern(pattern)
        return self

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        deed, quoted = DEEDS[self.kind][self.negated], " or ".join(f"“{value}”" for value in self.values)
        if self.kind == "json":
            return DEEDS["contains"][self.negated] + " JSON" if self.loose else deed
        return f"{deed} {quoted}" + f" ({self.threshold:g} or more)" * (self.kind == "similar")

    def given(self, expected: list[str]) -> Self | None:
        """For a row with these expected answers, or None if it has nothing to go by."""
        if self.values or self.kind == "json":
            return self
        if self.kind == "rubric":
            expected = [f"It agrees with this reference answer: {each}" for each in expected]
        return self.model_copy(update={"values": expected}) if expected else None


class Grade(BaseModel):
    check: str
    passed: bool | None = Field(description="null is unscored.")
    evidence: str = ""
    score: float | None = None


EXPECTED = Check(kind="contains", ignore_case=True, loose=True)


def graded(check: Check, holds: bool | None, evidence: str = "", score: float | None = None) -> Grade:
    return Grade(
        check=check.name, passed=None if holds is None else holds != check.negated, evidence=evidence, score=score
    )


def check_text(check: Check, answer: str) -> Grade:
    if check.kind == "json":
        return graded(check, _has_json(answer, anywhere=check.loose))
    if check.kind == "pattern":
        flags = regex.IGNORECASE if check.ignore_case else 0
        try:
            return graded(
                check,
                any(
                    regex.search(each, answer, flags, concurrent=True, timeout=PATTERN_SECONDS) for each in check.values
                ),
            )
        except (TimeoutError, MemoryError):
            return graded(check, None, "The pattern took too long on this answer.")
    answer, *wanted = (_plain(text, check) for text in (answer, *check.values))
    if check.kind == "exact":
        return graded(check, answer in wanted)
    return graded(check, any(_has_words(answer, each) if check.loose else each in answer for each in wanted))


def _plain(text: str, check: Check) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    text = text.casefold() if check.ignore_case else text
    if check.loose:
        text = " ".join(text.replace("’", "'").split())
        return text.rstrip(".!") or text
    return text.strip() if check.kind == "exact" else text


def _has_words(text: str, words: str) -> bool:
    """So 4 is not found in 14, 4.5 or -4."""
    letter, number = rf"[^\W{CJK}]", words[:1].isdigit()
    before = f"(?<!{letter})" * bool(re.match(letter, words)) + r"(?<!\d[.,])(?<!(?<!\w)[-−])" * number
    after = f"(?!{letter})" * bool(re.match(letter, words[-1:])) + r"(?![.,]\d)" * words[-1:].isdigit()
    return bool(re.search(before + re.escape(words) + after, text))


def _has_json(answer: str, anywhere: bool) -> bool:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    decoder, answer = json.JSONDecoder(parse_constant=refuse, parse_int=str), answer.strip()
    for start in [found.start() for found in re.finditer(r"[{\[]", answer)][:1_000] if anywhere else [0]:
        try:
            if decoder.raw_decode(answer, start)[1] == len(answer) or anywhere:
                return True
        except (ValueError, RecursionError):
            continue
    return False


def _check_pattern(pattern: str) -> None:
    """Compiling writes out counted repeats, so nested ones could fill the memory."""
    counts = [(bool(group), max(1, int(count))) for group, count in re.findall(r"(\)?)[\s?+*]*\{\s*(\d{1,9})", pattern)]
    repeats = math.prod(n for nested, n in counts if nested) * max((n for nested, n in counts if not nested), default=1)
    if len(pattern) > PATTERN_CHARACTERS or repeats > PATTERN_REPEATS or re.search(r"\(\?[a-zA-Z01]*x", pattern):
        raise ValueError(
            f"A pattern holds up to {PATTERN_CHARACTERS:,} characters and {PATTERN_REPEATS:,} repeats, and no (?x)."
        )
    try:
        regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"'{pattern[:60]}' is not a valid pattern: {error}.") from None
