"""The ranking itself."""

from steerboard.service import downloads
from steerboard.service.compare.figures import peer_ranking
from steerboard.service.results import MethodResult
from steerboard.ui.figures import show_figure


def lead(result: MethodResult, position: int) -> None:
    if result.trials[position].metrics["ranked"]:
        show_figure(
            peer_ranking(downloads.sheet(result.run, position, "ranking").to_pylist()), f"{result.run}.{position}"
        )
