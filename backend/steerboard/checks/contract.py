"""What a check is. Each other module here that declares a `CHECK` adds one, under the module's name.

So does a module in the folder `checks` of STEERBOARD_EXTENSIONS. docs/architecture.md shows an example.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, model_validator

from steerboard.checks.final_choice import LETTERS
from steerboard.core import discovery, settings
from steerboard.core.types import Strict, Text
from steerboard.serving.client import Connect
from steerboard.serving.models import Model

UNSETTLED = "The answer was cut off before this could be told."

Observation = tuple[bool | None, str]  # Whether the check's condition holds, and the evidence. None is "cannot tell".


class Check(Strict):
    kind: str = Field(json_schema_extra=lambda schema: schema.update(enum=[each.name for each in all_checkers()]))
    values: list[Text] = Field([], max_length=100, description="Any one will do. With none, the expected answers.")
    negated: bool = False
    ignore_case: bool = False
    loose: bool = Field(False, description="By whole words and values. For JSON: anywhere in the answer.")
    options: list[Text] = Field([], max_length=len(LETTERS), description="Of a choice, whose values are letters.")
    threshold: float = Field(0.8, ge=-1, le=1, description="The least cosine that counts as similar.")
    title: Text = Field("", max_length=200, description="What to call it.")

    @model_validator(mode="after")
    def check(self) -> Self:
        self.checker.validate(self)
        return self

    @property
    def checker(self) -> "Checker":
        return _checker(self.kind, settings.extensions("checks"))

    @property
    def name(self) -> str:
        return self.title or self.checker.describe(self)

    def given(self, expected: list[str], prompt: str = "") -> "Check | None":
        return self.checker.for_row(self, expected, prompt)

    def graded(self, holds: bool | None, evidence: str, score: float | None = None) -> "Grade":
        passed = None if holds is None else holds != self.negated
        return Grade(check=self.name, passed=passed, evidence=evidence or UNSETTLED, score=score)

    def literal(self, text: str) -> str:
        """The text as this check compares it, character by character."""
        text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text


class Grade(BaseModel):
    check: str
    passed: bool | None = Field(description="null is unscored.")
    evidence: str = ""
    score: float | None = None


class Checker(ABC):
    """One kind of check. Subclass `TextChecker`, or `ModelChecker` if grading needs a model."""

    name: str  # Its module's.
    phrases: tuple[str, str]  # How its title begins, plain and negated.
    # The names that it can be written with, as in `icontains: paris`, each with the fields that it sets.
    spellings: Mapping[str, Mapping[str, Any]] = {}
    takes_values = True
    has_threshold = False
    needs_judge = False
    loads_model = False  # If so, it runs in a worker even for a few rows.

    def validate(self, check: Check) -> None:  # noqa: B027
        """Raise ValueError if the check cannot run."""

    def describe(self, check: Check) -> str:
        quoted = " or ".join(f"“{value}”" for value in check.values)
        threshold = f" ({check.threshold:g} or more)" if self.has_threshold else ""
        return f"{self.phrases[check.negated]} {quoted}".strip() + threshold

    def spelling_of(self, check: Check) -> str:
        return self.name

    def values_in(self, spelling: str, text: str) -> list[str]:
        """The values in what was written after the colon."""
        return [text]

    def for_row(self, check: Check, expected: list[str], prompt: str) -> Check | None:
        """The check with the row's expected answers filled in, or None if it has nothing to compare with."""
        if check.values or not self.takes_values:
            return check
        return check.model_copy(update={"values": expected}) if expected else None


class TextChecker(Checker):
    @abstractmethod
    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        """For an answer that was `cut_off`, return (None, "") unless its beginning already settles the check."""


def check_text(check: Check, answer: str, *, cut_off: bool = False) -> Grade:
    assert isinstance(check.checker, TextChecker)
    return check.graded(*check.checker.test(check, answer, cut_off))


@dataclass
class Submitted:
    """A whole answer that waits for a model's grades."""

    prompt: str
    exchange: str  # All that followed the prompt, with any later turns.
    answer: str
    checks: list[Check]
    record: Callable[[Grade], None]
    fail: Callable[[str], None]


class ModelChecker(Checker):
    @abstractmethod
    async def grade(self, answers: list[Submitted], judge: Model | None, connect: Connect, *, batch: bool) -> None:
        """Record a grade for each check of each answer, or fail that answer."""


def all_checkers() -> list[Checker]:
    return _all_checkers(settings.extensions("checks"))


@cache
def _all_checkers(folder: Path | None) -> list[Checker]:
    return discovery.all_declared(__package__, "CHECK", folder)


@cache
def _checker(name: str, folder: Path | None) -> Checker:
    if (found := discovery.declared(__package__, "CHECK", folder, name)) is None:
        raise ValueError(f"There is no check '{name[:40]}'. Use {', '.join(each.name for each in all_checkers())}.")
    return found
