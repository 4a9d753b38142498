"""The answer holds the expected words or value."""

import csv

from steerboard.checks.contract import Check, Observation, TextChecker
from steerboard.checks.final_choice import LETTERS, options_in, place_by_text
from steerboard.measures import matching
from steerboard.measures.matching import excerpt


class Contains(TextChecker):
    name, phrases = "contains", ("Contains", "Does not contain")
    spellings = {f"{i}contains{more}": {"ignore_case": bool(i)} for i in ("", "i") for more in ("", "-any", "-all")}

    def spelling_of(self, check: Check) -> str:
        return "icontains" if check.ignore_case and check.values else "contains"

    def values_in(self, spelling: str, text: str) -> list[str]:
        if "-" not in spelling:
            return [text]
        cells = next(csv.reader([" ".join(text.split())], skipinitialspace=True))
        return [cell.strip() for cell in cells if cell.strip()]

    def for_row(self, check: Check, expected: list[str], prompt: str) -> Check | None:
        """Where the prompt lists options, the expected one must be the model's choice, and not just be mentioned."""
        if check.loose and not check.values and expected and (options := options_in(prompt)):
            letters = [LETTERS[place] for each in expected if (place := place_by_text(each, options)) is not None]
            if len(letters) == len(expected):
                return check.model_copy(update={"kind": "choice", "values": letters, "options": options})
        return super().for_row(check, expected, prompt)

    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        for each in check.values:
            if check.loose and (found := matching.find(each, answer, cut_off=cut_off)):
                return True, f"The answer holds {excerpt(found)}."
            if not check.loose and check.literal(each) in check.literal(answer):
                return True, f"The answer holds {excerpt(each)}."
        if cut_off:
            return None, ""
        if check.loose and any(map(matching.numbers_in, check.values)) and (numbers := matching.numbers_in(answer)):
            return False, f"The answer's numbers are {excerpt('; '.join(numbers))}."
        return False, f"It is not in {excerpt(answer)}."


CHECK = Contains()
EXPECTED = Check(kind="contains", ignore_case=True, loose=True)  # An evaluation's default.
