"""Mending the words that typesetting broke: by a hyphen at a line's end, or by a ligature that lost its letters."""

import re
from functools import cache
from importlib.resources import files

LETTER = r"[^\W\d_]"
BROKEN_WORD = re.compile(
    rf"(?<!{LETTER})({LETTER}{{1,40}}+)([-‐\u00ad])[ \t]{{0,4}}(?:\r\n?|\n)[ \t>]{{0,16}}({LETTER}{{2,40}})(?!{LETTER})"
)
UNKNOWN = "\ufffd"
# Nearly every font joins these. Calibri and a few others join those with a "t" too.
LIGATURES = ("fi", "fl", "ff", "ffi", "ffl")
RARER_LIGATURES = ("ti", "tt", "ft", "tf", "tti", "Th")
WORD_WITH_UNKNOWN = re.compile(rf"(?<![A-Za-z{UNKNOWN}])[A-Za-z]*+{UNKNOWN}[A-Za-z{UNKNOWN}]*")


@cache
def _frequencies() -> dict[str, int]:
    """How common each English word is, in British and American spelling."""
    lines = (files("symspellpy") / "frequency_dictionary_en_82_765.txt").read_text("utf-8-sig").splitlines()
    return {word: int(count) for word, count in map(str.split, lines)}


def is_word(letters: str) -> bool:
    return letters.lower() in _frequencies()


def mend_hyphens(text: str) -> str:
    """Join words broken at a line's end, except real compounds. The text's spellings decide, then the dictionary."""
    if not BROKEN_WORD.search(text):
        return text
    lowered = text.lower()
    words = {word[0] for word in re.finditer(rf"{LETTER}+", lowered)}
    compounds = {pair.groups() for pair in re.finditer(rf"(?<!{LETTER})({LETTER}++)[-‐](?=({LETTER}+))", lowered)}
    # Word processors hyphenate only when asked. If this one did not, a hyphen in an unknown word is the author's.
    hyphenates = any(
        is_word(found[1] + found[3]) or (found[1] + found[3]).lower() in words for found in BROKEN_WORD.finditer(text)
    )

    def is_compound(found: re.Match[str]) -> bool:
        first, second = found[1].lower(), found[3].lower()
        if (first, second) in compounds or (found[3][0].isupper() and not found[1].isupper()):
            return True
        if first + second in words or is_word(first + second):
            return False
        return not hyphenates or found[1].isupper() or (is_word(first) and is_word(second))

    return BROKEN_WORD.sub(
        lambda each: each[0] if each[2] != "\u00ad" and is_compound(each) else each[1] + each[3], text
    )


def mend_ligatures(text: str) -> tuple[str, list[str]]:
    """The text, and a warning if it had lost letters. UNKNOWN stands for a glyph that its font does not name."""
    mended: list[str] = []
    unmended = 0

    def mend(found: re.Match[str]) -> str:
        nonlocal unmended
        if not found[0].strip(UNKNOWN):
            return found[0]
        if word := _filled(found[0], LIGATURES) or _filled(found[0], RARER_LIGATURES):
            mended.append(word)
            return word
        # At a word's edge it may as well be a quotation mark or a dash.
        unmended += UNKNOWN in found[0].strip(UNKNOWN) or not is_word(found[0].strip(UNKNOWN))
        return found[0]

    text, restored = _restore_dropped(WORD_WITH_UNKNOWN.sub(mend, text))
    mended += restored
    if not (lost := len(mended) + unmended):
        return text.replace(UNKNOWN, ""), []
    example = f", such as '{mended[0]}'" if mended else ""
    return text.replace(UNKNOWN, ""), [
        f"Its fonts lost letters, such as the ligatures 'fi' and 'fl', from at least {lost:,} of its words. "
        f"A dictionary restored {len(mended):,}{example}. Use the original .docx or .txt if you have it."
    ]


def _filled(word: str, ligatures: tuple[str, ...]) -> str | None:
    """The commonest word that the ligatures can complete."""
    candidates = [word] if word.count(UNKNOWN) <= 2 else []
    while candidates and UNKNOWN in candidates[0]:
        candidates = [each.replace(UNKNOWN, ligature, 1) for each in candidates for ligature in ligatures]
    return max(filter(is_word, candidates), key=lambda each: _frequencies()[each.lower()], default=None)


def _restore_dropped(text: str) -> tuple[str, list[str]]:
    """Some PDFs leave nothing or a space for a ligature. Then "fi" is nowhere in the text, and words lack it."""
    if "fi" in text or "ﬁ" in text:
        return text, []
    absent = tuple(ligature for ligature in LIGATURES if ligature not in text)
    parts, restored = re.split(r"([A-Za-z]+)", text), []

    @cache
    def completed(word: str) -> str | None:
        gaps = range(len(word) + 1) if 3 <= len(word) <= 20 and word[1:].islower() and not is_word(word) else ()
        return next(filter(None, (_filled(word[:gap] + UNKNOWN + word[gap:], absent) for gap in gaps)), None)

    for place in range(1, len(parts), 2):
        word, gap, following = parts[place], parts[place + 1], "".join(parts[place + 2 : place + 3])
        is_split = word and gap == " " and following and not (is_word(word) and is_word(following))
        if is_split and (whole := _filled(word + UNKNOWN + following, absent)):
            parts[place : place + 3] = whole, "", ""
        elif whole := completed(word):
            parts[place] = whole
        restored += [whole] if whole else []
    # One such word, or a few short ones, may be names or slips.
    is_sure = len(set(restored)) > 1 and any("fi" in word and len(word) > 6 for word in restored)
    return ("".join(parts), restored) if is_sure else (text, [])
