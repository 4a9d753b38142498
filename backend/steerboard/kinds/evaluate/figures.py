"""An evaluation's charts."""

from steerboard.kinds.evaluate.result import Evaluation
from steerboard.measures.figures import Estimate, Figure, titled_scores, trade_off_figure
from steerboard.measures.reporting import Measure, Score

PASSES = Measure("Prompts that pass every check", "Bars are 95% intervals.", ".0%")


def passes(result: Evaluation) -> Figure | None:
    scores = [
        Score(name=each.model, value=own.value, interval=(own.lower or 0, own.upper or 0))
        for each in result.scores
        if each.enough and (own := each.passed)
    ]
    return titled_scores(PASSES, scores, "passes", PASSES.title) if scores else None


def passes_against_costs(result: Evaluation) -> list[Figure]:
    points = {
        measure: [
            Estimate(each.model, spent.value, own.value, own.lower or 0, own.upper or 0)
            for each in result.scores
            if each.enough and (own := each.passed) and (spent := getattr(each, measure))
        ]
        for measure in ("seconds", "cost")
    }
    return [trade_off_figure(measure, own, "Passes", ".0%") for measure, own in points.items() if len(own) > 1]


def evaluation_figures(result: Evaluation) -> list[Figure]:
    return [*filter(None, [passes(result)]), *passes_against_costs(result)]
