"""The parts of a text that are not its author's prose: reference lists, block quotations and code."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

import regex
from pydantic import BaseModel

from steerboard.files.documents.writer import margin_of

ExclusionKind = Literal["references", "quotation", "code"]


class Exclusion(BaseModel):
    start: int
    end: int
    kind: ExclusionKind


@dataclass(slots=True)
class Line:
    """A line that is not blank, without the space at its ends."""

    start: int
    text: str
    indent: int
    after_blank: bool
    kind: ExclusionKind | None = None


# Patterns read only this much of a line or an entry, which keeps the time linear.
MOST_READ = 1000
LINE = re.compile(r"([^\S\r\n\u2029]*)([^\r\n\u2029]*)(?:\r\n|[\r\n\u2029]|\Z)")
ITEM = re.compile(r"(?:[-*+•◦▪●–o§]|\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[ivxIVX]{1,5})[.)]|\[\d{1,3}\])\s+")
SENTENCE_END = re.compile(r"[.!?][\"'”’)*_]*$")


def find_exclusions(text: str) -> list[Exclusion]:
    """The parts to leave out, in order and without overlap. Their offsets index `text`."""
    lines = list(_lines(text))
    finders: list[tuple[ExclusionKind, Callable[[Sequence[Line]], Iterator[Line]]]] = [
        ("code", _fenced_code),
        ("quotation", _marked_quotations),
        ("references", _references),
        ("code", _bare_code),
        ("quotation", _indented_quotations),
    ]
    for kind, find in finders:  # Each one sees only the stretches that the earlier ones left.
        for stretch in [list(group) for taken, group in groupby(lines, lambda line: line.kind) if not taken]:
            for line in find(stretch):
                line.kind = kind
    runs = [list(group) for kind, group in groupby(lines, lambda line: line.kind) if kind]
    return [Exclusion(start=run[0].start, end=run[-1].start + len(run[-1].text), kind=run[0].kind) for run in runs]


def _lines(text: str) -> Iterator[Line]:
    after_blank = True
    for line in LINE.finditer(text):
        if line[2]:
            yield Line(line.start(2), line[2].rstrip(), len(line[1].expandtabs(4)), after_blank)
        after_blank = not line[2]


def _joined(lines: Sequence[Line]) -> str:
    return " ".join(line.text for line in lines)


# Code

FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)")
CODE = re.compile(
    r"""(?x)
    [{}()\[\];,\ ]+$ | .*\{$
    | (?:async\ )?(?:def|function|fn|func)\ \w+\( | class\ \w+(?:\(.*\))?:$
    | import\ [\w.]+(?:\ as\ \w+|(?:,\ [\w.]+)*);?$ | from\ [\w.]+\ import\ | import\ .*\ from\ ["']
    | (?:static\ )?(?:void|int|bool|char|float|double)\ \*?\w+\(.*\)$ | [rf]?\"{3}.*\"{3}$
    | \#include\ ?[<"] | \#define\ | \#!/ | @[\w.]+\(
    | (?:[a-z][\w<>\[\]*]*\ ){0,2}[a-zA-Z_$][\w.$]*(?:\[[^\]]*\]|,\ \w+)*\ (?:[-+*/|:]?=|<-)\ .*[^.]$
    | (?:await\ |return\ |raise\ )?[a-zA-Z_$][\w.:$]*\((?!s\)).*\);?$
    | (?:if|elif|for|while|with|except)\ .*(?:[\w\]]\(|\w\[|[=<>_]|\w\.\w).*:$ | (?:else|try|finally):$
    | (?:if|for|while)\ ?\(.*[=<>;].*\) | [a-z].*(?:\w\(|[=_]|<<|\+\+).*;$ | (?:return|break|continue)\b.*;$
    | SELECT\ .*(?:[,*(_]|\ FROM\ ) | (?:INSERT\ INTO|CREATE\ TABLE|DELETE\ FROM|GROUP\ BY|ORDER\ BY)\ [a-z]
    | (?:FROM|WHERE|JOIN|UPDATE)\ [a-z]
    | </?[a-zA-Z!][^<>]*>(?:.*>)?$ | "[\w-]+":\ \S | [a-z-]+:\ [^ ]+;$
    | \$\ [a-z./] | >>>\ .*[(=] | (?:sudo|pip3?|npm|apt|apt-get|conda|brew)\ (?:install|apt)\b
    """
)
# Lines that are code only beside other code.
NEAR_CODE = re.compile(
    r"(?:#|//|/\*|--) |(?:return|raise|yield|pass|break|continue|end)\b.*(?<!\.)$|(?:if|elif|for|while|except)\b.*:$"
)
STRING_OR_COMMENT = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'| (?:#|//) .*")
SIX_WORDS = re.compile(r"(?<!\S)(?:[A-Za-z’']+,? ){5}[a-z]+")


def _fenced_code(lines: Sequence[Line]) -> Iterator[Line]:
    """Code between fences. An unclosed fence is ignored, as is one around prose, such as a chatbot's draft letter."""
    opened, marks = 0, ""
    for number, line in enumerate(lines):
        if not (fence := FENCE.fullmatch(line.text)):
            continue
        if not marks:
            opened, marks = number, fence[1]
        elif fence[1].startswith(marks) and not fence[2]:
            language = lines[opened].text.lstrip("`~ ").lower()
            may_be_prose = language in ("", "text", "txt", "plaintext", "markdown", "md", "email")
            if not (may_be_prose and _is_prose(lines[opened + 1 : number])):
                yield from lines[opened : number + 1]
            marks = ""


def _is_prose(lines: Sequence[Line]) -> bool:
    worded = sum(len(line.text) for line in lines if SIX_WORDS.search(line.text[:MOST_READ]) and line.text[0] != "#")
    text = _joined(lines)
    return worded > max(100, 0.6 * len(text)) and ". " in text and not any(map(_is_code, lines))


def _is_code(line: Line) -> bool:
    text = line.text
    return len(text) <= 200 and bool(CODE.match(text)) and not SIX_WORDS.search(STRING_OR_COMMENT.sub("", text))


def _bare_code(lines: Sequence[Line]) -> Iterator[Line]:
    """Code without fences: two lines of it together, or one line in a paragraph of its own."""
    sure = [_is_code(line) for line in lines]
    likely = list(sure)
    for number, line in enumerate(lines):
        if not sure[number] and len(line.text) <= 200:
            follows_code = number > 0 and likely[number - 1] and not line.after_blank
            is_body = follows_code and line.indent > 0 and not SIX_WORDS.search(line.text)
            is_heading = line.text.startswith("# ") and _ends_paragraph(lines, number)
            likely[number] = is_body or (bool(NEAR_CODE.match(line.text)) and not is_heading)
    for is_likely, group in groupby(range(len(lines)), likely.__getitem__):
        run = list(group)
        stands_alone = lines[run[0]].after_blank and _ends_paragraph(lines, run[-1])
        if is_likely and sum(sure[number] for number in run) >= (1 if stands_alone else 2):
            yield from lines[run[0] : run[-1] + 1]


def _ends_paragraph(lines: Sequence[Line], number: int) -> bool:
    return number + 1 == len(lines) or lines[number + 1].after_blank


# Quotations

QUOTE_MARK = re.compile(r">(?![\d=.:_<(])")
GREETING = re.compile(r"(?:dear|hi|hello|to whom)\b", re.IGNORECASE)
CITED = re.compile(r"[.!?][\"'”’]? \([^()]*\d[^()]*\)$")
WIDEST_WRAP = 130


def _marked_quotations(lines: Sequence[Line]) -> Iterator[Line]:
    quoting = False
    for line in lines:
        continues = quoting and not line.after_blank and line.text[0].islower()
        # "> 0.05" may have wrapped to the start of a line.
        is_comparison = not quoting and not line.after_blank and re.match(r"> \.?\d", line.text)
        marked = bool(QUOTE_MARK.match(line.text)) and not is_comparison
        quoting = (marked or continues) and not SENTENCE_END.search(line.text[-10:])
        if marked or continues:
            yield line


def _indented_quotations(lines: Sequence[Line]) -> Iterator[Line]:
    margin = margin_of((line.indent, line.text) for line in lines)
    long_lines = [line for line in lines if len(line.text) > 40]
    indents_are_rare = 3 * sum(line.indent > margin for line in long_lines) <= len(long_lines)
    in_list, number = False, 0
    while number + 1 < len(lines):
        before, end = lines[number], number + 1
        in_list = bool(ITEM.match(before.text)) or (in_list and not (before.after_blank and before.indent <= margin))
        while end < len(lines) and lines[end].indent >= before.indent + 2:
            end += 1
        block, after = lines[number + 1 : end], lines[end : end + 1]
        number = end
        if not block or in_list or ITEM.match(block[0].text) or GREETING.match(before.text):
            continue
        introduced = before.text.endswith(":") and len(before.text.split()) > 1
        is_heading = before.after_blank and len(before.text) < 40 and before.text[-1].isalnum()
        # A paragraph's indented first line runs on into a line at the margin.
        if after and not after[0].after_blank and not _closes_quotation(block[-1]):
            continue
        if _is_wrapped(block):
            is_quotation = introduced or (block[0].after_blank and block[0].indent > margin and not is_heading)
        else:  # With a paragraph to a line, an indent may be only the first line's.
            is_rare = indents_are_rare and len(block) == 1 and len(before.text) > 40 and bool(after)
            is_set_off = is_rare and block[0].after_blank and block[0].indent > margin and len(block[0].text) > 40
            is_quotation = len(block) == 1 and (introduced or is_set_off or bool(CITED.search(block[0].text[-100:])))
        if is_quotation:
            yield from block


def _closes_quotation(line: Line) -> bool:
    return bool(SENTENCE_END.search(line.text[-10:]) or CITED.search(line.text[-100:]))


def _is_wrapped(block: Sequence[Line]) -> bool:
    runs_on = any(not (second.after_blank or _closes_quotation(first)) for first, second in pairwise(block))
    return runs_on and all(len(line.text) <= WIDEST_WRAP for line in block)


# Reference lists

HEADING = re.compile(
    r"(?i)[#*_ ]*(?:(?:\d{1,2}|[ivx]{1,4})\.? )?(?:(?:selected|annotated|list of|primary|secondary|key) )?"
    r"(?:references?(?: list| cited)?|bibliography|(?:works?|literature|sources) (?:cited|consulted)|sources?"
    r"|citations|further reading|(?:end|foot)?notes)[:*_ ]*"
)
SURNAME = r"(?:(?:van|von|de|del|der|den|da|di|la|le|al|el|bin)[ -]){0,2}\p{Lu}[\p{L}'’-]+(?: \p{Lu}[\p{L}'’-]+){0,2}"
INITIALS = r"(?:\p{Lu}\.[ -]?){1,4}"
# Capitalised words, such as an organisation's name or a list of full names.
NAMES = r"\p{Lu}[\p{L}.'’-]*+(?:,? (?:\p{Lu}[\p{L}.'’-]*+|(?:of|for|and|the|on|in|de|van|von|et al\.)(?= )|&)){0,40}"
YEAR = r"(?:1[5-9]|20)\d\d[a-z]?"
DATE = rf"\((?:{YEAR}|n\.d\.|in press)(?![-–]\d)[^()]{{0,25}}\)"
AUTHORS = regex.compile(
    rf"{SURNAME}, \p{{Lu}}(?:\.|\p{{Lu}}{{0,2}},? \(?\d)"  # APA and Harvard: Pike, R.
    rf"|{SURNAME}, {SURNAME}(?: \p{{Lu}})?(?:\.|, (?:and|et al|editor|eds?\.|{SURNAME},))"  # MLA, Chicago: Pike, Rosa.
    rf"|{SURNAME} \p{{Lu}}{{1,3}}(?:, (?:\p{{Lu}}|et al)|\. | {DATE} \p{{Lu}})"  # Vancouver: Pike RA,
    rf"|{INITIALS}{SURNAME}(?:[,.]| and | et al)"  # IEEE: R. A. Pike,
    rf"|{NAMES}(?: {DATE}[.,:]|(?<=\.) {YEAR}\. )"  # Roads Office. (2011).
    r"|[-—_]{3,}\. "  # The same author as above.
)
ADDRESS = r"https?://\S+|www\.\S+|\bdoi: ?10\.\S+"
PUBLISHED = regex.compile(
    rf"{DATE}[.,:]|\. {DATE} |[.,;] {YEAR}[.,;)]|\b\p{{Lu}}\p{{Ll}}+\.? {YEAR}[.,;]|\d ?\(\d+\)[,:]|\d{{4}}\): ?\d"
    rf"|\b\p{{Lu}}{{1,3}} {DATE} \p{{Lu}}|\b(?:pp|vol|no)\. ?\d|\bISBN\b|\barXiv\b|{ADDRESS}"
)
# Sentences put a preposition before a date, and entries do not.
DATE_IN_PROSE = regex.compile(rf"\b(?i:on|in|since|from|to|until|by) (?:\d\d? )?\p{{Lu}}\p{{Ll}}+ (?:\d\d?, )?{YEAR}")
# The parts of an entry, such as its authors, its title and its publisher.
PART_END = regex.compile(r"(?<=[.?!])[\"”’]? |[\"“”]|(?<=,) (?=‘)|(?<=\d\)) (?=\p{Lu})")
LOWER_CASE_WORD = regex.compile(
    r"(?<!\S)(?!(?:of|for|and|the|an?|on|in|to|at|by|from|with|de|van|von|et|al|eds?|vol|no|pp?|edited|ed)\b)"
    r"\p{Ll}[\p{L}'’-]*+(?![:/]|\.\w)"
)


def _references(lines: Sequence[Line]) -> Iterator[Line]:
    """Reference lists. An entry that opens with its authors counts alone. Others need a heading or an entry above."""
    heading: Sequence[Line] = []
    listing = False
    for entry in _entries(lines):
        text = re.sub(r"[*_]{1,2}(?![_.])|(?<!_)[*_](?=\.)", "", _joined(entry))
        if HEADING.fullmatch(text[:MOST_READ]):
            heading = entry
            continue
        text = text[item.end() :] if (item := ITEM.match(text)) and not regex.match(INITIALS, text) else text
        is_remainder = listing and not entry[0].after_blank and _is_remainder(text)
        is_expected = bool(heading or listing or (item and item[0].startswith("[")))
        listing = is_remainder or _is_full_entry(text) or (is_expected and _is_loose_entry(text))
        if listing:
            yield from (*heading, *entry)
        heading = []


def _entries(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """Possible entries: paragraphs, split again wherever an entry could start, since lists often lack blank lines."""
    entry, dated = [lines[0]], False
    for before, line in pairwise(lines):
        last, text = before.text[-MOST_READ:], line.text[:MOST_READ]
        dated = dated or bool(PUBLISHED.search(f", {last}"))  # The year may start its line.
        ended = re.search(r"(?:[.?!\d)\]/:]|(?:://|www\.)\S{1,300})[\"”*_]?$", last[-310:])
        opens = AUTHORS.match(text) or ITEM.match(text)
        may_open = opens or (dated and (text[0].isupper() or text[0] in '"“#*'))
        is_numbered = re.match(r"\[\d{1,3}\] |[-*•] ", text)
        if line.after_blank or is_numbered or (ended and may_open) or any(map(HEADING.fullmatch, (last, text))):
            yield entry
            entry, dated = [], dated and not (opens or line.after_blank)
        entry.append(line)
    yield entry


def _wordiness(text: str) -> list[int]:
    """The number of lower-case words in each part of the text. In a reference, only the title has more than a few."""
    return [len(LOWER_CASE_WORD.findall(part)) for part in PART_END.split(text) if part]


def _is_published(text: str) -> bool:
    return bool(PUBLISHED.search(DATE_IN_PROSE.sub("", text)))


def _is_full_entry(text: str) -> bool:
    if not AUTHORS.match(text := text[:MOST_READ]) or not _is_published(text):
        return False
    parts = _wordiness(text)
    # A list that has lost its line ends has a title for each year.
    titles = max(1, len(re.findall(rf"[(,.;] ?{YEAR}[).,;]", text)))
    titles += parts[-1] <= 1 and bool(regex.match(rf"[^()]*{DATE}\. ", text))  # It may have a subtitle.
    runs_on = regex.search(rf"^[^()]*(?:{DATE},?|et al\.,?) \p{{Ll}}{{3}}", text)  # Pike, R. (2011) argues
    runs_on = runs_on or regex.match(rf"{SURNAME} {INITIALS}{SURNAME},? (?!and |et al)\p{{Ll}}", text)  # Al B. Pike was
    return parts[0] <= 1 and not runs_on and sum(part > 3 for part in parts) <= titles and _ends_as_entry(text, parts)


def _ends_as_entry(text: str, parts: Sequence[int]) -> bool:
    """Whether the text ends with a publisher, pages or a URL, or with a title that directly follows the date."""
    ends_with_title = regex.search(rf"{DATE}\. [^.]+\.?$", text)
    return parts[-1] <= 3 or bool(ends_with_title) or len(text) == MOST_READ


def _is_loose_entry(text: str) -> bool:
    if len(text) > MOST_READ / 2:
        return False
    parts = _wordiness(text)
    is_link = re.search(rf"(?:^|[-–—:,.\]] ?[(<]?)(?:{ADDRESS})$", text)
    one_title = sum(part > 3 for part in parts) <= 1
    is_dated = _is_published(text) or re.search(DATE, text)
    return bool(one_title and ((is_link and max(parts) <= 8) or (is_dated and parts[0] <= 1 and parts[-1] <= 2)))


def _is_remainder(text: str) -> bool:
    """Whether the text is the rest of an entry whose line happened to break after a full stop."""
    if len(text) > MOST_READ / 2:
        return False
    parts = _wordiness(text)
    return (max(parts, default=0) <= 1 and text.endswith(".")) or (_is_published(text) and parts[-1] <= 2)
