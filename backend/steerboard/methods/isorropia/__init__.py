"""Isorropia: the stable matching whose worse-off side is best off.

Wu, U and Karras, "Balancing Bias in Two-sided Markets for Fair Stable Matchings", ICLR 2025. The balance cost of a
matching is max(c_A, c_B), where c is a side's sum of partner ranks. `rotations` lays out the stable matchings, and
`search` finds the one that costs least.
"""

import time
from functools import cached_property, partial
from itertools import islice
from typing import Any, Self

from pydantic import Field, model_validator

from steerboard.methods import contract
from steerboard.methods.contract import (
    EXAMPLE,
    RARE,
    Chart,
    Input,
    Inputs,
    Measure,
    Method,
    Outcome,
    Paper,
    Preset,
    Run,
)
from steerboard.methods.isorropia import search
from steerboard.methods.isorropia.example import Tastes, example_tables
from steerboard.methods.isorropia.layouts import Layout
from steerboard.methods.isorropia.outcome import Solution, outcome_of
from steerboard.methods.isorropia.preferences import ROLES, Market, Markets, Unranked, read_markets
from steerboard.methods.isorropia.rotations import Costs, Lattice, lattice_of

MOST_ENUMERATED = 250_000
ENUMERATION_EFFORT = 50_000_000  # Sets times rotations. It limits work and not time, so that results repeat.
MOST_DRAWN = 1_000


class Settings(contract.Settings):
    unranked: Unranked = Field(
        "come last", title="People left off a list", description="Whether someone can be paired with one they left out."
    )
    time_limit: float = Field(
        30,
        gt=0,
        le=86_400,
        title="Time limit (seconds)",
        description="For each market's search. A search that reaches it is marked unproven.",
        **RARE,
    )
    layout: Layout = Field(
        "automatic", description="Needed only where a grid's numbers could be read two ways.", **RARE
    )
    people: int = Field(100, ge=2, le=2_000, title="People on each side", description="In the example.", **EXAMPLE)
    tastes: Tastes = Field(
        "random", description="In the example. Opposed ones give the most stable pairings to search.", **EXAMPLE
    )

    @model_validator(mode="after")
    def check(self) -> Self:
        if self.tastes == "opposed" and (self.people & (self.people - 1) or self.people > 128):
            raise ValueError("Opposed tastes need 2, 4, 8, 16, 32, 64 or 128 people on each side.")
        return self


TRADE_OFF = Chart(
    "trade_off",
    "What one side gains, the other loses",
    "First side's sum of ranks",
    "Second side's sum of ranks",
    "Each point is a stable pairing, and lower is better on both axes. The fairest has the smallest larger "
    f"coordinate. Only the first {MOST_DRAWN:,} others are drawn, and of several markets, only the largest.",
    mark="point",
    y_format=",d",
)
SEARCH = Chart(
    "search",
    "How quickly the best pairing is found",
    "Pairings examined",
    "Lowest balance cost so far",
    "Each line ends where its search ended. Isorropia skips pairings that cannot win; enumeration examines them all.",
    y_format=",d",
    log_x=True,
)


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


def pair_up(data: Markets, settings: Settings, run: Run) -> Outcome:
    run.plan(2 * len(data.markets))
    largest = max(data.markets, key=lambda market: market.ranks[0].size)
    solutions = []
    for market in data.markets:
        solver = Solver(market, data.sides, run, charted=market is largest)
        found = run.step(f"Search {market.name}".strip(), partial(solver.fairest, settings.time_limit))
        others = run.step(f"Baselines {market.name}".strip(), solver.baselines)
        solutions.append(Solution(market, **found | others | {"matchings": found["matchings"] | others["matchings"]}))
    return outcome_of(data, solutions, settings.unranked)


METHOD = Method(
    name="isorropia",
    title="Fair stable pairing",
    question="How should two groups who rank each other be paired, so that no two would rather leave together and "
    "neither side carries most of the disappointment?",
    group="Other data",
    paper=Paper(
        "Balancing Bias in Two-sided Markets for Fair Stable Matchings",
        "Wu, U and Karras",
        "https://openreview.net/forum?id=qykpnEWf2J",
        "ICLR 2025",
    ),
    departures="The search follows a 2023 draft of the authors' algorithm, with two repairs and two added bounds. The "
    "paper's own text and code were not available. Ties, gaps and unequal sides are outside it, and follow our rules.",
    reconstruction=True,
    settings=Settings,
    presets={
        "quick": Preset({"people": 100, "time_limit": 30}, "100 people a side in the example. A few seconds."),
        "standard": Preset({"people": 1_000, "time_limit": 120}, "1,000 people a side in the example. A few seconds."),
        "paper": Preset(
            {"people": 2_000, "time_limit": 3_600},
            "2,000 people a side in the example, and up to an hour for a hard search. The paper's sizes are not known.",
        ),
    },
    inputs=(
        Input(
            "preferences",
            "Preferences",
            "A file for each side, or one with a side column. A row holds a name and then that person's choices, best "
            "first. A grid of ranks or scores works too, and so does a row for each rating.",
            ROLES,
            most=2,
        ),
    ),
    example_note="Made-up mentors and mentees, whose lists are drawn from the seed.",
    example=lambda settings, seed: Inputs({"preferences": example_tables(settings.people, settings.tastes, seed)}),
    read=lambda inputs, settings: read_markets(inputs.tables["preferences"], settings.layout, settings.unranked),
    run=pair_up,
    measure=Measure(
        "Balance cost",
        "The worse-off side's sum of partner ranks, where a first choice counts 1. Lower is fairer. For given lists "
        "these figures are exact. The side that proposes is the one that deferred acceptance favours.",
        ",.0f",
    ),
    own_series="Isorropia",
    charts=(TRADE_OFF, SEARCH),
)
