"""Checks as promptfoo writes them in a cell, such as `icontains: paris` or `similar(0.9): Hello`."""

import csv
import re
from typing import Any

from steerboard.compare.evaluate.checks import Check

WRITTEN = re.compile(r"(not-)?([a-z][a-z\d-]*)(?:\((\d*\.?\d+)\))?(?::(.*))?", re.DOTALL)
KNOWN: dict[str, dict[str, Any]] = {
    **{name: {"kind": "exact"} for name in ("equals", "exact")},
    **{f"contains{more}": {"kind": "contains"} for more in ("", "-any", "-all")},
    **{f"icontains{more}": {"kind": "contains", "ignore_case": True} for more in ("", "-any", "-all")},
    **{name: {"kind": "pattern"} for name in ("regex", "pattern", "starts-with")},
    **{name: {"kind": "json"} for name in ("is-json", "json")},
    "contains-json": {"kind": "json", "loose": True},
    "similar": {"kind": "similar"},
    **{name: {"kind": "rubric"} for name in ("llm-rubric", "grade", "rubric", "model-graded-closedqa", "factuality")},
}
# The first are code, which is never run.
OTHERS = re.compile(
    r"javascript|python|ruby|fn|eval|file|webhook|latency|cost|levenshtein|bleu|gleu|meteor|classifier|moderation|"
    r"guardrails|g-eval|word-count|finish-reason|answer-relevance|select-best|(is|contains)-(sql|xml|html|refusal)|"
    r"(rouge|perplexity|context|model-graded|is-valid|trace)(-.+)?"
)
OWN_NAMES = ("exact", "pattern", "json", "rubric")  # In a file, they are likelier the expected text itself.


class NotRunError(ValueError):
    """It names a kind of check that Steerboard does not have."""

    def __init__(self, kind: str) -> None:
        super().__init__(f"Steerboard has no check '{kind}'.")
        self.kind = kind


def checks_in(cell: str, *, typed: bool = False) -> list[Check]:
    """Text that names no check is the exact answer. In what is `typed`, a bare name checks by the expected answers."""
    negated, name, threshold, value = found.groups() if (found := WRITTEN.fullmatch(cell.strip())) else [None] * 4
    if name in KNOWN and (typed or (name not in OWN_NAMES and (value is not None or name.endswith("-json")))):
        fields, value = KNOWN[name] | {"negated": bool(negated)}, (value or "").strip()
    elif name and OTHERS.fullmatch(name) and (value is not None or threshold or "-" in name):
        raise NotRunError(name)
    elif typed:
        raise ValueError(f"'{cell[:40]}' is not a check. Use exact, contains, pattern, json, similar or rubric.")
    else:
        return [Check(kind="exact", values=[cell])]

    if (fields["kind"] == "json" and value) or value.startswith("file://"):
        raise NotRunError(f"{name} with a {'file' if value.startswith('file://') else 'schema'}")
    if not value and fields["kind"] in ("exact", "contains"):
        return [Check(**fields | {"ignore_case": True, "loose": True})]
    values = [value] if value else []
    if name.endswith(("-any", "-all")):
        values = [
            each.strip() for each in next(csv.reader([" ".join(value.split())], skipinitialspace=True)) if each.strip()
        ]
    elif name == "starts-with":
        values = [rf"\A\s*{re.escape(value)}"]
    elif name == "factuality":
        values = [f"It agrees with this reference answer: {value}"]
    if name.endswith("-all"):
        if negated:
            raise NotRunError(f"not-{name}")
        return [Check(**fields, values=[each]) for each in values]
    return [
        Check(**fields | ({"threshold": float(threshold)} if name == "similar" and threshold else {}), values=values)
    ]


def as_typed(check: Check) -> str:
    name: str = "contains-json" if check.kind == "json" and check.loose else check.kind
    name = "i" * (name == "contains" and check.ignore_case and bool(check.values)) + name
    name = "not-" * check.negated + name + f"({check.threshold:g})" * (check.kind == "similar")
    return f"{name}: {' or '.join(check.values)}" if check.values else name
