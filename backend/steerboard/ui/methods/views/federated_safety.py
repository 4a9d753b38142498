"""Keeping an adapter: the analyst's own after its repair, or the one that met no poison."""

from steerboard.kinds.method.result import MethodResult
from steerboard.ui import saved


def lead(result: MethodResult, position: int) -> None:
    saved.offer_adapter(result, position)
