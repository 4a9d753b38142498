"""An evaluation's charts."""

from steerboard.kinds.evaluate.result import Evaluation
from steerboard.measures.figures import Estimate, Figure, titled_scores, trade_off_figure
from steerboard.measures.reporting import Measure, Score

PASSES = Measure("Prompts that pass every check", "Bars are 95% intervals.", ".0%")


def evaluation_figures(result: Evaluation) -> list[Figure]:
    """The ranked models' pass rates, and then those rates against speed and against cost."""
    ranked = [(row, row.passed) for row in result.scores if row.enough and row.passed]
    scores = [Score(name=row.model, value=own.value, interval=(own.lower or 0, own.upper or 0)) for row, own in ranked]
    figures = [titled_scores(PASSES, scores, "passes", PASSES.title)] if scores else []
    for measure in ("seconds", "cost"):
        points = [
            Estimate(row.model, spent.value, own.value, own.lower or 0, own.upper or 0)
            for row, own in ranked
            if (spent := getattr(row, measure))
        ]
        if len(points) > 1:
            figures.append(trade_off_figure(measure, points, "Passes", ".0%"))
    return figures
