"""Keeping the scorer."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui import trained


def lead(result: MethodResult, position: int) -> None:
    trained.offer_scorer(result, position)
