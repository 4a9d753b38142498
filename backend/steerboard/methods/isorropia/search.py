"""Isorropia's search for the closed set with the lowest balance cost, and two baselines over the same sets."""

import heapq
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from steerboard.methods.isorropia.rotations import Costs, Lattice

MOST_ROTATIONS = 20_000  # The memory for their closures grows with the square of their number.

Progress = Callable[[int, int], None]  # The sets evaluated so far, and the best cost among them.


@dataclass
class Best:
    chosen: int
    costs: Costs
    improved: Progress
    evaluated: int = 1
    floor: int = 0  # No stable matching costs less.

    @property
    def proven(self) -> bool:
        return self.floor >= self.costs.balance

    def evaluate(self, chosen: int, costs: Costs) -> None:
        self.evaluated += 1
        if costs.balance < self.costs.balance:
            self.chosen, self.costs = chosen, costs
            self.improved(self.evaluated, costs.balance)


def b_worse(costs: Costs) -> bool:
    """Whether B is the worse-off side. If so, no subset of the rotations is fairer. If not, no superset is."""
    return costs.a < costs.b


def isorropia(lattice: Lattice, seconds: float = math.inf, improved: Progress = lambda *_: None) -> Best:
    deadline = time.monotonic() + seconds
    best = Best(0, lattice.start, improved)
    improved(1, best.costs.balance)
    everything = (1 << len(lattice.rotations)) - 1
    end = Costs(
        lattice.start.a + sum(each.rise for each in lattice.rotations),
        lattice.start.b - sum(each.fall for each in lattice.rotations),
    )
    # A lower bound on the sum of the two sides' costs. The balance cost is at least half that sum.
    least_sum = sum(lattice.start) + sum(min(0, each.rise - each.fall) for each in lattice.rotations)
    best.floor = max(lattice.start.a, end.b, -(-least_sum // 2))
    if not best.proven:
        best.evaluate(everything, end)
    if not best.proven and len(lattice.rotations) <= MOST_ROTATIONS:
        for _ in _search(lattice, best):
            if best.proven or time.monotonic() > deadline:
                break
        else:
            best.floor = best.costs.balance
    if not best.proven:
        best.evaluate(walked := greedy(lattice), lattice.costs(walked))
    return best


def _search(lattice: Lattice, best: Best) -> Iterator[None]:
    """Search the closed sets, and update `best`. It yields after each step, so that the caller can stop it."""
    # Q: the rotations whose closure is B-worse. The A-worse closures just above them settle everything outside Q.
    closures: dict[int, int] = {}
    for r, rotation in enumerate(lattice.rotations):
        if closures.keys() >= rotation.parents:
            closure = 1 << r
            for parent in rotation.parents:
                closure |= closures[parent]
            best.evaluate(closure, costs := lattice.costs(closure))
            if b_worse(costs):
                closures[r] = closure
            yield
    q = sum(1 << r for r in closures)
    p = _deepest_b_worse_layers(lattice)
    best.evaluate(p, lattice.costs(p))

    # Walk down from Q. Each branch holds the closed sets between `kept` and `chosen`; one inside P cannot beat P.
    best.evaluate(q, top := lattice.costs(q))
    branches = [(q, top, 0, lattice.start)]
    while branches:
        chosen, costs, kept, kept_costs = branches.pop()
        hopeless = max(kept_costs.a, costs.b) >= best.costs.balance
        if hopeless or b_worse(costs) or chosen == kept or not chosen & ~p:
            continue
        r = (chosen & ~kept).bit_length() - 1
        branches.append((chosen, costs, kept | closures[r], lattice.costs(closures[r] & ~kept, kept_costs)))
        without = Costs(costs.a - lattice.rotations[r].rise, costs.b + lattice.rotations[r].fall)
        best.evaluate(chosen ^ 1 << r, without)
        branches.append((chosen ^ 1 << r, without, kept, kept_costs))
        yield


def _deepest_b_worse_layers(lattice: Lattice) -> int:
    """P: the largest B-worse set of the form "all rotations up to some depth"."""
    depths: list[int] = []
    layers: dict[int, int] = defaultdict(int)
    for r, rotation in enumerate(lattice.rotations):
        depths.append(1 + max((depths[parent] for parent in rotation.parents), default=0))
        layers[depths[r]] |= 1 << r
    chosen, costs = 0, lattice.start
    for depth in sorted(layers):
        if not b_worse(costs := lattice.costs(layers[depth], costs)):
            break
        chosen |= layers[depth]
    return chosen


def greedy(lattice: Lattice) -> int:
    """From M_0, eliminate the exposed rotation that lowers B's cost most, for as long as one improves the balance."""
    children, lacking = defaultdict(list), [len(rotation.parents) for rotation in lattice.rotations]
    for r, rotation in enumerate(lattice.rotations):
        for parent in rotation.parents:
            children[parent].append(r)
    exposed = sorted((-rotation.fall, r) for r, rotation in enumerate(lattice.rotations) if not rotation.parents)
    chosen, costs = 0, lattice.start
    while exposed:
        _, r = heapq.heappop(exposed)
        if (after := lattice.costs(1 << r, costs)).balance < costs.balance:
            chosen, costs = chosen | 1 << r, after
            for child in children[r]:
                lacking[child] -= 1
                if not lacking[child]:
                    heapq.heappush(exposed, (-lattice.rotations[child].fall, child))
    return chosen


def closed_sets(lattice: Lattice) -> Iterator[tuple[int, Costs]]:
    """Yield every stable matching once. This is the paper's ENUM baseline."""
    parents = [sum(1 << parent for parent in rotation.parents) for rotation in lattice.rotations]
    open_sets = [(0, lattice.start)]
    while open_sets:
        chosen, costs = open_sets.pop()
        yield chosen, costs
        for r in range(chosen.bit_length(), len(parents)):
            if chosen & parents[r] == parents[r]:
                rotation = lattice.rotations[r]
                open_sets.append((chosen | 1 << r, Costs(costs.a + rotation.rise, costs.b - rotation.fall)))
