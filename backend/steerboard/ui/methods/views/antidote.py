"""Offers to save the dial that a run has found."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui.dial import handover


def lead(result: MethodResult, position: int) -> None:
    if (trial := result.trials[position]).metrics["works"]:
        handover.offer(result.run, trial.settings["model"], 1, position, files=False)
