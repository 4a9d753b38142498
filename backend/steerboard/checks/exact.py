"""The whole answer is the expected one."""

from steerboard.checks.contract import Check, Observation, TextChecker
from steerboard.measures import matching
from steerboard.measures.matching import excerpt


class Exact(TextChecker):
    name, phrases = "exact", ("Is exactly", "Is not")
    spellings = {"equals": {}}

    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        if check.loose:
            holds = any((matching.may_become if cut_off else matching.equal)(each, answer) for each in check.values)
        else:
            said, *wanted = (check.literal(text).strip() for text in (answer, *check.values))
            holds = any(each.startswith(said) for each in wanted) if cut_off else said in wanted
        return (None, "") if holds and cut_off else (holds, f"The answer is {excerpt(answer)}.")


CHECK = Exact()
