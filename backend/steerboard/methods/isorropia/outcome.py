"""The method's charts and outcome: the pairings' costs, the table of pairs, and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from steerboard.methods.contract import Chart, Outcome, Score, Sheet
from steerboard.methods.isorropia.preferences import Market, Markets, Unranked
from steerboard.methods.isorropia.rotations import NOBODY, Matching, partner_ranks

MOST_DRAWN = 1_000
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


@dataclass(frozen=True)
class Solution:
    market: Market
    matchings: dict[str, Matching]  # The matching that each approach found.
    rotations: int
    evaluated: int
    floor: int
    seconds: float
    enumerated: int
    all_enumerated: bool
    enumeration_seconds: float

    def costs(self, approach: str) -> dict[str, int]:
        a, b = (ranks.tolist() for ranks in partner_ranks(*self.market.ranks, self.matchings[approach]))
        return {
            "balance_cost": max(sum(a), sum(b)),
            "side_a_cost": sum(a),
            "side_b_cost": sum(b),
            "total_cost": sum(a) + sum(b),
            "cost_gap": abs(sum(a) - sum(b)),
            "worst_rank": max(a + b, default=0),
        }

    @property
    def proven(self) -> bool:
        return self.floor >= self.costs("isorropia")["balance_cost"]


def summarise(data: Markets, solutions: Sequence[Solution], unranked: Unranked) -> Outcome:
    names = {
        "isorropia": "Isorropia",
        "a_proposes": f"{data.sides[0]} propose",
        "b_proposes": f"{data.sides[1]} propose",
        "greedy": "Greedy walk",
        "enumeration": "Enumeration",
    }
    metrics = _metrics(solutions)
    balances = {key: metrics["balance_cost" if key == "isorropia" else f"{key}_balance_cost"] for key in names}
    comparison = [
        {"market": each.market.name, "approach": name, **each.costs(key)}
        for each in solutions
        for key, name in names.items()
    ]
    warnings = []
    if not metrics["proven_optimal"]:
        warnings.append(
            "Unproven: the search ended at its limit. The pairing is stable, but a fairer one may exist, with a cost "
            f"no lower than {metrics['lower_bound']:,}. A longer time limit may settle it."
        )
    return Outcome(
        _verdict(solutions, metrics),
        [Score(name=name, value=balances[key]) for key, name in names.items()],
        metrics,
        [*_notes(data, solutions, metrics, unranked), *data.notes],
        warnings,
        sheets={
            "pairs": _sheet("Pairs", [row for each in solutions for row in _pairs(each, data.sides)]),
            "comparison": _sheet("Costs of each approach", comparison),
        },
    )


def _metrics(solutions: Sequence[Solution]) -> dict[str, float]:
    """Combine the markets' metrics. The worst rank is their maximum, and everything else is summed."""
    metrics: dict[str, float] = {}
    for approach in solutions[0].matchings:
        costs = [each.costs(approach) for each in solutions]
        for name in costs[0]:
            values = [each[name] for each in costs]
            key = name if approach == "isorropia" else f"{approach}_{name}"
            metrics[key] = max(values) if name == "worst_rank" else sum(values)
    pairs = sum(partner != NOBODY for each in solutions for partner in each.matchings["isorropia"])
    return metrics | {
        "proven_optimal": int(all(each.proven for each in solutions)),
        "lower_bound": sum(each.floor for each in solutions),
        "pairs": pairs,
        "unpaired": sum(len(side) for each in solutions for side in each.market.members) - 2 * pairs,
        "rotations": sum(each.rotations for each in solutions),
        "sets_evaluated": sum(each.evaluated for each in solutions),
        "enumeration_sets_evaluated": sum(each.enumerated for each in solutions),
        "enumeration_complete": int(all(each.all_enumerated for each in solutions)),
        "search_seconds": sum(each.seconds for each in solutions),
        "enumeration_seconds": sum(each.enumeration_seconds for each in solutions),
    }


def _verdict(solutions: Sequence[Solution], metrics: dict[str, float]) -> str:
    if not metrics["pairs"]:
        return "Nobody can be paired: no two people rank each other."
    if not metrics["rotations"]:
        where = "There is" if len(solutions) == 1 else "Each market has"
        return f"{where} only one stable pairing, so there is no fairer one to choose."
    cost = metrics["balance_cost"]
    usual = min(metrics["a_proposes_balance_cost"], metrics["b_proposes_balance_cost"])
    found = "The fairest stable pairing" if metrics["proven_optimal"] else "The fairest stable pairing found (unproven)"
    if cost == usual:
        return f"{found} is no fairer than letting the right side propose: the worse-off side's ranks sum to {cost:,}."
    return (
        f"{found} gives the worse-off side its choice number {cost / metrics['pairs']:.1f} on average, against "
        f"{usual / metrics['pairs']:.1f} at best if one side proposes."
    )


def _notes(
    data: Markets, solutions: Sequence[Solution], metrics: dict[str, float], unranked: Unranked
) -> Iterator[str]:
    if metrics["proven_optimal"] and metrics["rotations"]:
        yield f"It is proven that no stable pairing is fairer. That took {metrics['sets_evaluated']:,} evaluations."
    if len(solutions) > 1:
        several = sum(each.rotations > 0 for each in solutions)
        yield f"{len(solutions):,} markets were paired apart, and {several:,} had a choice. Their costs are added up."
    elif metrics["enumeration_complete"] and metrics["rotations"]:
        yield f"There are {metrics['enumeration_sets_evaluated']:,} stable pairings."
    if not metrics["enumeration_complete"]:
        yield f"Enumeration gave up after {metrics['enumeration_sets_evaluated']:,} pairings, with its best so far."
    if data.ties:
        yield f"Lists with ties: {data.ties:,}. The name that sorts first wins; another rule could pair differently."
    if data.gaps:
        rule = (
            "come last, in the order of their names" if unranked == "come last" else "are never paired with its owner"
        )
        yield f"Lists with gaps: {data.gaps:,}. People left off a list {rule}."
    if metrics["unpaired"]:
        yield f"Unpaired people: {metrics['unpaired']:,}. Every stable pairing leaves them out; they add no cost."


def _pairs(solution: Solution, sides: tuple[str, str]) -> Iterator[dict[str, Any]]:
    (names_a, names_b), (ranks_a, ranks_b) = solution.market.members, solution.market.ranks
    matching = solution.matchings["isorropia"]
    left_over = [(NOBODY, b) for b in sorted({*range(len(names_b))} - {*matching})]
    first, second = (f"Side {side}" if side.casefold() in ("a", "b", "market") else side for side in sides)
    for a, b in [*enumerate(matching), *left_over]:
        paired = NOBODY not in (a, b)
        yield {
            "market": solution.market.name,
            first: None if a == NOBODY else names_a[a],
            second: None if b == NOBODY else names_b[b],
            f"{first}: rank of partner": int(ranks_a[a, b]) if paired else None,
            f"{second}: rank of partner": int(ranks_b[b, a]) if paired else None,
        }


def _sheet(title: str, rows: Sequence[dict[str, Any]]) -> Sheet:
    return Sheet(title, {name: [row[name] for row in rows] for name in rows[0] if name != "market" or rows[0][name]})
