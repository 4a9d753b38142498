"""Which option of a multiple-choice question an answer ends up choosing.

Every mention of an option is found first. The words around a mention then say whether it declares that option, rules
it out, or only discusses it. A declaration stands until it is taken back, or until another as firm replaces it.
"""

import re
import string
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from steerboard.files.tables import folded
from steerboard.measures import matching
from steerboard.measures.quantities import Quantity, quantities

LETTERS = string.ascii_uppercase
CUE = r"(?:answer|choice|conclusion|solution|result|r[ée]ponse|respuesta|resposta|risposta|antwort|答案|答え|正解)\w*"
LINKS = (
    r"(?:[^\w.!?]|\.{3}|\b(?:is|was|be|would|must|should|has|to|it|s|my|the|option|letter|choice|here|therefore|thus|"
    r"then|clearly|probably|likely|most|actually|definitely|still|est|es|ist|e|é|è|la|die|correcta|correcte|lautet)\b|"
    r"是|为|は)*"
)
DECLARES = re.compile(
    rf"(?:{CUE}|\b(?:correct|right|best|final) (?:option|one|letter)|\\boxed|\[x\]|\b(?:I|we)\b[^.\n]{{0,20}}\b"
    rf"(?:choose|pick|select|say|meant?|lean(?:ing)? towards?|go(?:ing)? (?:with|for))){LINKS}$",
    re.IGNORECASE,
)
CONCLUDES = re.compile(
    rf"\b(?:so|therefore|thus|hence|actually|rather|make that|it(?:'s| is| must be)|leaves|final(?:ly)?)\b{LINKS}$",
    re.IGNORECASE,
)
EQUATES = re.compile(r"(?:=|\bis) *$")
SUPPOSES = re.compile(r"\b(?:if|unless|whether|suppose|assuming)\b[^.!?\n]*$", re.IGNORECASE)
CONFIRMS = re.compile(
    r"[^.,;\n]{0,60}?(?:\b(?:is|seems) (?:the |my )?(?:correct|right|best|answer|final)\b|[-:|] *(?:yes|correct)\b)|"
    r"[^.\n]{0,80}[✓✔✅]",
    re.IGNORECASE,
)
DENIES = re.compile(
    r"(?:(?:\bnot|n't)(?: (?:think|believe)(?: that)?(?: the answer)?)?|\bcannot|\bn(?:either|or)|\bthan|\bunlike|"
    rf"\b(?:out|eliminate)|instead of|\[ \]){LINKS}$",
    re.IGNORECASE,
)
WRONG_ONES = re.compile(r"(?:\n|\. )\W*(?:the )?(?:incorrect|wrong|other)[\w ]{0,20}:\W*$", re.IGNORECASE)
DISMISSES = re.compile(
    r"[^.,;\n]{0,60}?(?:\b(?:is|are|was|seems|would be) (?:also )?(?:not|wrong|incorrect|false|out|ruled out)\b|"
    r"\b(?:isn|aren|can|doesn)'t\b|\bcannot\b|[✗✘❌]|[-:|] *(?:no|wrong|incorrect|false)\b)",
    re.IGNORECASE,
)
RETRACTS = re.compile(
    r"\b(?:(?<!if )(?:that|this|it|answer)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct)|a mistake)|"
    r"I was wrong|(?:scratch|strike) that|take (?:that|it) back|retract|on second thought|"
    r"(?:no|wait)\W+(?:no|wait|sorry)\b|my mistake|correction)|\.{3} *no\b|, no,|^\)?\? *no\b",
    re.IGNORECASE,
)
JOINS = re.compile(
    r"(?:[ ()\[\]'\"]|[,/&+]|\b(?:and|or|also|maybe|possibly|perhaps|option|as well as)\b)+", re.IGNORECASE
)
# A and I are English words too. As options, they stand before punctuation or before one of these.
AFTER_LETTER = re.compile(r" *(?:[^\w\s'-]|- |$)| +(?:is|was|and|or|because|since|as|seems|[A-Z]\b)\b", re.MULTILINE)
ENDS = re.compile(r"[^\w\n,:]*(?:[.!\n]|$)|\W*(?:because|since)\b")
UNFINISHED = re.compile(r"^\W*(?:or|and)\W*$|\b(?:wait|hm+|actually|let me)\b", re.IGNORECASE)
OPERATOR = r" *[-+×*/÷] *"
NEXT_QUESTION = re.compile(r"\n\W*(?:Question|Q) ?\d*:")  # A small model may go on to set itself another.
LISTED = re.compile(r"(?:^|(?<=[\s;,]))[(\[]?([A-Za-z])(?:[).:\]] +| - |、)")
ORDINALS = ("first", "second", "third", "fourth", "fifth")


class Firmness(IntEnum):
    SUPPOSED = 1  # "If it were about size, the answer would be C."
    IN_PASSING = 2  # "So Jupiter is larger", or "12 + 6 = 18".
    STATED = 3


class Mention(NamedTuple):
    start: int
    end: int
    letters: frozenset[str]


class Choice(NamedTuple):
    letters: list[str]  # None, one, or several.
    words: str  # The line that says so.
    settled: bool = False  # Whether it would stand if the answer had been cut off here.


def options_in(prompt: str) -> list[str]:
    """The options that a prompt lists itself, as in "A) Venus B) Mars"."""
    marks, prompt = list[re.Match[str]](), matching.unmarked(prompt)
    for mark in LISTED.finditer(prompt):
        if mark[1] in "Aa":  # Worked examples come before the question.
            marks = [mark]
        elif marks and ord(mark[1]) == ord(marks[-1][1]) + 1:
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(prompt)]
    options = [prompt[mark.end() : end].partition("\n")[0].strip(" ;,") for mark, end in zip(marks, ends, strict=False)]
    return options if len(options) > 1 else []


def place_by_letter(target: str, options: Sequence[str]) -> int | None:
    """The place of the option that a target such as "B", "(b)" or "B) Mars" names."""
    for place, (letter, option) in enumerate(zip(LETTERS, options, strict=False)):
        named = re.fullmatch(rf"(?is)\(?{letter}(?:[).:]+ *(.*))?", target.strip())
        if named and (not named[1] or matching.equal(named[1], option)):
            return place
    return None


def place_by_text(target: str, options: Sequence[str]) -> int | None:
    texts = [folded(option) for option in options]
    return texts.index(folded(target)) if folded(target) in texts else place_by_letter(target, options)


def final_choice(answer: str, options: Sequence[str]) -> Choice:
    text = matching.unmarked(answer).strip()
    mentions = _grouped(text, _mentions(text, options))
    if mentions and (another := NEXT_QUESTION.search(text, mentions[0].end)):
        text, mentions = text[: another.start()], [each for each in mentions if each.end <= another.start()]
    lines = [each for each in mentions if not re.search(r"\w", text[: each.start].rpartition("\n")[2])]
    declared, firmest, discussed, ruled_out, listed_wrong = None, 0, list[Mention](), set[str](), False
    for number, mention in enumerate(mentions):
        before = text[max(0, mention.start - 80) : mention.start]
        after = text[mention.end : mentions[number + 1].start if number + 1 < len(mentions) else None]
        listed_wrong = bool(WRONG_ONES.search(before)) or (
            listed_wrong and _follows(text, mentions[number - 1], mention)
        )
        dismissed = DISMISSES.match(after) and not (DECLARES.search(before) or CONCLUDES.search(before))
        if listed_wrong or dismissed or DENIES.search(before) or RETRACTS.search(after):
            ruled_out |= mention.letters
            if declared and declared.letters <= mention.letters:
                declared, firmest = None, 0
        elif (firmness := _firmness(text, mention, before, after, lines)) and firmness >= firmest:
            also = re.search(r"\b(?:also|too|as well)\b", _line(text, mention))
            if declared and (also or _follows(text, declared, mention)):
                mention = mention._replace(letters=mention.letters | declared.letters)
            declared, firmest = mention, firmness
        else:
            discussed.append(mention)
    if declared:
        rest = text[declared.end :]
        # "A. Venus: this planet is" may be the start of a walk through the options.
        settled = firmest == Firmness.STATED and (declared not in lines or ENDS.match(rest) or CONFIRMS.match(rest))
        return Choice(sorted(declared.letters), _line(text, declared), bool(settled and not UNFINISHED.search(rest)))
    left = [mention for mention in discussed if not mention.letters <= ruled_out]
    if not left or re.search(r"(?i)\bnone of the(?:se| above| options| choices)\b", text[: left[0].start]):
        return Choice([], text)
    return Choice(sorted({letter for each in left for letter in each.letters} - ruled_out), _line(text, left[-1]))


def _firmness(text: str, mention: Mention, before: str, after: str, lines: Sequence[Mention]) -> Firmness | None:
    """How firmly a mention declares a choice, or None if it does not. `lines` are mentions that begin a line."""
    if after.lstrip(")]").startswith("?"):
        return None
    concludes = CONCLUDES.search(before)
    if DECLARES.search(before) or CONFIRMS.match(after) or (concludes and ENDS.match(after)):
        return Firmness.SUPPOSED if SUPPOSES.search(before) else Firmness.STATED
    if mention in lines:
        alone = not re.match(r"[^\n]*\w", after)
        if len(lines) < 3:
            opens = not re.search(r"\w", text[: mention.start]) and not re.match(r" +\w", after)
            return Firmness.STATED if alone or opens else None
        # An answer that goes through the options line by line declares one only by ending on it again.
        again = sum(each.letters == mention.letters for each in lines) > 1 or re.search(r"\n\n\W*$", before)
        return Firmness.STATED if again and not re.search(r"\w", text[mention.end :]) else None
    return Firmness.IN_PASSING if concludes or EQUATES.search(before) else None


def _mentions(text: str, options: Sequence[str]) -> list[Mention]:
    """Where the text mentions an option: by letter, by position, or by the option's own words or value."""
    known, found, numbers = dict(zip(LETTERS, options, strict=False)), [], dict[str, Quantity]()
    for letter, option in known.items():
        if len(own := matching.tokens(option)) == 1 and isinstance(own[0], Quantity):
            numbers[letter] = own[0]
        elif words := re.escape(matching.unmarked(option).strip(" .")):
            whole = rf"(?<![^\W\u3040-\u9fff])(?<![\d][.,]){words}(?![^\W\u3040-\u9fff])(?![.,]\d)"
            found += [Mention(*each.span(), frozenset(letter)) for each in re.finditer(whole, text, re.IGNORECASE)]
    found += _values(text, numbers) if numbers else []
    for ordinal, letter in zip(ORDINALS, known, strict=False):
        places = re.finditer(rf"(?i)\b(?:the )?{ordinal} (?:option|one)\b", text)
        found += [Mention(*each.span(), frozenset(letter)) for each in places]
    for each in re.finditer(r"(?<![A-Za-z\d'°-])(?<![A-Za-z]\.)[A-Za-z](?![A-Za-z\d'+#]|-\w|\.[A-Za-z]\b)", text):
        plainly, before = AFTER_LETTER.match(text, each.end()), text[max(0, each.start() - 80) : each.start()]
        cued = not re.search(r"\w", before) or DECLARES.search(before) or CONCLUDES.search(before)
        if each[0].upper() in known and (plainly and cued if each[0].islower() else plainly or each[0] not in "AI"):
            found.append(Mention(*each.span(), frozenset(each[0].upper())))
    kept = list[Mention]()
    for mention in sorted(found, key=lambda each: (each.start, -each.end)):
        if not kept or mention.start >= kept[-1].end:  # "Vitamin C" does not mention the option C.
            kept.append(mention)
    return kept


def _values(text: str, options: Mapping[str, Quantity]) -> Iterator[Mention]:
    """Mentions of options that are numbers. The terms of a sum are working, and choose nothing."""
    for start, end, said in quantities(re.sub("[A-Z]+", lambda capitals: capitals[0].lower(), text)):
        before, after = text[max(0, start - 8) : start], text[end:]
        if re.search(rf"\d{OPERATOR}$", before) or re.match(rf"(?:{OPERATOR}| *= *)\(?\d", after):
            continue
        if said.text == "one" and not re.search(r"(?i)(?:^|\bis|[^\w ]) ?$", before):  # As in "the right one".
            continue
        letters = [letter for letter, option in options.items() if option.text == said.text]
        if letters := letters or [letter for letter, option in options.items() if option.equals(said)]:
            yield Mention(start, end, frozenset(letters))


def _grouped(text: str, mentions: Sequence[Mention]) -> list[Mention]:
    """Join neighbouring mentions: "B) Mars" is one mention, and so is "B or C"."""
    groups = list[Mention]()
    for mention in mentions:
        between = text[groups[-1].end : mention.start] if groups else "\n"
        repeats = groups and mention.letters <= groups[-1].letters and re.fullmatch(r"[^\w\n]{0,6}", between)
        new_clause = DISMISSES.match(text, mention.end) and "," in between  # As in "It is B, C is too large".
        if repeats or (JOINS.fullmatch(between) and not new_clause):
            groups[-1] = Mention(groups[-1].start, mention.end, groups[-1].letters | mention.letters)
        else:
            groups.append(mention)
    return groups


def _follows(text: str, first: Mention, second: Mention) -> bool:
    """Whether only a line break or a full stop separates two mentions, which then name two options at once."""
    return not re.search(r"\w", text[first.end : second.start])


def _line(text: str, mention: Mention) -> str:
    before, after = re.split(r"\n|[.!?] ", text[: mention.start])[-1], text[mention.end :].partition("\n")[0]
    return before[-50:] + text[mention.start : mention.end] + after
