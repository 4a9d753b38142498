"""The caches of recent requests, so that a text which begins alike is not read twice."""

from collections import deque
from dataclasses import replace

from steerboard.serving.embedded.sequence import TokenSequence

MOST_KEPT = 32


class Prefixes:
    def __init__(self, most: int = MOST_KEPT) -> None:
        self._kept: deque[TokenSequence] = deque(maxlen=most)

    def keep(self, passage: TokenSequence) -> None:
        """Only what was read before any shift began, so that no steering can pass to another request."""
        clean = min(passage.read, passage.shifted_from) if passage.vectors else passage.read
        if clean:
            self._kept.append(replace(passage, tokens=passage.tokens[:clean], logits=passage.logits.new_empty(0)))

    def lend(self, passage: TokenSequence) -> None:
        """Start a new passage from the longest beginning that it shares, short of the outputs that it wants."""
        usable = [
            kept
            for kept in self._kept
            if kept.adapter is passage.adapter and kept.last_block in (None, passage.last_block)
        ]
        shared = [_shared_length(kept, passage) for kept in usable]
        if length := max(shared, default=0):
            lender = usable[shared.index(length)]
            # Views with no room to spare: the first write copies them, and leaves the lender's as they are.
            passage.read, passage.cache = length, {layer: cache[:, :, :length] for layer, cache in lender.cache.items()}

    def shrink(self, tokens: int) -> None:
        while self._kept and sum(map(_capacity, self._kept)) > tokens:
            self._kept.popleft()


def _capacity(kept: TokenSequence) -> int:
    """In tokens. A cache has room to grow, which for a short request is most of it."""
    return max((int(cache.shape[2]) for cache in kept.cache.values()), default=0)


def _shared_length(kept: TokenSequence, new: TokenSequence) -> int:
    """The same token in another role is another input."""
    most = min(len(kept.tokens), new.wanted_from)
    first, second = (zip(each.tokens, each.segments_of(0, most), strict=False) for each in (kept, new))
    return next((place for place, (a, b) in enumerate(zip(first, second, strict=True)) if a != b), most)
