"""Offers to save one of the trained classifiers."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui import trained


def lead(result: MethodResult, position: int) -> None:
    trained.offer_classifier(result, position)
