"""Searches each market for its fairest stable pairing, and runs the baselines beside it."""

import time
from functools import cached_property, partial
from itertools import islice
from typing import Any

from steerboard.methods.contract import Outcome, Run
from steerboard.methods.isorropia import search
from steerboard.methods.isorropia.data import Settings
from steerboard.methods.isorropia.outcome import MOST_DRAWN, SEARCH, TRADE_OFF, Solution, summarise
from steerboard.methods.isorropia.preferences import Market, Markets
from steerboard.methods.isorropia.rotations import Costs, Lattice, lattice_of

MOST_ENUMERATED = 250_000
ENUMERATION_EFFORT = 50_000_000  # Sets times rotations. It limits work and not time, so that results repeat.


def experiment(data: Markets, settings: Settings, run: Run) -> Outcome:
    run.plan(2 * len(data.markets))
    largest = max(data.markets, key=lambda market: market.ranks[0].size)
    solutions = []
    for market in data.markets:
        solver = Solver(market, data.sides, run, charted=market is largest)
        found = run.step(f"Search {market.name}".strip(), partial(solver.fairest, settings.time_limit))
        others = run.step(f"Baselines {market.name}".strip(), solver.baselines)
        solutions.append(Solution(market, **found | others | {"matchings": found["matchings"] | others["matchings"]}))
    return summarise(data, solutions, settings.unranked)


class Solver:
    """Runs the two steps for one market: the search, and its baselines."""

    def __init__(self, market: Market, sides: tuple[str, str], run: Run, charted: bool) -> None:
        self._market, self._sides = market, sides
        self._report = run.report if charted else lambda *_: None

    @cached_property
    def lattice(self) -> Lattice:
        return lattice_of(*self._market.ranks)

    def fairest(self, seconds: float) -> dict[str, Any]:
        began, improved = time.perf_counter(), partial(self._report, SEARCH, "Isorropia")
        best = search.isorropia(self.lattice, seconds, improved)
        spent = time.perf_counter() - began
        improved(best.evaluated, best.costs.balance)
        self._report(TRADE_OFF, "Isorropia", *best.costs)
        return {
            "matchings": {"isorropia": self.lattice.matching(best.chosen)},
            "rotations": len(self.lattice.rotations),
            "evaluated": best.evaluated,
            "floor": best.floor,
            "seconds": spent,
        }

    def baselines(self) -> dict[str, Any]:
        lattice, walked = self.lattice, search.greedy(self.lattice)
        everything = (1 << len(lattice.rotations)) - 1
        for name, chosen in ((f"{self._sides[0]} propose", 0), (f"{self._sides[1]} propose", everything)):
            self._report(TRADE_OFF, name, *lattice.costs(chosen))
        self._report(TRADE_OFF, "Greedy walk", *lattice.costs(walked))

        began, improved = time.perf_counter(), partial(self._report, SEARCH, "Enumeration")
        best, drawn = search.Best(0, lattice.start, improved), set[Costs]()
        improved(1, best.costs.balance)
        searchable = len(lattice.rotations) <= search.MOST_ROTATIONS
        sets = islice(search.closed_sets(lattice), 1, None) if searchable else iter([])
        for chosen, costs in islice(sets, min(MOST_ENUMERATED, ENUMERATION_EFFORT // (len(lattice.rotations) + 1))):
            best.evaluate(chosen, costs)
            if len(drawn) < MOST_DRAWN and costs not in drawn:
                drawn.add(costs)
                self._report(TRADE_OFF, "Other stable pairings", *costs)
        improved(best.evaluated, best.costs.balance)
        matchings = {"a_proposes": lattice.first, "b_proposes": lattice.last, "greedy": lattice.matching(walked)}
        return {
            "matchings": matchings | {"enumeration": lattice.matching(best.chosen)},
            "enumerated": best.evaluated,
            "all_enumerated": searchable and next(sets, None) is None,
            "enumeration_seconds": time.perf_counter() - began,
        }
