"""A request as the model sees it, and the part of it that one forward pass reads."""

from collections.abc import Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from steerboard.lm.segments import OUTPUT

# A projection's name -> LoRA's two factors, as [inputs, rank] and [rank, outputs], with the scale folded in.
Factors = dict[str, tuple[torch.Tensor, torch.Tensor]]


@dataclass(eq=False)
class Adapter:
    factors: Factors
    segment_table: torch.Tensor | None = None


@dataclass(eq=False)
class TokenSequence:
    tokens: list[int]
    wanted_from: int  # The first position whose outputs are still to be handed over.
    predicts: bool = True  # Whether logits are among them.
    recorded_blocks: Sequence[int] = ()  # Their states are handed over side by side.
    last_block: int | None = None  # Later blocks need not run.
    vectors: dict[int, torch.Tensor] = field(default_factory=dict)
    shifted_from: int = 0
    adapter: Adapter | None = None
    segments: Sequence[int] = ()  # The prompt's, for an adapter with a segment table. Later tokens are output.

    read: int = 0
    cache: Any = None
    # What the latest pass found, a row for each wanted position.
    logits: torch.Tensor = field(default_factory=lambda: torch.empty(0))
    states: torch.Tensor = field(default_factory=lambda: torch.empty(0))

    @property
    def unread(self) -> int:
        return len(self.tokens) - self.read

    def segments_of(self, start: int, count: int) -> list[int]:
        given = self.segments[start : start + count]
        return [*given, *[OUTPUT] * (count - len(given))]

    def forget(self) -> None:
        """Free the cache. The tokens are read again when there is room."""
        self.read, self.cache = 0, None


@dataclass
class Span:
    """The next `count` tokens of a passage, which lie in a pass from `first_row` on."""

    passage: TokenSequence
    count: int
    first_row: int = 0

    @property
    def rows(self) -> slice:
        return self.rows_from(0)

    @property
    def tokens(self) -> Sequence[int]:
        return self.passage.tokens[self.passage.read : self.passage.read + self.count]

    def rows_from(self, position: int) -> slice:
        skipped = min(max(position - self.passage.read, 0), self.count)
        return slice(self.first_row + skipped, self.first_row + self.count)


# The pass under way, for the layers that treat each request's rows apart.
SPANS: ContextVar[Sequence[Span]] = ContextVar("spans", default=())

T = TypeVar("T")
# A request's work. It yields its results, and its passage whenever it needs more of that read.
Steps = Generator[T | TokenSequence, None, None]
