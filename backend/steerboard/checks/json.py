"""Whether an answer is JSON, or holds some. Each result comes with its evidence."""

import json
import re
from contextlib import suppress
from typing import Any

from steerboard.checks.contract import Check, Observation, TextChecker
from steerboard.measures.matching import excerpt

FENCED = re.compile(r"(?:```|~~~)[\w-]*[ \t]*\n?(.*?)(?:```|~~~)", re.DOTALL)
OPENING = re.compile(r"\{|(?<![\w\])])\[")  # A bracket after a name is an index.
ATTEMPT = re.compile(r"""\{\s*["'\w]+\s*:|\{\s*(?:"|//|/\*|\#)|\[\s*[{\["]""")
STRUCTURE = re.compile(r'"(?:[^"\\\n]|\\.)*"|[\[\]{}]|```|\n\s*\n')
INTRODUCED = re.compile(r"(?:[:=`]|\b(?:is|are|be|list|array|json))\s*$", re.IGNORECASE)
MOST_TRIED = 1_000


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


DECODER = json.JSONDecoder(parse_constant=_refuse, parse_int=float)


def is_json(answer: str) -> tuple[bool, str]:
    fence = FENCED.search(answer := answer.strip())
    if not (problem := _problem(answer)):
        return True, "The whole answer is JSON."
    if fence is None:
        return False, f"It is not valid JSON: {problem}."
    if problem := _problem(fence[1]):
        return False, f"What its code fence holds is not valid JSON: {problem}."
    if fence[0] != answer:
        return False, "It has text outside the code fence that holds its JSON."
    return True, "It is JSON inside a code fence, which a program must strip first."


def holds_json(answer: str) -> tuple[bool, str]:
    """Whether the text holds a whole object or list. A citation, a tick box or a fragment does not count."""
    place, evidence = 0, "It holds no JSON object or list."
    for _ in range(MOST_TRIED):
        if (opening := OPENING.search(answer, place)) is None:
            break
        start, place = opening.span()
        with suppress(ValueError, RecursionError):
            value, place = DECODER.raw_decode(answer, start)
            if _is_data(value, answer[:start], answer[place:]):
                return True, f"It holds {excerpt(answer[start:place])}."
            evidence = f"It holds only {excerpt(answer[start:place])}, which is punctuation there and not data."
            continue
        if ATTEMPT.match(answer, start):
            place = _end_of_brackets(answer, start)
            evidence = f"The JSON that begins {excerpt(answer[start:place])} is broken or unfinished."
    return False, evidence


def may_become_json(beginning: str) -> bool:
    return bool(re.match(r'\s*(?:[\[{"`~\d-]|(?:t|f|n)\w*$)', beginning))


def _problem(text: str) -> str | None:
    try:
        DECODER.decode(text)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].strip()
        return f"it goes wrong at {excerpt(rest)}" if rest else "it ends before it is complete"
    except (ValueError, RecursionError) as error:
        return str(error)
    return None


def _is_data(value: Any, before: str, after: str) -> bool:
    """Whether brackets hold data. Prose uses empty brackets and bracketed numbers too, so their context decides."""
    if re.match(r"\(\S+\)", after):  # A Markdown link.
        return False
    if value and (isinstance(value, dict) or not all(isinstance(each, float) for each in value)):
        return True
    alone = not (before.rpartition("\n")[2] + after.partition("\n")[0]).strip(" \t\r`.")
    return alone or (len(value) != 1 and bool(INTRODUCED.search(before[-20:])))


def _end_of_brackets(text: str, start: int) -> int:
    depth = 0
    for mark in STRUCTURE.finditer(text, start):
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if depth == 0 or mark[0][0] in "`\n":
            return mark.end()
    return len(text)


class Json(TextChecker):
    name, takes_values = "json", False
    spellings = {"is-json": {}, "contains-json": {"loose": True}}

    def describe(self, check: Check) -> str:
        return (("Is", "Is not"), ("Contains", "Does not contain"))[check.loose][check.negated] + " JSON"

    def spelling_of(self, check: Check) -> str:
        return "contains-json" if check.loose else "json"

    def test(self, check: Check, answer: str, cut_off: bool) -> Observation:
        holds, evidence = (holds_json if check.loose else is_json)(answer)
        settled = holds if check.loose else not may_become_json(answer)
        return (holds, evidence) if settled or not cut_off else (None, "")


CHECK = Json()
