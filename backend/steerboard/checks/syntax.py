"""Checks as promptfoo writes them in a cell, such as `icontains: paris` or `similar(0.9): Hello`."""

import re

from steerboard.checks.contract import Check, all_checkers

WRITTEN = re.compile(r"(not-)?([a-z][a-z\d-]*)(?:\((\d*\.?\d+)\))?(?::(.*))?", re.DOTALL)
# promptfoo's checks that Steerboard lacks. Those up to `webhook` are code, which is never run.
OTHERS = re.compile(
    r"javascript|python|ruby|fn|eval|file|webhook|latency|cost|levenshtein|bleu|gleu|meteor|classifier|moderation|"
    r"guardrails|g-eval|word-count|finish-reason|answer-relevance|select-best|(is|contains)-(sql|xml|html|refusal)|"
    r"(rouge|perplexity|context|model-graded|is-valid|trace)(-.+)?"
)


class NotRunError(ValueError):
    """A cell names one of promptfoo's checks that Steerboard does not have."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"Steerboard has no check '{kind}'.")
        self.kind = kind


def checks_in(cell: str, *, typed: bool = False) -> list[Check]:
    """The checks that a cell names. A cell that names none is the exact answer.

    What an analyst has `typed` as a check may also use a check's own name, such as `exact`, and may leave out its value
    to compare with the expected answers. In a file, such a word is more likely the expected answer itself.
    """
    negated, name, threshold, value = found.groups() if (found := WRITTEN.fullmatch(cell.strip())) else [None] * 4
    checker = next((each for each in all_checkers() if name in each.spellings or (typed and name == each.name)), None)
    if not (name and checker and (typed or value is not None or not checker.takes_values)):
        if name and OTHERS.fullmatch(name) and (value is not None or threshold or "-" in name):
            raise NotRunError(name)
        if typed:
            raise ValueError(f"'{cell[:40]}' is not a check. Use {', '.join(each.name for each in all_checkers())}.")
        return [Check(kind="exact", values=[cell])]
    fields = {"kind": checker.name, "negated": bool(negated), **checker.spellings.get(name, {})}
    if not (value := (value or "").strip()) and checker.name in ("exact", "contains"):
        return [Check(**fields | {"ignore_case": True, "loose": True})]
    if value.startswith("file://") or (value and not checker.takes_values):
        raise NotRunError(f"{name} with a {'file' if value.startswith('file://') else 'schema'}")
    if threshold and checker.has_threshold:
        fields["threshold"] = float(threshold)
    values = checker.values_in(name, value) if value else []
    if not name.endswith("-all"):
        return [Check(**fields, values=values)]
    if negated:
        raise NotRunError(f"not-{name}")
    return [Check(**fields, values=[each]) for each in values]


def as_typed(check: Check) -> str:
    threshold = f"({check.threshold:g})" if check.checker.has_threshold else ""
    name = f"{'not-' if check.negated else ''}{check.checker.spelling_of(check)}{threshold}"
    return f"{name}: {' or '.join(check.values)}" if check.values else name
