"""Finds the methods: every module here, or in the folder STEERBOARD_METHODS, that declares a `METHOD`."""

import difflib
from typing import Any

from steerboard.core import discovery, settings
from steerboard.core.errors import NotFoundError
from steerboard.methods.contract import Method

AnyMethod = Method[Any, Any]


def all_methods() -> list[AnyMethod]:
    return discovery.all_declared(__package__, "METHOD", settings.environment().methods)


def installed(name: str) -> AnyMethod | None:
    return discovery.declared(__package__, "METHOD", settings.environment().methods, name)


def find(name: str) -> AnyMethod:
    if method := installed(name):
        return method
    names = [method.name for method in all_methods()]
    near = difflib.get_close_matches(name.lower(), names, 1)
    hint = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(names)}."
    raise NotFoundError(f"There is no method '{name[:80]}'. {hint}")
