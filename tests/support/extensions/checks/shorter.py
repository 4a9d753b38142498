"""A toy check: the answer has fewer words than a number."""

from steerboard.checks.contract import TextChecker


class Shorter(TextChecker):
    name, phrases = "shorter", ("Has fewer words than", "Has at least as many words as")
    spellings = {"fewer-words": {}}

    def test(self, check, answer, cut_off):
        words = len(answer.split())
        holds = words < int(check.values[0])
        return (None, "") if holds and cut_off else (holds, f"It has {words} words.")


CHECK = Shorter()
