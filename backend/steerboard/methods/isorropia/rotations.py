"""The stable matchings of a market, as closed sets of rotations (Gusfield and Irving, 1989).

A set of rotations is an integer: bit r says whether rotation r is in it.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

NEVER = 2**30  # The rank of an unacceptable partner.
NOBODY = -1

Ranks = NDArray[np.int32]  # A row for each member of a side: the ranks, from 1, that they give to the other side.
Matching = list[int]  # The partner of each member of side A.


class Costs(NamedTuple):
    """Each side's sum of partner ranks."""

    a: int
    b: int

    @property
    def balance(self) -> int:
        return max(self)


class Rotation(NamedTuple):
    moves: list[tuple[int, int]]  # Members of A, and their new partners.
    rise: int  # The rise in A's cost.
    fall: int  # The fall in B's cost.
    parents: set[int]


@dataclass(frozen=True)
class Lattice:
    first: Matching  # M_0, the best for A.
    last: Matching  # M_z, the best for B.
    start: Costs
    rotations: list[Rotation]  # Each comes after its parents.

    def costs(self, chosen: int, base: Costs | None = None) -> Costs:
        a, b = base or self.start
        for r in members(chosen):
            a, b = a + self.rotations[r].rise, b - self.rotations[r].fall
        return Costs(a, b)

    def matching(self, chosen: int) -> Matching:
        partners = dict(enumerate(self.first))
        for r in members(chosen):
            partners.update(self.rotations[r].moves)
        return list(partners.values())


def members(chosen: int) -> Iterator[int]:
    while chosen:
        yield (lowest := chosen & -chosen).bit_length() - 1
        chosen ^= lowest


def partner_ranks(ranks_a: Ranks, ranks_b: Ranks, matching: Matching) -> tuple[Ranks, Ranks]:
    """Each side's ranks of its partners. Every stable matching pairs the same people, so their costs compare."""
    partners = np.array(matching)
    paired = np.flatnonzero(partners != NOBODY)
    return ranks_a[paired, partners[paired]], ranks_b[partners[paired], paired]


def lattice_of(ranks_a: Ranks, ranks_b: Ranks) -> Lattice:
    choices, of_a, of_b = _choices(ranks_a), _rows(ranks_a), _rows(ranks_b)
    first = _inverse(_deferred_acceptance(choices, of_b), len(of_a))
    last = _deferred_acceptance(_choices(ranks_b), of_a)
    start = Costs(*(int(ranks.sum()) for ranks in partner_ranks(ranks_a, ranks_b, first)))

    partner_of_a, partner_of_b = list(first), _inverse(first, len(of_b))
    held = [NEVER if a == NOBODY else of_b[b][a] for b, a in enumerate(partner_of_b)]
    tried = [0 if b == NOBODY else of_a[a][b] for a, b in enumerate(first)]  # How far down their lists A's members are.
    last_moved: dict[int, int] = {}
    # Each b's partners so far, as negated ranks so that they ascend, and the rotations that brought them.
    history, causes = [[-rank] for rank in held], [[NOBODY] for _ in held]
    rotations: list[Rotation] = []

    def successor(a: int) -> int:
        """s(a): the first b after a's partner who prefers a to her own."""
        while of_b[b := choices[a][tried[a]]][a] >= held[b]:
            tried[a] += 1
        return b

    def eliminate(cycle: Sequence[int]) -> None:
        moves = [(a, choices[a][tried[a]]) for a in cycle]
        parents = {last_moved[a] for a in cycle if a in last_moved}
        for a in cycle:
            for passed in choices[a][of_a[a][partner_of_a[a]] : tried[a]]:
                if (rank := of_b[passed][a]) < -history[passed][0]:
                    parents.add(causes[passed][bisect_right(history[passed], -rank)])
        rise = sum(of_a[a][b] - of_a[a][partner_of_a[a]] for a, b in moves)
        fall = sum(held[b] - of_b[b][a] for a, b in moves)
        for a, b in moves:
            partner_of_a[a], partner_of_b[b], held[b], last_moved[a] = b, a, of_b[b][a], len(rotations)
            history[b].append(-held[b])
            causes[b].append(len(rotations))
        rotations.append(Rotation(moves, rise, fall, parents))

    for origin in range(len(first)):
        path: dict[int, None] = {}  # A dict serves as an ordered set.
        while path or partner_of_a[origin] != last[origin]:
            following = partner_of_b[successor(next(reversed(path)))] if path else origin
            if following in path:
                cycle = [path.popitem()[0]]
                while cycle[-1] != following:
                    cycle.append(path.popitem()[0])
                eliminate(cycle)
            else:
                path[following] = None
    return Lattice(first, last, start, rotations)


def _deferred_acceptance(choices: Sequence[Sequence[int]], ranks: Sequence[Sequence[int]]) -> list[int]:
    """Gale and Shapley's algorithm. Returns the proposer whom each receiver holds at the end."""
    holder, held, tried = [NOBODY] * len(ranks), [NEVER] * len(ranks), [0] * len(choices)
    for proposer in range(len(choices)):
        while proposer != NOBODY and tried[proposer] < len(choices[proposer]):
            receiver = choices[proposer][tried[proposer]]
            tried[proposer] += 1
            if (rank := ranks[receiver][proposer]) < held[receiver]:
                held[receiver], holder[receiver], proposer = rank, proposer, holder[receiver]
    return holder


def _inverse(partners: Sequence[int], size: int) -> list[int]:
    inverse = [NOBODY] * size
    for member, partner in enumerate(partners):
        if partner != NOBODY:
            inverse[partner] = member
    return inverse


def _rows(table: Ranks) -> list[Sequence[int]]:
    """The rows as memory views, which index nearly as fast as lists and copy nothing."""
    return [row.data for row in np.ascontiguousarray(table)]


def _choices(ranks: Ranks) -> list[Sequence[int]]:
    order = _rows(ranks.argsort(axis=1).astype(np.int32))
    return [row[:length] for row, length in zip(order, (ranks < NEVER).sum(axis=1).tolist(), strict=True)]
