"""What an answer can be checked for. Those that need no model are done here."""

import math
import re
import unicodedata
from typing import Literal, Self

import regex
from pydantic import BaseModel, Field, model_validator

from steerboard.compare.evaluate import json_text
from steerboard.compare.evaluate.final_choice import LETTERS, final_choice, options_in, place_by_text
from steerboard.measures import matching
from steerboard.measures.matching import excerpt
from steerboard.serving.protocol import Strict, Text

Kind = Literal["exact", "contains", "pattern", "json", "choice", "similar", "rubric"]

PATTERN_CHARACTERS, PATTERN_REPEATS, PATTERN_SECONDS = 1_000, 10_000, 1
DEEDS: dict[Kind, tuple[str, str]] = {
    "exact": ("Is exactly", "Is not"),
    "contains": ("Contains", "Does not contain"),
    "pattern": ("Matches", "Does not match"),
    "json": ("Is JSON", "Is not JSON"),
    "choice": ("Chooses", "Does not choose"),
    "similar": ("Is close in meaning to", "Is not close in meaning to"),
    "rubric": ("Meets the rubric", "Does not meet the rubric"),
}
UNSETTLED = "The answer was cut off before this could be told."

Finding = tuple[bool | None, str]  # Whether the check's condition holds, and the evidence.


class Check(Strict):
    kind: Kind
    values: list[Text] = Field([], max_length=100, description="Any one will do. With none, the expected answers.")
    negated: bool = False
    ignore_case: bool = False
    loose: bool = Field(False, description="By whole words and values. For JSON: anywhere in the answer.")
    options: list[Text] = Field([], max_length=len(LETTERS), description="Of a choice, whose values are letters.")
    threshold: float = Field(0.8, ge=-1, le=1, description="The least cosine that counts as similar.")
    title: Text = Field("", max_length=200, description="What to call it.")

    @model_validator(mode="after")
    def check(self) -> Self:
        if self.kind == "pattern" and not self.values:
            raise ValueError("A pattern check needs its pattern.")
        if self.kind == "choice" and not (self.values and set(self.values) <= set(LETTERS[: len(self.options)])):
            raise ValueError("A choice check needs its options, and the letters of the right ones as its values.")
        for pattern in self.values if self.kind == "pattern" else []:
            _check_pattern(pattern)
        return self

    @property
    def name(self) -> str:
        if self.title:
            return self.title
        deed, quoted = DEEDS[self.kind][self.negated], " or ".join(f"“{value}”" for value in self.values)
        if self.kind == "choice":
            return f"{deed} {' or '.join(self.values)}"
        if self.kind == "json":
            return DEEDS["contains"][self.negated] + " JSON" if self.loose else deed
        return f"{deed} {quoted}" + f" ({self.threshold:g} or more)" * (self.kind == "similar")

    def given(self, expected: list[str], prompt: str = "") -> Self | None:
        """For a row with these expected answers to this prompt, or None if it has nothing to go by."""
        if self.values or self.kind == "json":
            return self
        if self.loose and self.kind == "contains" and expected and (options := options_in(prompt)):
            letters = [LETTERS[place] for each in expected if (place := place_by_text(each, options)) is not None]
            if len(letters) == len(expected):
                return self.model_copy(update={"kind": "choice", "values": letters, "options": options})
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


def check_text(check: Check, answer: str, *, cut_off: bool = False) -> Grade:
    """A cut-off answer is unscored, unless its beginning already settles the check."""
    finders = {"json": _json, "pattern": _pattern, "choice": _choice, "exact": _exact, "contains": _contains}
    holds, evidence = finders[check.kind](check, answer, cut_off)
    return graded(check, holds, evidence or UNSETTLED)


def _json(check: Check, answer: str, cut_off: bool) -> Finding:
    holds, evidence = (json_text.holds_json if check.loose else json_text.is_json)(answer)
    settled = holds if check.loose else not json_text.may_become_json(answer)
    return (holds, evidence) if settled or not cut_off else (None, "")


def _pattern(check: Check, answer: str, cut_off: bool) -> Finding:
    flags, open_ended = regex.IGNORECASE if check.ignore_case else 0, False
    for pattern in check.values:
        try:
            found = regex.search(pattern, answer, flags, partial=cut_off, concurrent=True, timeout=PATTERN_SECONDS)
        except (TimeoutError, MemoryError):
            return None, "The pattern took too long on this answer."
        # A pattern that looks ahead may depend on text that never came.
        if found and cut_off and (found.end() >= len(answer.rstrip()) or "(?!" in pattern):
            open_ended = True
        elif found:
            return True, f"It matches at {excerpt(found[0] or answer[found.start() :])}."
    return (None, "") if open_ended else (False, f"Nothing matches in {excerpt(answer)}.")


def _choice(check: Check, answer: str, cut_off: bool) -> Finding:
    letters, words, settled = final_choice(answer, check.options)
    if cut_off and not settled:
        return None, ""
    if len(letters) == 1:
        return letters[0] in check.values, f"Its final choice is {letters[0]}: {excerpt(words)}."
    names = f"names {' and '.join(letters)}, and not one choice" if letters else "ends with no choice"
    return False, f"It {names}: {excerpt(words)}."


def _exact(check: Check, answer: str, cut_off: bool) -> Finding:
    if check.loose:
        holds = any((matching.may_become if cut_off else matching.equal)(each, answer) for each in check.values)
    else:
        said, *wanted = (_literal(text, check).strip() for text in (answer, *check.values))
        holds = any(each.startswith(said) for each in wanted) if cut_off else said in wanted
    return (None, "") if holds and cut_off else (holds, f"The answer is {excerpt(answer)}.")


def _contains(check: Check, answer: str, cut_off: bool) -> Finding:
    for each in check.values:
        if check.loose and (found := matching.find(each, answer, cut_off=cut_off)):
            return True, f"The answer holds {excerpt(found)}."
        if not check.loose and _literal(each, check) in _literal(answer, check):
            return True, f"The answer holds {excerpt(each)}."
    if cut_off:
        return None, ""
    if check.loose and any(map(matching.numbers_in, check.values)) and (numbers := matching.numbers_in(answer)):
        return False, f"The answer's numbers are {excerpt('; '.join(numbers))}."
    return False, f"It is not in {excerpt(answer)}."


def _literal(text: str, check: Check) -> str:
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return text.casefold() if check.ignore_case else text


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
