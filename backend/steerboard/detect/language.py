"""Whether a text is English prose, the only kind that the detector knows. Short, common words show the language."""

import re
from collections.abc import Sequence

from steerboard.files.documents.spelling import is_word

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*|\d+")
# Neither list holds a word that is common in the other's languages. Accents have been stripped by now.
ENGLISH = frozenset(
    WORD.findall(
        "the of and to that is it for with are this be have you not they we my on by from he she at can were had has "
        "or but which their his her its been would there what when who our your these than then into about more also"
    )
)
OTHER = frozenset(
    WORD.findall(
        "de la el los las que y en un una por con para del se es le les des du et est une pour dans qui pas sur au "
        "der das und ist nicht ein eine zu mit den von ich sie auf il di che non della e da em um uma nao os het een "
        "van niet dat op zijn och att det som ar pa jag og ikke w z na sie nie jest je ze bir ve bu icin yang dan ini "
        "untuk dengan ja ei oli az egy hogy si cu care va cua khong ang ng mga kwa ya wa"
    )
)
FEWEST_ENGLISH = 0.08  # The share of words that are in ENGLISH. English prose has three or four times as many.
FEWEST_KNOWN = 0.7


def is_foreign(plain: str) -> bool:
    """Whether a text is surely not English: it has another script, or far more foreign than English common words."""
    if not (words := _words(plain)):
        return True
    english, other = (sum(word in common for word in words) for common in (ENGLISH, OTHER))
    unspaced = sum(letter.isalpha() and letter > "\u0e00" for letter in plain) > len(plain) / 2
    if unspaced or sum(map(str.isascii, words)) < len(words) / 2:
        return True
    # English borrows some of those, as in "non-fiction" and "Los Angeles", but the words around them are English.
    known = (is_word(word) and word not in OTHER for word in words)
    return other > max(0.1 * len(words), 3 * english) and sum(known) < FEWEST_KNOWN * len(words)


def doubtful(sentences: Sequence[str]) -> list[bool]:
    """For each sentence, whether it may not be English prose. A short one is judged with its neighbours."""
    words = [_words(sentence) for sentence in sentences]
    marks = []
    for place, own in enumerate(words):
        around = [word for each in words[max(0, place - 3) : place + 4] for word in each]
        few_english = sum(word in ENGLISH for word in around) < FEWEST_ENGLISH * len(around)
        # Lists and headings lack the common words too, but their other words are in the dictionary.
        unknown = few_english and sum(map(is_word, around)) < FEWEST_KNOWN * len(around)
        tells = len(own) >= 8 or not all(map(str.isascii, own))  # Some scripts have no spaces.
        marks.append(unknown or not around or (tells and is_foreign(sentences[place])))
    return marks


def _words(plain: str) -> list[str]:
    return [word.partition("'")[0] for word in WORD.findall(plain.lower()) if not word.isdigit()]
