"""Shows the ranking of the models."""

from steerboard.kinds.method.result import MethodResult, load_sheet
from steerboard.kinds.review.figures import peer_ranking
from steerboard.ui.figures import show_figure


def lead(result: MethodResult, position: int) -> None:
    if result.trials[position].metrics["ranked"]:
        show_figure(peer_ranking(load_sheet(result.run, position, "ranking").to_pylist()), f"{result.run}.{position}")
