"""A request's tokens and cache, the part of them that one forward pass reads, and the reuse of cached prefixes."""

from collections import deque
from collections.abc import Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import torch

from steerboard.lm.segments import OUTPUT

MOST_KEPT = 32  # Requests in the prefix cache.
# A projection's name -> LoRA's two factors, as [inputs, rank] and [rank, outputs], with the scale folded in.
Factors = dict[str, tuple[torch.Tensor, torch.Tensor]]


@dataclass(eq=False)
class Adapter:
    factors: Factors
    segment_table: torch.Tensor | None = None


@dataclass(eq=False)
class TokenSequence:
    tokens: list[int]
    wanted_from: int  # The first position whose outputs the request has not yet received.
    predicts: bool = True  # Whether those outputs include logits.
    recorded_blocks: Sequence[int] = ()  # The blocks whose states are output, concatenated.
    last_block: int | None = None  # Later blocks need not run.
    vectors: dict[int, torch.Tensor] = field(default_factory=dict)
    shifted_from: int = 0
    adapter: Adapter | None = None
    segments: Sequence[int] = ()  # Each prompt token's role, for an adapter with a segment table.

    read: int = 0
    cache: Any = None
    # The outputs of the latest pass, with a row for each wanted position.
    logits: torch.Tensor = field(default_factory=lambda: torch.empty(0))
    states: torch.Tensor = field(default_factory=lambda: torch.empty(0))

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.read

    def segments_of(self, start: int, count: int) -> list[int]:
        given = self.segments[start : start + count]
        return [*given, *[OUTPUT] * (count - len(given))]

    def read_all(self) -> Generator["TokenSequence", None, torch.Tensor]:
        """Steps that read the whole sequence. They return its logits, or its states if it does not predict."""
        outputs = []
        while self.unread:
            yield self
            outputs.append(self.logits if self.predicts else self.states)
        return torch.cat(outputs)

    def forget(self) -> None:
        """Free the cache. The tokens are read again when there is room."""
        self.read, self.cache = 0, None


@dataclass
class Span:
    """The next `count` tokens of a sequence. In a pass, they take the rows from `first_row` on."""

    sequence: TokenSequence
    count: int
    first_row: int = 0

    @property
    def rows(self) -> slice:
        return self.rows_from(0)

    @property
    def tokens(self) -> Sequence[int]:
        return self.sequence.tokens[self.sequence.read : self.sequence.read + self.count]

    def rows_from(self, position: int) -> slice:
        skipped = min(max(position - self.sequence.read, 0), self.count)
        return slice(self.first_row + skipped, self.first_row + self.count)


# The spans of the current pass, for layers that treat each request's rows separately.
SPANS: ContextVar[Sequence[Span]] = ContextVar("spans", default=())

T = TypeVar("T")
# A request's work, as a generator. It yields its results, and its sequence whenever that needs another pass.
Steps = Generator[T | TokenSequence, None, None]


class PrefixCache:
    """The keys and values of recent requests, so that a shared beginning is not computed twice."""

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
            sequence.cache = {layer: cache[:, :, :length] for layer, cache in source.cache.items()}
            sequence.read = length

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
