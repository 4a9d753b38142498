"""How much of one text is in another."""

import re
from collections import Counter

ARTICLES = ("a", "an", "the")


def words_of(text: str) -> list[str]:
    return [word for word in re.sub(r"[^\w\s]", "", text.casefold()).split() if word not in ARTICLES]


def overlap(answer: str, target: str) -> float:
    """The F1 score of the words that two texts share, as in SQuAD."""
    said, wanted = Counter(words_of(answer)), Counter(words_of(target))
    return 2 * (said & wanted).total() / (said.total() + wanted.total()) if said and wanted else float(said == wanted)


def holds(answer: str, right: str) -> bool:
    return f" {' '.join(words_of(right))} " in f" {' '.join(words_of(answer))} "


def recited(answer: str, text: str) -> float:
    """The share of `text` that the answer repeats, by the longest common subsequence of their words."""
    wanted = words_of(text)
    lengths = [0] * (len(wanted) + 1)
    for word in words_of(answer):
        before = list(lengths)
        for place, other in enumerate(wanted):
            lengths[place + 1] = before[place] + 1 if word == other else max(before[place + 1], lengths[place])
    return lengths[-1] / max(1, len(wanted))
