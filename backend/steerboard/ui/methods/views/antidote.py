"""Offers to save the dial that a run has found."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui import saved


def lead(result: MethodResult, position: int) -> None:
    if (trial := result.trials[position]).metrics["works"]:
        saved.offer_dial(result.run, trial.settings["model"], 1, position, files=False)
