"""The answer's final choice among the options is the right one."""

from steerboard.checks.contract import Check, Observation, TextChecker
from steerboard.checks.final_choice import LETTERS, final_choice
from steerboard.measures.matching import excerpt


class Choice(TextChecker):
    name, phrases = "choice", ("Chooses", "Does not choose")

    def validate(self, check: Check) -> None:
        if not (check.values and set(check.values) <= set(LETTERS[: len(check.options)])):
            raise ValueError("A choice check needs its options, and the letters of the right ones as its values.")

    def describe(self, check: Check) -> str:
        return f"{self.phrases[check.negated]} {' or '.join(check.values)}"

    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        letters, words, settled = final_choice(answer, check.options)
        if cut_off and not settled:
            return None, ""
        if len(letters) == 1:
            return letters[0] in check.values, f"Its final choice is {letters[0]}: {excerpt(words)}."
        names = f"names {' and '.join(letters)}, and not one choice" if letters else "ends with no choice"
        return False, f"It {names}: {excerpt(words)}."


CHECK = Choice()
