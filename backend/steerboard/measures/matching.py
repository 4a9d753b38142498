"""Finding an expected answer in a model's answer as a person would: by words and values, whatever their markup."""

import html.entities
import re
import unicodedata
from collections.abc import Sequence

import regex

from steerboard.measures.dates import date_of, dates
from steerboard.measures.quantities import Quantity, quantities

Token = str | Quantity

LOOKALIKES = str.maketrans({"−": "-", "⁄": "/", "∕": "/", "ʼ": "'", "′": "'"} | dict.fromkeys("‘’‚", "'"))
LOOKALIKES |= str.maketrans(dict.fromkeys("“”„«»", '"') | dict.fromkeys("‐‑‒–", "-") | dict.fromkeys("—―", " "))
MARKUP = [
    (r"(?<![\d*])(\*{1,3})(?=[^\s*])([^*\n]*[^\s*])\1", r"\2"),
    (r"(?<!\w)(_{1,3})(?=[^\s_])([^_\n]*[^\s_])\1(?!\w)", r"\2"),
    (r"`+|</?(?:b|i|u|em|strong|code|mark|sub)>|\\[()\[\]!]|\\left|\\right", ""),
    (r"\[([^\[\]\n]+)\]\([^()\s]+\)", r"\1"),
    (r"\{([,.])\}", r"\1"),
    (r"~~.*?~~", ""),
    (r"(\\[dt]?frac)(\d)(\d)", r"\1{\2}{\3}"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2"),
    (r"(?:(?<=\d) )?\\sqrt\{(\w+)\}", r"√\1"),
    (r"([_^])\{([+-]?\w+)\}", r"\1\2"),
    (r"\\(?:text|math)\w*\{([^{}]*)\}", r"\1"),
    (r"\\(?:times|cdot)\b", "×"),
    (r"\\[,; ]", " "),
    (r"(?<![\\$])\$+(?!\d+[^$\n]*\$\d)([^\s$](?:[^$\n]*[^\s$\\])?)\$+(?!\d)", r"\1"),  # Mathematics, not two prices.
    (r"\\([$%&#_*])", r"\1"),
]
# Scripts that are written without spaces are matched character by character.
WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]|[^\W_\p{Han}\p{Hiragana}\p{Katakana}]+"
    r"(?:\+\+|[+#](?![\w(]))?|\S"
)
UNREAD = {"-", ",", '"', "_"}
LIST_NUMBER = re.compile(r"^[ \t*#]*(\d+)[.)]\**[ \t]+(?=\S)", re.MULTILINE)
INITIALS = re.compile(r"\b(?:[A-Z]\.)+[A-Z]\b\.?|\b(?:[A-Z]\. )+[A-Z]\.")
RESPELT = [
    (r"\\boxed\{(.*)\}", r" \1 "),
    (r"(?<=[A-Za-z])_(?=\d)", ""),
    (r"\.{2,}", " "),
    (r"(?<=\d) : (?=\d)", ":"),
    (r"(?<=\d)k\b", " thousand"),
    (r"\b(?:12 )?[Nn]oon\b", "12 pm"),
    (r"(?i)(?:^|(?<=\bis ))half(?=\W*$)", "1/2"),
    (r"\b(\d+(?:\.\d+)?)( degrees)? below zero", r"-\1\2"),
]
METRIC = re.compile(r"(?:(k)ilo|(c)enti|(m)illi)?(?:(m)et(?:er|re)|(g)ram(?:me)?|(l)it(?:er|re))s?")
SYMBOLS = {"second": "s", "sec": "s", "minute": "min", "hour": "h", "hr": "h", "mile": "mi", "pound": "lb"}
# Numbers that only label something: a step, a list's item, a citation or a product.
LABELS = re.compile(
    r"\b(?i:step|part|case|question|equation) \d+\b|^[ \t#*-]*(?:\w+ \d+:|\d+[.)])(?= +\S)|\[\d+\]|"
    r"\b[A-Z][A-Za-z]+-\d+",
    re.MULTILINE,
)
OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
QUOTED_CHARACTERS = 80


def unmarked(text: str) -> str:
    """The text without Markdown and LaTeX markup, and with typographic variants unified. Lines and case stay."""
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", text))
    text = regex.sub(r"\p{Cf}", "", unicodedata.normalize("NFKC", text)).translate(LOOKALIKES)
    for pattern, plain in MARKUP:
        text = re.sub(pattern, plain, text)
    return text


def tokens(text: str) -> list[Token]:
    """The text's words, signs and quantities."""
    text = unmarked(text)
    if len(LIST_NUMBER.findall(text)) > 1:
        text = LIST_NUMBER.sub("", text)
    text = INITIALS.sub(lambda initials: re.sub("[. ]", "", initials[0]), text)
    for pattern, plain in RESPELT:
        text = re.sub(pattern, plain, text)
    # HTML names most of LaTeX's symbols alike. The other commands, such as \log, are words.
    text = re.sub(r"\\([A-Za-z]+)", lambda name: html.entities.html5.get(f"{name[1]};", f" {name[1]}"), text)
    text = regex.sub(r"(?<=\p{Latin})\p{Mn}+", "", unicodedata.normalize("NFD", text.casefold()))
    text = " ".join(unicodedata.normalize("NFC", text).split())
    found, place = list[Token](), 0
    for start, end, quantity in quantities(text):
        found += [*WORD.findall(text[place:start]), quantity]
        place = end
    found = [token for token in (*found, *WORD.findall(text[place:])) if token not in UNREAD]
    while len(found) > 1 and found[-1] in (".", "!", "。"):
        found.pop()
    return [
        _symbol(token) if place and isinstance(found[place - 1], Quantity) else token
        for place, token in enumerate(found)
    ]


def find(expected: str, answer: str, *, cut_off: bool = False) -> str | None:
    """The answer's own words for `expected`, if it holds them. The last word of a cut-off answer may be half of one."""
    if cut_off:  # It may end inside a number, as in "3/" or "12 mill".
        answer = re.sub(
            r"(?:\\[dt]?frac\{\d*\}?\{?\d*|\d(?:[\d.,]*\d)?(?: ?/| ?(?:[×x]|\\times) ?[\d^{]*| [mbth]\w*))$",
            "?",
            answer,
        )
    wanted, said = tokens(expected), tokens(answer)
    if not wanted:
        return expected if expected.strip() in answer else None
    if (day := date_of(unmarked(expected))) and (
        same := [text for text, days in dates(unmarked(answer)) if day in days]
    ):
        return same[0]
    if len(wanted) == 1:
        said = _candidates(wanted[0], answer, said)
    for start in range(len(said) - len(wanted) + (not cut_off)):
        if _same(wanted, own := said[start : start + len(wanted)]):
            return " ".join(map(_text, own))
    return None


def equal(expected: str, answer: str) -> bool:
    wanted, said = tokens(expected), tokens(answer)
    return len(wanted) == len(said) and _same(wanted, said)


def may_become(expected: str, beginning: str) -> bool:
    """Whether an answer with this beginning could still equal `expected`."""
    wanted, said = tokens(expected), tokens(beginning)[:-1]
    return len(said) < max(1, len(wanted)) and _same(wanted, said)


def numbers_in(text: str) -> list[str]:
    return list(dict.fromkeys(token.text for token in tokens(text) if isinstance(token, Quantity)))


def excerpt(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text[:QUOTED_CHARACTERS]}{'…' if len(text) > QUOTED_CHARACTERS else ''}”"


def _candidates(wanted: Token, answer: str, said: list[Token]) -> list[Token]:
    """A lone word or number turns up by chance, so the uses that cannot be the answer are left out."""
    if isinstance(wanted, Quantity):
        unlabelled, labels = LABELS.subn(" ", unmarked(answer))
        others = tokens(unlabelled) if labels else said
        if wanted.text != "one" and sum(isinstance(token, Quantity) for token in others) > 1:
            others = [token for token in others if _text(token) != "one"]  # As in "The right one is 2".
        return others if any(isinstance(token, Quantity) for token in others) else said
    if wanted in ("a", "i"):
        return tokens(re.sub(r"\b[aAI] (?!(?:is|was|and|or|because|since)\b)(?=[a-z])", "", unmarked(answer)))
    return [] if said[:1] == [OPPOSITES.get(wanted)] else said  # As in "Yes, no doubt".


def _same(wanted: Sequence[Token], said: Sequence[Token]) -> bool:
    return all(
        a.equals(b) if isinstance(a, Quantity) and isinstance(b, Quantity) else a == b
        for a, b in zip(wanted, said, strict=False)
    )


def _symbol(token: Token) -> Token:
    """A unit's symbol, such as km for kilometres. Any other token is unchanged."""
    if isinstance(token, Quantity):
        return token
    if metric := METRIC.fullmatch(token):
        return "".join(filter(None, metric.groups()))
    return SYMBOLS.get(stem := token.removesuffix("s"), stem if stem in SYMBOLS.values() else token)


def _text(token: Token) -> str:
    return token.text if isinstance(token, Quantity) else token
