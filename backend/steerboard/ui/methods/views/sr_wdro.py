"""Keeping a classifier."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui import saved


def lead(result: MethodResult, position: int) -> None:
    saved.offer_classifier(result, position)
