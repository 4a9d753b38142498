"""PaLD-TI: the LLM's sentences are the subset S that maximises f(S) = T(x[S]) − T(x[not S])."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

Scorer = Callable[[Sequence[str]], list[float]]  # T of each text. Higher is more LLM-like.
Subset = frozenset[int]


def contrasts(sentences: Sequence[str], subsets: Sequence[Subset], scorer: Scorer) -> list[float]:
    """The contrast f(S) of each subset of the sentences."""

    def joined(subset: Subset, inside: bool) -> str:
        return " ".join(sentence for index, sentence in enumerate(sentences) if (index in subset) == inside)

    texts = list(dict.fromkeys(joined(subset, inside) for subset in subsets for inside in (True, False)))
    scores = dict(zip(texts, scorer(texts), strict=True))
    return [scores[joined(subset, True)] - scores[joined(subset, False)] for subset in subsets]


def exact(sentences: Sequence[str], scorer: Scorer) -> Subset:
    """The best of the 2ⁿ − 2 subsets that are neither empty nor everything."""
    indices = range(len(sentences))
    subsets = [frozenset(chosen) for size in indices[1:] for chosen in combinations(indices, size)]
    return subsets[int(np.argmax(contrasts(sentences, subsets, scorer)))] if subsets else frozenset()


def greedy(sentences: Sequence[str], scorer: Scorer) -> Subset:
    """Begin with the best single sentence, and add the one that raises f most until none does."""
    chosen, best = frozenset[int](), -np.inf
    while len(chosen) < len(sentences) - 1:
        grown = [chosen | {index} for index in range(len(sentences)) if index not in chosen]
        if max(values := contrasts(sentences, grown, scorer)) <= best:
            break
        chosen, best = grown[int(np.argmax(values))], max(values)
    return chosen


def in_windows(sentences: Sequence[str], scorer: Scorer, exact_up_to: int, window: int) -> list[bool]:
    """Whether each sentence is LLM-written. The text is searched in even windows, and a short window exactly."""
    labels = []
    for indices in np.array_split(np.arange(len(sentences)), -(-len(sentences) // window)):
        part = [sentences[index] for index in indices]
        found = (exact if len(part) <= exact_up_to else greedy)(part, scorer)
        labels += [index in found for index in range(len(part))]
    return labels
