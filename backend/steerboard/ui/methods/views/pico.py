"""The ranking itself."""

from steerboard.methods.contract import Measure, Score
from steerboard.service import downloads, figures
from steerboard.service.results import MethodResult
from steerboard.ui.figures import show_figure

SCORE = Measure("Weighted share of reviews won", "Bars are 95% intervals. Numbers before the names are ranks.", ".0%")


def lead(result: MethodResult, position: int) -> None:
    if result.trials[position].metrics["ranked"]:
        scores = [
            Score(name=f"{row['Rank']}. {row['Model']}", value=row["Score"], interval=(row["95% from"], row["95% to"]))
            for row in downloads.sheet(result.run, position, "ranking").to_pylist()
        ]
        drawn = figures.score_figure(SCORE, {"": scores})
        figure = figures.Figure("ranking", "PiCO's ranking", SCORE.meaning, drawn.rows, drawn.spec)
        show_figure(figure, f"{result.run}.{position}")
