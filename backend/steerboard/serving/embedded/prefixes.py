"""The prefix cache: keys and values of recent requests, so that a shared beginning is not computed twice."""

from collections import deque
from dataclasses import replace

from steerboard.serving.embedded.sequence import TokenSequence

MOST_KEPT = 32


class PrefixCache:
    def __init__(self, most: int = MOST_KEPT) -> None:
        self._kept: deque[TokenSequence] = deque(maxlen=most)

    def keep(self, sequence: TokenSequence) -> None:
        """Cache the part that was read before any shift began, so that steering never leaks into another request."""
        clean = min(sequence.read, sequence.shifted_from) if sequence.vectors else sequence.read
        if clean:
            self._kept.append(replace(sequence, tokens=sequence.tokens[:clean], logits=sequence.logits.new_empty(0)))

    def lend(self, sequence: TokenSequence) -> None:
        """Start a new sequence from the longest cached prefix that ends before the first output it needs."""
        usable = [
            kept
            for kept in self._kept
            if kept.adapter is sequence.adapter and kept.last_block in (None, sequence.last_block)
        ]
        shared = [_shared_length(kept, sequence) for kept in usable]
        if length := max(shared, default=0):
            source = usable[shared.index(length)]
            # These views have no spare room, so the first write copies them and leaves the source unchanged.
            sequence.read, sequence.cache = (
                length,
                {layer: cache[:, :, :length] for layer, cache in source.cache.items()},
            )

    def shrink(self, tokens: int) -> None:
        while self._kept and sum(map(_capacity, self._kept)) > tokens:
            self._kept.popleft()


def _capacity(kept: TokenSequence) -> int:
    """The tokens that a cache has room for. For a short request, most of that room is unused."""
    return max((int(cache.shape[2]) for cache in kept.cache.values()), default=0)


def _shared_length(kept: TokenSequence, new: TokenSequence) -> int:
    """The length of the common prefix. Tokens match only if their segments match too."""
    most = min(len(kept.tokens), new.wanted_from)
    first, second = (zip(each.tokens, each.segments_of(0, most), strict=False) for each in (kept, new))
    return next((place for place, (a, b) in enumerate(zip(first, second, strict=True)) if a != b), most)
